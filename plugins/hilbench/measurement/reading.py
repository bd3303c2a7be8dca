"""Reads one metric off a measurement, as the range that the tool's output pins it to."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.measurement.catalogue import POWER_METRICS, STATISTICS, some_tool_gives
from hilbench.measurement.confidence import nearest_rank
from hilbench.measurement.distribution import Distribution
from hilbench.measurement.latency import Latency, Series
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.names import Metric, unknown_metric
from hilbench.measurement.quantity import Dimension, Quantity, exactly, units_of
from hilbench.measurement.span import Span
from hilbench.measurement.spelling import nearest
from hilbench.measurement.units import UNITS


@dataclass(frozen=True)
class Samples:
    """What a share or percentile was read from."""

    series: Sequence[Series]
    distribution: Distribution
    scale: Fraction
    """Seconds in one unit of the series."""


@dataclass(frozen=True)
class Reading:
    span: Span
    """In the dimension's base unit."""
    unit: str
    """The unit that the tool reports in."""
    doubt: str = ""
    """Why the figure is, or may be, a range, and the remedy."""
    unrounded: Span | None = None
    """Where the true figure lies, if the tool dropped its decimals."""
    samples: Samples | None = None

    def against(self, other: Span) -> Span:
        """Two whole numbers compare as printed, as a maximum does. Otherwise the lost decimals count."""
        whole = all(one.is_exact and one.low % UNITS[self.unit][1] == 0 for one in (self.span, other))
        return self.span if whole or self.unrounded is None else self.unrounded


def is_known(measurement: Measurement, metric: Metric) -> bool:
    """Whether the name is a real one, though this run may not have it."""
    given = names_in(measurement)
    if metric.of and _without_index(metric.of) in map(_without_index, _distribution_names(measurement)):
        return True
    if metric.of and metric.threshold is not None:
        return some_tool_gives(f"{metric.of}.max") and not nearest(metric.of, measurement.distributions, 0.9)
    if metric.dimension is not None or _without_index(metric.name) in map(_without_index, given):
        return True
    return some_tool_gives(metric.name) and nearest(metric.name, given, cutoff=0.9) is None


def not_in(measurement: Measurement, metric: Metric) -> InputError:
    """For a name that is not known."""
    name = metric.name
    if name in measurement.distributions:
        return InputError(f"{name} is a list of samples; name one figure, as {name}.min or {name}.max")
    if metric.of in measurement.values:
        return InputError(
            f"there is no metric {name!r}: {metric.of} is a single figure, not a list of samples"
        )
    return unknown_metric(name, names_in(measurement))


def names_in(measurement: Measurement) -> list[str]:
    """For suggestions: the names beside `latency` that the measurement knows, with or without a figure."""
    usual = (*STATISTICS, "p50", "p99")
    of_samples = [f"{name}.{statistic}" for name in measurement.distributions for statistic in usual]
    return [*dict.fromkeys([*measurement.values, *of_samples, *measurement.unavailable])]


def _distribution_names(measurement: Measurement) -> list[str]:
    return [*measurement.distributions, *measurement.unavailable]


def dimension_in(measurement: Measurement, metric: Metric) -> Dimension | None:
    """Raises InputError for a share whose threshold does not fit the samples."""
    if metric.name in measurement.values:
        return measurement.values[metric.name].dimension
    if metric.name in measurement.ranges:
        return measurement.ranges[metric.name].low.dimension
    if metric.of is None or metric.of not in measurement.distributions:
        return metric.dimension
    kind = UNITS[measurement.distributions[metric.of].unit][0]
    if metric.threshold is not None and metric.threshold.dimension is not kind:
        raise InputError(f"{metric.of} is {kind.value}, but {metric.threshold} is not; {units_of(kind)}")
    return {"share": Dimension.RATIO, "count": Dimension.COUNT}.get(str(metric.statistic), kind)


def _without_index(name: str) -> str:
    head, bracket, rest = name.partition("[")
    return head + bracket + rest.partition("]")[2]


def read(measurement: Measurement, metric: Metric) -> Reading:
    """Raises InputError for an unknown name, and InvalidMeasurement for a metric that this run lacks."""
    if metric.name in measurement.unavailable:
        raise InvalidMeasurement(measurement.unavailable[metric.name])
    if (known := measurement.ranges.get(metric.name)) is not None:
        return Reading(Span(known.low.exact, known.high.exact), known.low.unit, known.reason)
    if (value := measurement.values.get(metric.name)) is not None:
        return Reading(Span.at(value.exact), value.unit)
    if not is_known(measurement, metric):
        raise not_in(measurement, metric)
    latency = _samples_of(measurement, metric)
    dimension_in(measurement, metric)
    if metric.of and not all(one.count > 0 for one in latency.series if not one.excluded):
        raise InvalidMeasurement(f"{metric.of} has no samples")
    series = counted_series(latency, metric.series)
    if metric.needs_distribution:
        samples = Samples(series, Distribution(series, measurement.tool), UNITS[latency.unit][1])
        return read_distribution(samples, metric, latency.unit)
    return _summary(series, metric, latency)


def _samples_of(measurement: Measurement, metric: Metric) -> Latency:
    if metric.of in measurement.unavailable:
        raise InvalidMeasurement(measurement.unavailable[metric.of])
    if metric.of in measurement.distributions:
        return measurement.distributions[metric.of]
    if metric.is_of_latency and measurement.latency is not None:
        return measurement.latency
    if metric.is_of_latency and "latency" in measurement.unavailable:
        raise InvalidMeasurement(measurement.unavailable["latency"])
    if metric.name in POWER_METRICS:
        raise InvalidMeasurement(
            f"{measurement.tool} has no {metric.name}: that takes a place with a 'power_meter'"
        )
    given = [*(["latency"] if measurement.latency else []), *measurement.distributions, *measurement.values]
    alike = [name for name in given if _without_index(name) == _without_index(metric.of or metric.name)]
    given = alike or given
    listed = ", ".join(given[:12]) + (", ..." if len(given) > 12 else "")
    raise InvalidMeasurement(f"{measurement.tool} gave no {metric.name}; it gave {listed or 'nothing'}")


def counted_series(latency: Latency, index: int | None) -> list[Series]:
    """The series that a metric covers."""
    if index is not None and index >= len(latency.series):
        raise InvalidMeasurement(
            f"there is no latency[{index}]: the run has {len(latency.series)} series, counted from 0"
        )
    if index is not None and (reason := latency.series[index].excluded):
        raise InvalidMeasurement(f"latency[{index}] is no measurement: {reason}")
    chosen = {n: one for n, one in enumerate(latency.series) if index in (None, n) and not one.excluded}
    empty = [f"latency[{n}]" for n, one in chosen.items() if one.count <= 0]
    if empty or not chosen:
        raise InvalidMeasurement(f"{', '.join(empty) or 'the run'} took no samples; measure again")
    return list(chosen.values())


def _summary(series: Sequence[Series], metric: Metric, latency: Latency) -> Reading:
    count = sum(one.count for one in series)
    if metric.statistic == "count":
        return Reading(Span.at(count), "")
    scale = UNITS[latency.unit][1]
    if metric.statistic == "mean":
        return _mean(series, latency.unit)
    least, most = exactly(min(one.min for one in series)), exactly(max(one.max for one in series))
    figures = {"min": least, "max": most, "jitter": most if latency.periodic else most - least}
    return Reading(Span.at(figures[str(metric.statistic)] * scale), latency.unit)


def _mean(series: Sequence[Series], unit: str) -> Reading:
    if any(one.mean is None for one in series):
        raise InvalidMeasurement("the tool's own mean does not fit its histogram; limit another metric")
    weight = UNITS[unit][1] / sum(one.count for one in series)
    mean = sum(exactly(one.mean or 0) * one.count for one in series) * weight
    cut_off = sum(one.count for one in series if one.mean_truncated) * weight
    half = sum(one.count for one in series if one.mean_rounded) * weight / 2
    if not cut_off and not half:
        return Reading(Span.at(mean), unit)
    doubt = f"the tool prints each mean in whole {unit}, which is too coarse to tell; use its JSON output"
    return Reading(Span.at(mean), unit, doubt, Span(mean - half, mean + half + cut_off, open=True))


def read_distribution(samples: Samples, metric: Metric, unit: str) -> Reading:
    distribution = samples.distribution
    if metric.threshold is not None:
        point = metric.threshold.exact / samples.scale
        fewest, most = distribution.beyond(point, inclusive=metric.side in (">=", "<"))
        if metric.side.startswith("<"):
            fewest, most = distribution.count - most, distribution.count - fewest
        span = Span(Fraction(fewest, distribution.count), Fraction(most, distribution.count))
        return Reading(span, "%", _doubt(samples, point, unit), samples=samples)
    assert metric.quantile is not None
    span = distribution.at_rank(nearest_rank(metric.quantile, distribution.count))
    return Reading(span.times(samples.scale), unit, _doubt(samples, span.high, unit), samples=samples)


def _doubt(samples: Samples, point: Fraction, unit: str) -> str:
    if any(one.groups for one in samples.series):
        return "the output is too coarse to tell; limit a percentile that it prints, or save a finer one"
    end = samples.distribution.end
    if end is not None and point >= end:
        reach = Quantity.from_exact(end * samples.scale, unit)
        return f"the histogram tells samples apart only below {reach}; record one that reaches past the limit"
    return "the histogram's buckets are too wide to tell; put the limit on a bucket's edge, or narrow them"
