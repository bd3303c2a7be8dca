"""The made-up power of a virtual board: 2 W, and 1.5 W more for each core that its processes keep busy."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

IDLE_WATTS, WATTS_A_CORE = 2.0, 1.5
_SHORTEST_SPAN = 0.08
"""Seconds. The kernel counts CPU time in hundredths."""


class Consumption:
    def __init__(self, chassis: Callable[[], int | None]) -> None:
        """`chassis` gives the process that holds the board, while the board has power."""
        self._chassis = chassis
        self._looked = self._used = self._cores = 0.0

    def watts(self) -> float:
        chassis, now = self._chassis(), time.monotonic()
        if chassis is None:
            return 0
        if now - self._looked >= _SHORTEST_SPAN:
            used = _cpu_seconds(chassis)
            cores = (used - self._used) / (now - self._looked) if self._looked else 0
            self._looked, self._used, self._cores = now, used, min(max(cores, 0), os.cpu_count() or 1)
        return IDLE_WATTS + WATTS_A_CORE * self._cores


def _cpu_seconds(chassis: int) -> float:
    """The chassis has a /proc of its own, with the board's processes alone."""
    ticks = 0
    for stat in Path(f"/proc/{chassis}/root/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            ticks += sum(map(int, stat.read_bytes().rpartition(b") ")[2].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")
