"""What the histograms of one or more series can say about ranks and shares, in the latency's unit."""

import math
import operator
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import accumulate

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.latency import Histogram, Series
from hilbench.measurement.quantity import exactly
from hilbench.measurement.span import Span

_Number = int | Fraction
_Edge = tuple[_Number, bool]
"""A value, and whether a sample can equal it."""


def _number(value: int | float) -> _Number:
    # Integers sort far faster than fractions, and a histogram can have a million buckets.
    return int(value) if value == int(value) else exactly(value)


def merge(histograms: Iterable[Histogram]) -> Histogram:
    """The histogram of all their samples. It ends where the shortest one that overflowed does."""
    parts = list(histograms)
    if not parts:
        raise InvalidMeasurement("there is no histogram to merge")
    if len({(part.width, part.rounds_up) for part in parts}) > 1:
        raise InvalidMeasurement("histograms with different buckets cannot be merged; use one bucket width")
    counts: Counter[int] = Counter()
    for part in parts:
        counts.update(part.counts)
    overflows = sum(part.overflows for part in parts)
    buckets: int | None
    if overflows:
        buckets = min(part.end for part in parts if part.overflows)
        overflows += sum(counts.pop(bucket) for bucket in list(counts) if bucket >= buckets)
    else:
        buckets = None if any(part.buckets is None for part in parts) else max(part.end for part in parts)
    kept = {bucket: count for bucket, count in sorted(counts.items()) if count}
    exact = all(part.exact for part in parts)
    return parts[0].model_copy(
        update={"counts": kept, "buckets": buckets, "overflows": overflows, "exact": exact}
    )


class _Buckets:
    """One series' histogram, sharpened by its minimum and maximum."""

    def __init__(self, series: Series, histogram: Histogram) -> None:
        self.histogram, self.count = histogram, series.count
        self.width, self.max = _number(histogram.width), _number(series.max)
        self.end = histogram.end * self.width
        # A tool that rounds up may have seen less than the minimum that it reports.
        self.floor = _number(series.min) - (self.width if histogram.rounds_up else 0)

    def cells(self) -> Iterator[tuple[_Number, _Edge, int]]:
        """The least and the most that the tool would report for each group of samples, and their number."""
        for bucket, count in self.histogram.counts.items():
            low, high = bucket * self.width, (bucket + 1) * self.width
            if self.histogram.rounds_up:
                yield min(high, self.max), (min(high, self.max), True), count
            elif self.width == 1 or self.histogram.exact:
                yield low, (low, True), count
            else:
                yield max(low, self.floor), min((high, False), (self.max, True)), count
        if self.histogram.overflows:
            yield min(max(self.end, self.floor), self.max), (self.max, True), self.histogram.overflows

    def beyond(self, threshold: Fraction, inclusive: bool) -> tuple[int, int]:
        if threshold > self.max or (threshold == self.max and not inclusive):
            return 0, 0
        if threshold < self.floor or (threshold == self.floor and inclusive):
            return self.count, self.count
        first_sure, first_possible = math.ceil(threshold / self.width), math.floor(threshold / self.width)
        if not inclusive and not self.histogram.rounds_up and first_sure == first_possible:
            first_sure += 1
            first_possible += self.width == 1
        if self.histogram.exact:
            first_possible = first_sure
        counts, overflows = self.histogram.counts.items(), self.histogram.overflows
        fewest = sum(count for bucket, count in counts if bucket >= first_sure)
        most = sum(count for bucket, count in counts if bucket >= first_possible) + overflows
        if first_sure * self.width <= self.end:
            fewest += overflows
        if not self.histogram.rounds_up or threshold <= self.max - self.width:
            fewest = max(fewest, min(1, most))  # the maximum itself
        return fewest, most


class _Groups:
    """One series whose samples are known only to lie between values, such as those of its percentiles."""

    def __init__(self, series: Series) -> None:
        self._groups = [(_number(low), _number(high), count) for low, high, count in series.groups]

    def cells(self) -> Iterator[tuple[_Number, _Edge, int]]:
        return ((low, (high, True), count) for low, high, count in self._groups)

    def beyond(self, threshold: Fraction, inclusive: bool) -> tuple[int, int]:
        is_beyond = operator.ge if inclusive else operator.gt
        return (
            sum(count for low, _, count in self._groups if is_beyond(low, threshold)),
            sum(count for _, high, count in self._groups if is_beyond(high, threshold)),
        )


class Distribution:
    def __init__(self, series: Sequence[Series], tool: str) -> None:
        self._parts: list[_Buckets | _Groups] = []
        for one in series:
            if one.groups:
                self._parts.append(_Groups(one))
                continue
            if one.histogram is None:
                raise InvalidMeasurement(no_distribution(tool))
            held = sum(one.histogram.counts.values()) + one.histogram.overflows
            if held != one.count:
                raise InvalidMeasurement(f"the histogram holds {held} of {one.count} samples; measure again")
            self._parts.append(_Buckets(one, one.histogram))
        self.count = sum(one.count for one in series)

    @property
    def end(self) -> Fraction | None:
        """Where overflows begin, if there are any."""
        histograms = (part for part in self._parts if isinstance(part, _Buckets))
        return min((Fraction(part.end) for part in histograms if part.histogram.overflows), default=None)

    def beyond(self, threshold: Fraction, inclusive: bool = True) -> tuple[int, int]:
        """The fewest and the most samples that can lie above the threshold, or at it if `inclusive`."""
        counts = [part.beyond(threshold, inclusive) for part in self._parts]
        return sum(fewest for fewest, _ in counts), sum(most for _, most in counts)

    def at_rank(self, rank: int) -> Span:
        """The sample with this rank, from 1 for the smallest to `count`."""
        (lows, below_low), (highs, below_high) = self._ladders
        high, reached = highs[bisect_left(below_high, rank)]
        return Span(Fraction(lows[bisect_left(below_low, rank)]), Fraction(high), open=not reached)

    @cached_property
    def _ladders(self) -> tuple[tuple[list[_Number], list[int]], tuple[list[_Edge], list[int]]]:
        """The samples in order with running counts: each as low as it can be, and each as high."""
        cells = [cell for part in self._parts for cell in part.cells()]
        lows = sorted((low, count) for low, _, count in cells)
        highs = sorted((high, count) for _, high, count in cells)
        return (
            ([low for low, _ in lows], list(accumulate(count for _, count in lows))),
            ([high for high, _ in highs], list(accumulate(count for _, count in highs))),
        )


def no_distribution(tool: str, verb: str = "gave") -> str:
    return (
        f"{tool} {verb} no distribution, which a share or percentile needs; "
        "record a histogram if the tool has one (cyclictest -h), or limit latency.max or latency.mean"
    )
