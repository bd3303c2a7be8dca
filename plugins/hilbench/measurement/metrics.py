"""A measurement's figures by name."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.catalogue import PERCENTILES, STATISTICS
from hilbench.measurement.confidence import samples_needed
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.names import Metric, parse_metric
from hilbench.measurement.quantity import Quantity
from hilbench.measurement.reading import Reading, read, read_distribution

_ALWAYS_LISTED = Fraction(999, 1000)
"""Higher percentiles are listed only for runs that are long enough to show them."""


def metric(measurement: Measurement, name: str) -> Quantity:
    """Raises InputError for an unknown name, and InvalidMeasurement where there is no exact answer."""
    if name in measurement.values:
        return measurement.values[name]
    parsed = parse_metric(name)
    try:
        reading = read(measurement, parsed)
    except InvalidMeasurement as error:
        raise InvalidMeasurement(f"{parsed.name} cannot be answered: {error}") from None
    low, high = (Quantity.from_exact(end, reading.unit) for end in (reading.span.low, reading.span.high))
    if not reading.span.is_exact:
        raise InvalidMeasurement(f"{parsed.name} lies between {low} and {high}: {reading.doubt}")
    return low


def all_metrics(measurement: Measurement) -> dict[str, Quantity]:
    """Every figure that is known exactly: pooled latency, each series, then the other values."""
    return {
        listed.name: Quantity.from_exact(reading.span.low, reading.unit)
        for listed, reading in latency_readings(measurement)
        if reading.span.is_exact
    } | measurement.values


def latency_readings(measurement: Measurement) -> Iterator[tuple[Metric, Reading]]:
    """The usual metrics of this run's distributions, including those known only as a range."""
    subjects = [*measurement.distributions]
    if measurement.latency is not None:
        subjects[:0] = ["latency", *(f"latency[{n}]" for n in range(len(measurement.latency.series)))]
    for subject in subjects:
        names = [f"{subject}.{statistic}" for statistic in STATISTICS]
        for listed in map(parse_metric, [*names, "jitter.max"] if subject == "latency" else names):
            with suppress(InvalidMeasurement):
                yield listed, read(measurement, listed)
        with suppress(InvalidMeasurement):
            yield from _percentiles(measurement, subject)


def _percentiles(measurement: Measurement, subject: str) -> Iterator[tuple[Metric, Reading]]:
    wanted = [parse_metric(f"{subject}.{percentile}") for percentile in PERCENTILES]
    median = read(measurement, wanted[0])  # its samples are sorted once for all the percentiles
    if median.samples is None:
        return
    for listed in wanted:
        quantile = listed.quantile or Fraction(0)
        if quantile <= _ALWAYS_LISTED or samples_needed(1 - quantile) <= median.samples.distribution.count:
            yield listed, read_distribution(median.samples, listed, median.unit)
