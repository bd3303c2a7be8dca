"""The running total of a long measurement. It keeps a few numbers for each window, and no window's output."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TypeVar

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.addition import add
from hilbench.measurement.measurement import Check, Measurement, Timeline
from hilbench.measurement.quantity import Quantity
from hilbench.measurement.reading import counted_series
from hilbench.measurement.record import Fingerprint, Record, WindowSummary

_Number = TypeVar("_Number", int, float)
_AddValues = Callable[[Mapping[str, Quantity], Mapping[str, Quantity]], dict[str, Quantity]]
_LONGEST_GAP = 10
_SPARE, _GAP_SHARE, _USUAL_GAP = 5, 0.1, 1
_MOST_NOTES = 20
_CONDITIONS = {"governors", "frequencies_khz", "temperatures_celsius"}


class WindowNotes:
    """The notes of many windows, each once."""

    def __init__(self) -> None:
        self._notes: dict[str, list[int]] = {}

    def add(self, window: int, notes: Iterable[str]) -> None:
        for note in notes:
            if note in self._notes or len(self._notes) < _MOST_NOTES:
                self._notes.setdefault(note, [window, 0])[1] += 1

    def of(self, count: int) -> list[str]:
        """For a run of so many windows."""
        return [
            note if times == count else f"in {_windows(first, times)}: {note}"
            for note, (first, times) in self._notes.items()
        ]


class WindowTotal:
    def __init__(
        self, blank: Record, count: int, seconds: float, add_values: _AddValues = lambda *_: {}
    ) -> None:
        """`blank` is the record without figures. The plan is for `count` windows in `seconds`."""
        self.windows: list[WindowSummary] = []
        self._blank = blank
        self._count = count
        self._add_values = add_values
        self._values: dict[str, Quantity] = {}
        self._allowed_gaps = _SPARE + max(_GAP_SHARE * seconds, _USUAL_GAP * count)
        self._unplanned_gaps = 0.0
        self._total = blank.measurement
        self._board = blank.board
        self._notes = WindowNotes()
        self._origin = self._end = self._measured = 0.0
        self._load_cpus: set[int] = set()

    def including(self, window: Measurement) -> Measurement:
        """That window, with the latencies and the unobserved checks of those before it."""
        if self._total.latency is None or window.latency is None:
            return window
        earlier = self._total.distributions
        others = {
            name: add(earlier[name], each) for name, each in window.distributions.items() if name in earlier
        }
        whole = window.replace(latency=add(self._total.latency, window.latency), distributions=others)
        return whole.with_checks(*self._total.unobserved)

    def add(
        self,
        window: Measurement,
        board: Fingerprint,
        start: float,
        seconds: float,
        lead_in: float,
        measured: float = math.inf,
        load_cpus: Collection[int] = (),
    ) -> None:
        """Raises InvalidMeasurement, and leaves the window out, unless it can be trusted and added."""
        window.require_valid()
        if window.latency is None:
            raise InvalidMeasurement(f"{window.tool} gave no latency, and only latencies add up")
        series = counted_series(window.latency, None)
        gap = max(start - self._end, 0) if self.windows else 0
        self._require_slight(gap - lead_in)
        if self._total.latency is not None:
            window = self.including(window)
            board = spanning(self._board, board)
        else:
            self._origin = start
        self._total, self._board, self._end = window, board, start + seconds
        self._values = self._add_values(self._values, window.values)
        self._measured += min(measured, seconds)
        self._load_cpus.update(load_cpus)
        self.windows.append(
            WindowSummary(
                start=round(start - self._origin, 2),
                seconds=round(seconds, 2),
                gap=round(gap, 2),
                count=sum(one.count for one in series),
                max=max(one.max for one in series),
            )
        )
        self._notes.add(len(self.windows), window.notes)

    def record(self, *notes: str, failure: str | None = None) -> Record:
        """Of the windows so far. Without a `failure`, the caller vouches that there were to be no more."""
        measurement = self._summed() if self.windows else self._total
        return self._blank.model_copy(
            update={
                "board": self._board,
                "seconds": round(sum(window.seconds for window in self.windows), 2) or None,
                "measured_seconds": round(self._measured, 2) or None,
                "load_cpus": tuple(sorted(self._load_cpus)),
                "windows": tuple(self.windows),
                "measurement": measurement.with_failure(failure).with_notes(*notes),
            }
        )

    def _require_slight(self, gap: float) -> None:
        """A spike in a gap goes unseen, and a long gap may itself be the stall that the run looks for."""
        self._unplanned_gaps += max(gap, 0)
        if gap > _LONGEST_GAP:
            problem = f"the gap before it lasted {gap:.1f} s, and {_LONGEST_GAP} s are allowed"
        elif self._unplanned_gaps > self._allowed_gaps:
            problem = (
                f"the gaps add up to {self._unplanned_gaps:.1f} s, and {self._allowed_gaps:.0f} s are allowed"
            )
        else:
            return
        raise InvalidMeasurement(
            f"too much went unmeasured: {problem}; find what stalls the board, or use longer windows"
        )

    def _summed(self) -> Measurement:
        total, done = self._total, len(self.windows)
        assert total.latency is not None
        gaps = [window.gap for window in self.windows]
        between = f"the gaps between them add up to {sum(gaps):.2f} s, and the longest is {max(gaps):.2f} s"
        checks = [
            check.model_copy(update={"detail": f"in each window; in the last, {check.detail}"})
            for check in total.checks
            if not any(check.name == other.name for other in total.unobserved)
        ]
        maxima = tuple((round(window.start + window.seconds, 2), window.max or 0) for window in self.windows)
        share = f"{done} of {self._count}" if done < self._count else done
        apart = "it does not add up over windows; give board.measure a window as long as the run"
        return Measurement(
            tool=total.tool,
            latency=total.latency,
            distributions=total.distributions,
            values=self._values,
            unavailable=total.unavailable
            | {name: apart for name in (*total.values, *total.ranges) if name not in self._values},
            timelines=(Timeline(name="latency.max", unit=total.latency.unit, points=maxima),),
            checks=(*checks, Check(name="slight gaps", passed=True, detail=between)),
            unobserved=total.unobserved,
            notes=(
                f"measured in {share} windows; {between}",
                *self._notes.of(done),
            ),
        )


def _windows(first: int, count: int) -> str:
    return f"window {first} and {count - 1} more" if count > 1 else f"window {first}"


def conditions_of(window: Fingerprint, board: Fingerprint) -> Fingerprint:
    """The board may have booted again since, so only what was read in the window is taken from that."""
    return board.model_copy(update=window.model_dump(include=_CONDITIONS))


def spanning(earlier: Fingerprint, later: Fingerprint) -> Fingerprint:
    return later.model_copy(
        update={
            "frequencies_khz": _widened(earlier.frequencies_khz, later.frequencies_khz),
            "temperatures_celsius": _widened(earlier.temperatures_celsius, later.temperatures_celsius),
        }
    )


def _widened(
    first: Mapping[str, tuple[_Number, _Number]], second: Mapping[str, tuple[_Number, _Number]]
) -> dict[str, tuple[_Number, _Number]]:
    both = {**first, **second}
    for name in first.keys() & second.keys():
        both[name] = min(first[name][0], second[name][0]), max(first[name][1], second[name][1])
    return both
