"""Adds what the board's monitors, such as its power meter, saw of a measurement."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from hilbench.board.board import Board
from hilbench.measurement.measurement import Measurement
from hilbench.workloads.instruments import Monitoring

_Span = tuple[float, float]
_CLOCK_READINGS = 3
_QUICK_ROUND_TRIP = 0.1


class Monitors:
    def __init__(self) -> None:
        self._running: list[Monitoring] = []
        self._span: Callable[[], _Span | None] = lambda: None
        self._seen: list[Measurement] = []

    @contextmanager
    def watching(self, board: Board, uptimes: Callable[[], _Span | None] | None = None) -> Iterator[None]:
        """Their figures are for the span of the board's clock that `uptimes` gives, or else the block."""
        with ExitStack() as stack:
            running = [stack.enter_context(closing(each)) for each in board.start_monitors()]
            started = time.monotonic()
            booted = _boot_time(board) if running and uptimes else 0

            def span() -> _Span | None:
                if uptimes is None:
                    return started, time.monotonic()
                # Over hours, the board's clock may get ahead of the host's.
                return (known := uptimes()) and (booted + known[0], min(booted + known[1], time.monotonic()))

            self._running, self._span = running, span
            try:
                yield
            finally:
                self._ask()
                self._running = []

    def applied_to(self, measurement: Measurement) -> Measurement:
        """With the figures so far. A figure of the workload's own keeps its name."""
        self._ask()
        for seen in self._seen:
            own = {*measurement.values, *measurement.unavailable}
            own |= {name for name in seen.values if name.rpartition(".")[0] in measurement.distributions}
            measurement = measurement.replace(
                values=measurement.values | {n: v for n, v in seen.values.items() if n not in own},
                unavailable={n: v for n, v in seen.unavailable.items() if n not in own}
                | measurement.unavailable,
                timelines=(*measurement.timelines, *seen.timelines),
            )
            hidden = [
                f"{name} is the workload's own, not the {seen.tool}'s" for name in seen.values if name in own
            ]
            measurement = measurement.with_checks(*seen.checks, *seen.unobserved).with_notes(
                *seen.notes, *hidden
            )
        return measurement

    def _ask(self) -> None:
        if self._running and (span := self._span()):
            self._seen = [each.figures(*span) for each in self._running]


def _boot_time(board: Board) -> float:
    """When the board's uptime was 0, by the host's clock. The host asks the board nothing during a window."""
    readings: list[tuple[float, float]] = []
    while len(readings) < _CLOCK_READINGS and not any(trip < _QUICK_ROUND_TRIP for trip, _ in readings):
        asked = time.monotonic()
        uptime = float(board.link.query("cat /proc/uptime", 15).stdout.split()[0])
        round_trip = time.monotonic() - asked
        readings.append((round_trip, asked + round_trip / 2 - uptime))
    return min(readings)[1]
