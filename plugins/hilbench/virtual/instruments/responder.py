"""Stands in for the kernel module, which a virtual board cannot load: it only counts the wire's edges."""

from collections.abc import Callable
from pathlib import Path

from hilbench.virtual.instruments.wire import Wire

_HEADING = "           CPU0\n"
# The module's parameters go in "loaded", and its row in /proc/interrupts.
_PROGRAMS = {
    "/opt/board/bin/modprobe": """#!/bin/sh
echo "$*" >/.board/bench/loaded
echo ' 99: 0 simulated 0 Edge hilbench_responder' >>/proc/interrupts
""",
    "/opt/board/bin/rmmod": f"#!/bin/sh\nrm /.board/bench/loaded && printf '{_HEADING}' >/proc/interrupts\n",
}


def install(folder: Path) -> tuple[dict[str, str], list[str]]:
    """At power-on, in the board's folder. Returns the board's extra files and mounts."""
    (folder / "bench").mkdir(exist_ok=True)
    (folder / "bench/loaded").unlink(missing_ok=True)
    (folder / "bench/interrupts").write_text(_HEADING)
    return _PROGRAMS, ["--bind", "bench", "/.board/bench", "--bind", "bench/interrupts", "/proc/interrupts"]


class Responder:
    def __init__(self, wire: Wire, find_folder: Callable[[], Path | None]) -> None:
        self.is_interrupted = True
        """False cuts the wire to the board's input."""
        self.is_heard = True
        """False cuts the wire from its output."""
        self.wire = wire
        self._find_folder = find_folder
        self._edges_seen = 0
        wire.is_answered = lambda: self.is_interrupted and self.is_heard and self._table() is not None
        wire.on_change = self._count

    def _table(self) -> Path | None:
        """While the module is loaded."""
        folder = self._find_folder()
        return folder / "bench/interrupts" if folder and (folder / "bench/loaded").exists() else None

    def _count(self) -> None:
        edges = self.wire.edges
        fresh, self._edges_seen = edges - self._edges_seen, edges
        if self.is_interrupted and (table := self._table()) is not None:
            number, count, rest = table.read_text().splitlines()[1].split(maxsplit=2)
            table.write_text(f"{_HEADING} {number} {int(count) + fresh} {rest}\n")
