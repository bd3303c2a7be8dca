"""Runs the two tests in turn, and logs how long each took and when the host had the board do anything."""

import json
import sys
import time
from pathlib import Path

import pytest

from hilbench.link.channel import ShellChannel

TURNS = []


def pytest_addoption(parser):
    for name in ("--turns", "--seconds", "--workers"):
        parser.addoption(name, type=int)
    parser.addoption("--turn-log", type=Path)


def pytest_generate_tests(metafunc):
    metafunc.parametrize("turn", range(metafunc.config.getoption("turns")), indirect=True)
    for name in ("seconds", "workers"):
        metafunc.parametrize(name, [metafunc.config.getoption(name)])


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    yield
    items.sort(key=lambda item: (item.callspec.params["turn"], item.name))


@pytest.fixture
def turn():
    return TURNS[-1]


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    """From before the first fixture to after the last report."""
    start = time.monotonic()
    TURNS.append({"test": item.originalname, "start": start, "commands": []})
    result = yield
    TURNS[-1]["seconds"] = time.monotonic() - start
    return result


def note_command():
    if TURNS:
        TURNS[-1]["commands"].append(time.monotonic() - TURNS[-1]["start"])


def pytest_configure():
    """A command is a new process, such as an SSH client, or a script for a shell that is already open."""
    exchange = ShellChannel.exchange

    def noting(*arguments):
        note_command()
        return exchange(*arguments)

    ShellChannel.exchange = noting
    sys.addaudithook(lambda event, _: event == "subprocess.Popen" and note_command())


def pytest_unconfigure(config):
    config.getoption("turn_log").write_text(json.dumps(TURNS))
