"""A console on which the kernel may talk at any moment: whether its board lives, and how to log in."""

import re
import time
from contextlib import suppress
from enum import Enum, auto

from pexpect import TIMEOUT

from hilbench.link.labgrid_types import LabgridConsole

KERNEL_LINE = re.compile(rb"\[ *\d+\.\d+\][^\n]*\n")
_UNFINISHED_KERNEL_LINE = re.compile(rb"\[ *(?:\d+(?:\.\d*(?:\][^\n]*)?)?)?\Z")
_ANSWER_WITHIN = 1.5
_PAUSE = 0.15


class ConsoleActivity(Enum):
    NONE = auto()
    KERNEL = auto()
    """It echoes or talks, as a board also does that is starved, crashing or booting."""
    PROMPT = auto()


def read_console(console: LabgridConsole, timeout: float) -> bytes:
    """What a labgrid console has to say within the timeout."""
    data = b""
    try:
        data += console.read(size=1, timeout=timeout)
        data += console.read(size=4096, timeout=0.005)
    except TIMEOUT:
        pass
    return data


def write_unpaced(console: LabgridConsole, data: bytes) -> None:
    """Without the driver's `txdelay`, which stays as it is for everyone else."""
    settings = vars(console)
    if not (delay := settings.get("txdelay")):
        console.write(data)
        return
    settings["txdelay"] = 0.0
    try:
        console.write(data)
    finally:
        settings["txdelay"] = delay


def sign_of_life(console: LabgridConsole) -> ConsoleActivity:
    """Much quicker than a login that fails. No key is pressed while it talks: that could stop U-Boot."""
    heard = b""
    with suppress(Exception):  # each console driver has errors of its own
        console.target.activate(console)
        if _talks_on(console):
            return ConsoleActivity.KERNEL
        console.write(b"\n")
        deadline = time.monotonic() + _ANSWER_WITHIN
        while (rest := deadline - time.monotonic()) > 0:
            heard += _read_without_kernel(console, rest)
            if heard.strip():
                _talks_on(console)
                console.write(b"\n")  # a fresh prompt for whoever comes next
                return ConsoleActivity.PROMPT
    return ConsoleActivity.KERNEL if heard else ConsoleActivity.NONE


def read_for_login(console: LabgridConsole, timeout: float) -> bytes:
    """Without kernel messages, which would split a prompt, and pass for progress."""
    if data := _read_without_kernel(console, timeout):
        return data
    raise TIMEOUT("the console is silent")


def _read_without_kernel(console: LabgridConsole, timeout: float) -> bytes:
    deadline = time.monotonic() + timeout
    while True:
        data = KERNEL_LINE.sub(b"", read_console(console, max(deadline - time.monotonic(), 0.001)))
        while _UNFINISHED_KERNEL_LINE.search(data) and (more := read_console(console, _PAUSE)):
            data = KERNEL_LINE.sub(b"", data + more)
            if time.monotonic() > deadline + 1:
                break
        if data or time.monotonic() >= deadline:
            return data
        time.sleep(0.005)  # some drivers return at once, whatever the timeout


def _talks_on(console: LabgridConsole) -> bool:
    deadline = time.monotonic() + 0.5
    while _read_without_kernel(console, _PAUSE):
        if time.monotonic() > deadline:
            return True
    return False
