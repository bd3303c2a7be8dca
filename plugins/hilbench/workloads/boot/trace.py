"""What the host saw of one boot, and when. Times are those of the host's monotonic clock."""

import re
from bisect import bisect_left
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol

from hilbench.errors import BoardFault
from hilbench.workloads.site import Site

_MOST_BYTES = 1 << 22


class SwitchFault(BoardFault):
    """The power switch did not do what it was told, which is no fault of the software that boots."""


@dataclass
class BootTrace:
    started: float | None = None
    """Just before the switch, or the board, was told to."""
    answered: float | None = None
    """When hilbench had logged in."""
    login_prompt: str | None = None
    """As the place file has it. None without a console that can log in."""
    console_failed: bool = False
    """Its login was waited for in vain, and another link took over."""
    was_switched_again: bool = False
    """By its strategy, after the start."""
    remarks: list[str] = field(default_factory=list)
    """How this boot differs from one that is left alone."""
    console: bytearray = field(default_factory=bytearray)
    _ends: list[int] = field(default_factory=list)
    _times: list[float] = field(default_factory=list)

    def begin(self, moment: float) -> None:
        self.started = moment
        del self.console[:], self._ends[:], self._times[:]

    def hear(self, data: bytes, moment: float) -> None:
        is_booting = self.started is not None and moment >= self.started and self.answered is None
        if is_booting and len(self.console) < _MOST_BYTES:
            self.console += data
            self._ends.append(len(self.console))
            self._times.append(moment)

    def sightings(self, pattern: str) -> list[float]:
        """When the console had shown the whole of each match."""
        matches = re.finditer(pattern.encode(), self.console, re.MULTILINE)
        return [self._times[bisect_left(self._ends, match.end())] for match in matches if match[0]]

    def shows_after(self, first: str, then: str) -> bool:
        match = re.search(first.encode(), self.console, re.MULTILINE)
        return bool(match and re.compile(then.encode(), re.MULTILINE).search(self.console, match.end()))


class Bootable(Site, Protocol):
    def rebooting(self, trace: BootTrace, *, power: bool) -> AbstractContextManager[None]:
        """Reboots. The block runs straight after the login, while services may still be starting."""
