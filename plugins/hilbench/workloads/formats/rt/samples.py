"""cyclictest's -v output: `thread:cycle:value` for every sample."""

import re
from collections import Counter

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.latency import Histogram, Series
from hilbench.workloads.formats.rt.log import Log, damaged, second_run

_SAMPLE = re.compile(r"\s*(\d{1,4}):( *\d{1,20}):( *-?\d{1,20})\s*")
_PIECE = re.compile(r"\s*(?:T\Z|:|\d{1,20}(?::|\Z|\[))|.*\d: +\d+: +\d+$")


class SampleLog:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._values: dict[int, Counter[int]] = {}
        self._taken: Counter[int] = Counter()
        self._damage: InvalidMeasurement | None = None
        self._open_number = False
        """The last value had no padding to show that it is whole."""

    def __bool__(self) -> bool:
        return bool(self._values)

    def take(self, number: int, line: str) -> bool:
        found = _SAMPLE.fullmatch(line)
        if found is None:
            if self and (_PIECE.match(line) or (self._open_number and line.strip().isdigit())):
                self._damage = self._damage or damaged(number, line)
            return False
        thread, cycle = int(found[1]), int(found[2])
        if cycle == 0 and thread in self._values:
            raise second_run(number)
        if not line.endswith("\n") or len(found[3]) < 8 <= len(found[2]):
            self._damage = self._damage or damaged(number, line)
        elif cycle != self._taken[thread] and self._damage is None:
            self._damage = InvalidMeasurement(
                f"line {number}: thread {thread}'s sample {self._taken[thread]} is missing; "
                "use -h for a distribution"
            )
        if thread not in self._values:
            self._values[thread] = Counter()
        self._values[thread][int(found[3])] += 1
        self._taken[thread] += 1
        self._open_number = len(found[3]) < 8 or not found[3].startswith(" ")
        self._log.last_figure = number
        return True

    def series(self) -> list[Series]:
        if self._damage:
            raise self._damage
        return [_summary(self._values.get(thread, Counter())) for thread in range(max(self._values) + 1)]

    def added_to(self, totals: list[Series]) -> list[Series]:
        """Totals gain a histogram only from samples that bear them out: a slow reader loses some unseen."""
        return [self._with_histogram(thread, series) for thread, series in enumerate(totals)]

    def _with_histogram(self, thread: int, totals: Series) -> Series:
        own = _summary(self._values.get(thread, Counter()))
        if own.count > totals.count or own.max > totals.max:
            raise InvalidMeasurement(
                "the samples show more than their summary; save each run in its own file"
            )
        alike = (own.count, own.min, own.max, int(own.mean or 0)) == (
            totals.count,
            totals.min,
            totals.max,
            int(totals.mean or 0),
        )
        if self._damage or not alike or totals.histogram:
            return totals
        return totals.model_copy(update={"histogram": own.histogram})


def _summary(values: Counter[int]) -> Series:
    count = values.total()
    return Series(
        count=count,
        min=min(values, default=0),
        mean=sum(value * times for value, times in values.items()) / (count or 1),
        max=max(values, default=0),
        histogram=Histogram(counts=dict(sorted(values.items()))),
    )
