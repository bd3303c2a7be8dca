"""Keeps what a target's consoles print, whoever reads them."""

import re
from contextlib import suppress
from typing import Any

from labgrid.logging import StepLogger
from labgrid.protocol import ConsoleProtocol
from labgrid.step import steps

from hilbench.link.console import read_console
from hilbench.target.links import is_active
from hilbench.target.passwords import mask

_KEPT_BYTES = 1 << 20
_CLUTTER = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r|(?<=\n)(?:(?:\d+:[A-Za-z0-9+/=]+|hilbench-beat.*)\r*\n)+")


class ConsoleLog:
    def __init__(self, target_name: str) -> None:
        self._target_name = target_name
        self._data = bytearray()
        self._recent = bytearray()
        steps.subscribe(self._notify)

    def drain(self, target: Any) -> None:
        """Reads what is waiting: an unread console drops its later output, a panic included."""
        for driver in target.drivers:
            if isinstance(driver, ConsoleProtocol) and is_active(driver):
                with suppress(Exception):  # a console that has gone must not hide the fault itself
                    for _ in range(_KEPT_BYTES // 4096):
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

    def _notify(self, event: Any) -> None:
        step = event.step
        if step.tag == "console" and StepLogger._serial_logger is not None:
            # labgrid's own logger trips over a console that is written to before it has said anything.
            StepLogger._serial_logger.bufs.setdefault(step.source, b"")
        is_read = step.tag == "console" and step.title == "read" and event.data.get("state") == "stop"
        if is_read and step.result and step.source.target.name == self._target_name:
            for kept in (self._data, self._recent):
                kept.extend(step.result)
                del kept[:-_KEPT_BYTES]
