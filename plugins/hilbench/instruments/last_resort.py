"""Tells the user of an output that may be on, also while the process is ending."""

import contextlib
import os
from collections.abc import Iterator

_terminals: list[int] = []


def announce(message: str) -> None:
    """Not through sys.stderr, whose buffer a signal handler may have interrupted."""
    for descriptor in _terminals[-1:] or [2]:
        with contextlib.suppress(OSError):
            os.write(descriptor, f"\nhilbench: {message}\n".encode(errors="replace"))


@contextlib.contextmanager
def keeping_stderr() -> Iterator[None]:
    """`announce` writes to the present stderr, even after something has redirected it."""
    _terminals.append(os.dup(2))
    try:
        yield
    finally:
        os.close(_terminals.pop())
