"""Joins this terminal to a board's console."""

import os
import select
import sys
import termios
import time
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hilbench.errors import BoardFault, HilbenchError
from hilbench.link.console import read_console
from hilbench.link.labgrid_types import LabgridConsole

QUIT_KEY, QUIT_KEY_NAME = b"\x1d", "Ctrl-]"
_CONFIRM_EVERY = 2.0


def join_console(console: LabgridConsole, confirm_lock: Callable[[], None]) -> None:
    """Until the quit key. After the end of the input it goes on listening, as for a log of a boot."""
    keyboards, confirmed = [sys.stdin.fileno()], time.monotonic()
    with _raw(sys.stdin.fileno()):
        while True:
            keys = b""
            for keyboard in select.select(keyboards, [], [], 0.005)[0]:
                if not (keys := os.read(keyboard, 1024)):
                    keyboards.clear()
            keys, quit_key, _ = keys.partition(QUIT_KEY)
            sys.stdout.buffer.write(_exchange(console, keys))
            sys.stdout.buffer.flush()
            if quit_key:
                return
            if time.monotonic() > confirmed + _CONFIRM_EVERY:
                confirm_lock()
                confirmed = time.monotonic()


def _exchange(console: LabgridConsole, keys: bytes) -> bytes:
    try:
        if keys:
            console.write(keys)
        return read_console(console, 0.02)
    except HilbenchError:
        raise
    except Exception as error:  # each console driver has errors of its own
        raise BoardFault(f"the serial console failed ({error}); check its cable") from error


@contextmanager
def _raw(keyboard: int) -> Iterator[None]:
    """Each key goes to the board at once, Ctrl-C too."""
    if not os.isatty(keyboard):
        yield
        return
    before = termios.tcgetattr(keyboard)
    tty.setraw(keyboard, termios.TCSADRAIN)
    try:
        yield
    finally:
        termios.tcsetattr(keyboard, termios.TCSADRAIN, before)
        print(file=sys.stderr)
