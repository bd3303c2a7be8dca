"""Pools perf_test's rows, whose latency covers one second in some versions and the run so far in others."""

import math
import re
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.latency import Series
from hilbench.workloads.formats.perf_test_log import PerfTestLog, PerfTestRow

# Empty rows hold the extremes of a double or of a 64-bit count of nanoseconds.
_SENTINEL = 9e9
# So many independent seconds hardly ever have a falling minimum and a rising maximum.
_TELLING_ROWS = 6
_CUMULATIVE_VERSION = re.compile(r"1\.(1\.[1-9]|[234]\.)")
_PER_SECOND_VERSION = re.compile(r"[2-9]\.|1\.0\.|1\.1\.0")


@dataclass(frozen=True)
class Pooled:
    series: Series
    """In milliseconds."""
    arrivals: list[int]
    """How many messages each row stands for."""
    notes: list[str]


@dataclass(frozen=True)
class _Second:
    index: int
    min: float
    mean: float
    max: float


def is_timed(row: PerfTestRow) -> bool:
    """From 1.1.1 on, the first row divides its rates by the machine's uptime."""
    return 0 < row.loop <= row.time + 0.5


def pool(log: PerfTestLog) -> Pooled:
    seconds = [second for index, row in enumerate(log.rows) if (second := _second(index, row))]
    if not seconds:
        raise InvalidMeasurement(
            "the log has no latency samples; read a subscriber's log, and check that its publisher reaches it"
        )
    widening = all(b.min <= a.min and b.max >= a.max for a, b in pairwise(seconds)) and len(seconds) > 1
    exact = all(row.count is not None for row in log.rows)
    arrivals = [int(row.count or 0) for row in log.rows] if exact else _estimates(log.rows, seconds)
    mean = sum(arrivals[s.index] * s.mean for s in seconds) / sum(arrivals[s.index] for s in seconds)
    notes = [] if exact else ["the count is worked out from rates; only the JSON log has it exactly"]
    if widening and exact and _counts_accumulate(log.rows):
        arrivals = [later - earlier for earlier, later in pairwise([0, *arrivals])]
        mean = seconds[-1].mean
    elif widening and not exact and not _PER_SECOND_VERSION.match(log.version):
        if len(seconds) >= _TELLING_ROWS or _CUMULATIVE_VERSION.match(log.version):
            mean = seconds[-1].mean
            notes.append("the rows look cumulative, as in versions 1.1.1 to 1.4, so the mean is the last's")
        else:
            mean = max(mean, seconds[-1].mean)
            notes.append("too few rows to tell whether they are cumulative; the mean is the worse reading")
    series = Series(
        count=sum(arrivals),
        min=_milliseconds(min(second.min for second in seconds)),
        mean=_milliseconds(mean),
        max=_milliseconds(max(second.max for second in seconds)),
    )
    return Pooled(series, arrivals, notes)


def _second(index: int, row: PerfTestRow) -> _Second | None:
    low, mean, high = row.min, row.mean, row.max
    if low is None or high is None or max(abs(low), abs(high)) > _SENTINEL or low == high == 0:
        if row.count or row.received:
            raise InvalidMeasurement(f"the row at {row.time:.6g} s has messages but no latency")
        return None
    if row.count is not None and row.count < 1:
        return None
    if low < 0:
        raise InvalidMeasurement(
            f"the latency at {row.time:.6g} s is negative; with two clocks, use a round trip"
        )
    if mean is None or not low * 0.999 <= mean <= high * 1.001:
        raise InvalidMeasurement(f"the row at {row.time:.6g} s has a mean outside its own range")
    return _Second(index, low, mean, high)


def _from_rate(row: PerfTestRow) -> int:
    return math.ceil(row.received * row.loop)


def _estimates(rows: list[PerfTestRow], seconds: list[_Second]) -> list[int]:
    """A rate of 0 beside a latency is one message in a little over a second, or an untimed first row."""
    counts = [_from_rate(row) for row in rows]
    usual = round(fmean([count for count in counts if count] or [1]))
    for earlier, second in pairwise([None, *seconds]):
        assert second is not None
        if not is_timed(rows[second.index]):
            counts[second.index] = usual
        elif not counts[second.index] and (earlier is None or earlier.mean != second.mean):
            counts[second.index] = 1
    return counts


def _counts_accumulate(rows: list[PerfTestRow]) -> bool:
    """Whether the rates explain the counts' growth better than the counts themselves."""
    steps = [(a.count or 0, b.count or 0, _from_rate(b)) for a, b in pairwise(rows)]
    if any(later < earlier for earlier, later, _ in steps) or rows[0].count == rows[-1].count:
        return False
    as_growth = sum(abs(later - earlier - expected) for earlier, later, expected in steps)
    return as_growth < sum(abs(later - expected) for _, later, expected in steps)


def _milliseconds(seconds: float) -> float:
    return round(seconds * 1000, 9)
