"""The plugin of `make quick`: it skips a test at the moment when that test would start a board.

It watches what a test does, so there is no list or marker to keep up to date. A Python process counts as
a board, since it may start one where this plugin cannot see it.
"""

import os
import sys
from pathlib import Path

import pytest

_running = []


def may_start_board(arguments):
    """Virtual boards begin with `unshare`."""
    given = [arguments] if isinstance(arguments, str | bytes | Path) else arguments
    words = [word for each in given for word in os.fsdecode(each).split()]  # one may be a shell's script
    return any(
        path.name in ("unshare", "nsenter", "pytest")
        or path.name.startswith("qemu-system")
        or path.parent == Path(sys.executable).parent
        for path in map(Path, words)
    )


def _audit(event, details):
    if event == "subprocess.Popen" and _running and may_start_board(details[1]):
        pytest.skip("it starts a board, or a process that could; `make test` runs it")


def pytest_configure():
    sys.addaudithook(_audit)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    _running.append(item)
    try:
        return (yield)
    finally:
        _running.pop()
