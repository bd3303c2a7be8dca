"""The figures that a trace adds to a measurement."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from hilbench.measurement.latency import Histogram, Latency, Series
from hilbench.measurement.measurement import Measurement, Range
from hilbench.measurement.quantity import Quantity


@dataclass
class Figures:
    distributions: dict[str, Latency] = field(default_factory=dict)
    values: dict[str, Quantity] = field(default_factory=dict)
    ranges: dict[str, Range] = field(default_factory=dict)
    unavailable: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def times(self, name: str, nanoseconds: Collection[int], otherwise: str) -> None:
        """In whole microseconds, so that every percentile is exact."""
        if not nanoseconds:
            self.unavailable[name] = otherwise
            return
        counts = Counter(round(time / 1000) for time in nanoseconds)
        mean = round(sum(time * count for time, count in counts.items()) / len(nanoseconds), 3)
        histogram = Histogram(counts=dict(sorted(counts.items())))
        series = Series(
            count=len(nanoseconds), min=min(counts), mean=mean, max=max(counts), histogram=histogram
        )
        self.distributions[name] = Latency(unit="us", series=(series,))

    def share(self, name: str, part: int, whole: int) -> None:
        self.values[name] = percent_of(part, whole)

    def added_to(self, measurement: Measurement) -> Measurement:
        return measurement.replace(
            distributions=measurement.distributions | self.distributions,
            values=measurement.values | self.values,
            ranges=measurement.ranges | self.ranges,
            unavailable=measurement.unavailable | self.unavailable,
        ).with_notes(*dict.fromkeys(self.notes))


def percent_of(part: int, whole: int) -> Quantity:
    return Quantity(value=round(100 * part / whole, 9), unit="%")
