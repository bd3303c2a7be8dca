"""Adds up the latencies of two windows of one measurement."""

from collections import Counter

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.distribution import merge
from hilbench.measurement.latency import Latency, Series
from hilbench.measurement.quantity import exactly


def add(earlier: Latency, later: Latency) -> Latency:
    """What one run that took all of their samples would have given, series by series."""
    if (earlier.unit, len(earlier.series)) != (later.unit, len(later.series)):
        raise InvalidMeasurement(
            f"a window has {len(later.series)} series in {later.unit}, but those before it"
            f" {len(earlier.series)} in {earlier.unit}, so they do not add up; did the tool change?"
        )
    return earlier.model_copy(update={"series": tuple(map(_add_series, earlier.series, later.series))})


def _add_series(first: Series, second: Series) -> Series:
    if not first.count or not second.count:  # the figures of an empty one mean nothing
        return first if first.count else second
    both, count = (first, second), first.count + second.count
    total = sum(exactly(one.mean or 0) * one.count for one in both)
    histograms = [one.histogram for one in both if one.histogram is not None]
    return first.model_copy(
        update={
            "count": count,
            "min": min(first.min, second.min),
            "mean": None if first.mean is None or second.mean is None else float(total / count),
            "max": max(first.max, second.max),
            "mean_truncated": first.mean_truncated or second.mean_truncated,
            "mean_rounded": first.mean_rounded or second.mean_rounded,
            "histogram": merge(histograms) if len(histograms) == len(both) else None,
            "groups": _joined(first, second),
            "missed": first.missed + second.missed,
        }
    )


def _joined(first: Series, second: Series) -> tuple[tuple[float, float, int], ...]:
    counts: Counter[tuple[float, float]] = Counter()
    if first.groups and second.groups:
        for low, high, count in (*first.groups, *second.groups):
            counts[low, high] += count
    return tuple((*ends, count) for ends, count in sorted(counts.items()))
