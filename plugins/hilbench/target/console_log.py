"""Keeps what a target's consoles print, whoever reads them."""

import re
from contextlib import suppress

from labgrid.protocol import ConsoleProtocol
from labgrid.step import StepEvent, steps

from hilbench.link.console import read_console
from hilbench.link.labgrid_types import LabgridTarget
from hilbench.target.labgrid_internals import prepare_serial_logger
from hilbench.target.links import is_active
from hilbench.target.passwords import mask

_MOST_BYTES = 1 << 20
_CLUTTER = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r|(?<=\n)(?:(?:\d+:[A-Za-z0-9+/=]+|hilbench-beat.*)\r*\n)+")


class ConsoleLog:
    def __init__(self, target_name: str) -> None:
        self._target_name = target_name
        self._data = bytearray()
        self._recent = bytearray()
        steps.subscribe(self._notify)

    def drain(self, target: LabgridTarget) -> None:
        """Reads what is waiting: an unread console drops its later output, a panic included."""
        for driver in target.drivers:
            if isinstance(driver, ConsoleProtocol) and is_active(driver):
                with suppress(Exception):  # a console that has gone must not hide the fault itself
                    for _ in range(_MOST_BYTES // 4096):
                        if not read_console(driver, 0.0):
                            break

    def has_shown(self, *texts: bytes) -> bool:
        """Since the board was last known to be up."""
        return any(text in self._recent for text in texts)

    def note_board_up(self) -> None:
        self._recent.clear()

    def take(self) -> str:
        """The text since the last call, less escapes and file transfers."""
        text = self._data.decode(errors="backslashreplace")
        self._data.clear()
        return mask(_CLUTTER.sub("", text))

    def close(self) -> None:
        steps.unsubscribe(self._notify)

    def _notify(self, event: StepEvent) -> None:
        step = event.step
        if step.tag == "console":
            prepare_serial_logger(step.source)
        is_read = step.tag == "console" and step.title == "read" and event.data.get("state") == "stop"
        if is_read and step.result and step.source.target.name == self._target_name:
            for buffer in (self._data, self._recent):
                buffer.extend(step.result)
                del buffer[:-_MOST_BYTES]
