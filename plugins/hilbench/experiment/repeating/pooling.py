"""One measurement that stands for all the rounds of one side."""

import re
from collections.abc import Iterable, Sequence
from functools import reduce

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.addition import add
from hilbench.measurement.latency import Latency, Series
from hilbench.measurement.measurement import Measurement, Range
from hilbench.measurement.quantity import Quantity, exactly

_UNLIKE = "the rounds do not all give it, or not in the same form; limit it in a measurement of its own"
_SPREAD = "some rounds meet the limit and others do not"


def pool(rounds: Sequence[Measurement]) -> Measurement:
    """Samples and losses add up. A maximum is the highest, a minimum the lowest, and any other the mean.

    A limit on such a mean is judged by the range of the rounds.
    """
    unavailable = {name: reason for each in rounds for name, reason in each.unavailable.items()}
    samples, values, ranges = {}, {}, {}
    by_name = [
        {**each.distributions, **({"latency": each.latency} if each.latency else {})} for each in rounds
    ]
    for name in _names(by_name):
        try:
            samples[name] = _added([each[name] for each in by_name])
        except (KeyError, InvalidMeasurement):
            unavailable.setdefault(name, _UNLIKE)
    for name in _names({**each.values, **each.ranges} for each in rounds):
        ends = [_ends(each, name) for each in rounds]
        if not all(ends) or len({end.dimension for pair in ends for end in pair}) > 1:
            unavailable.setdefault(name, _UNLIKE)
            continue
        given = [each.values[name] for each in rounds if name in each.values]
        value, low, high = _summarised(name, given, ends)
        if value is not None and len(given) == len(rounds):
            values[name] = value
        if name not in values or low != high:
            reasons = (each.ranges[name].reason for each in rounds if name in each.ranges)
            ranges[name] = Range(low=low, high=high, reason=next(reasons, _SPREAD))
    return Measurement(
        tool=rounds[-1].tool,
        latency=samples.pop("latency", None),
        distributions=samples,
        values=values,
        ranges=ranges,
        unavailable=unavailable,
        checks=tuple({check.name: check for each in rounds for check in each.checks}.values()),
        notes=one_of_each_kind(note for each in rounds for note in each.notes),
        unobserved=tuple({check.name: check for each in rounds for check in each.unobserved}.values()),
        unproven=any(each.unproven for each in rounds),
    )


def figures_only(measurement: Measurement) -> Measurement:
    return measurement.replace(timelines=(), flow=None, checks=(), notes=(), unobserved=())


def one_of_each_kind(notes: Iterable[str]) -> tuple[str, ...]:
    """Of notes that differ only in their numbers, the last."""
    return tuple({re.sub(r"[0-9.,]+", "", note): note for note in notes}.values())


def _names(mappings: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(name for each in mappings for name in each))


def _ends(measurement: Measurement, name: str) -> tuple[Quantity, ...]:
    if known := measurement.ranges.get(name):
        return known.low, known.high
    return (measurement.values[name],) * 2 if name in measurement.values else ()


def _summarised(
    name: str, given: Sequence[Quantity], ends: Sequence[Sequence[Quantity]]
) -> tuple[Quantity | None, Quantity, Quantity]:
    """The figure, and the two ends by which it is judged."""
    exact = [one.exact for one in given]
    lows, highs = ([pair[side].exact for pair in ends] for side in (0, 1))
    if extreme := {"max": max, "min": min}.get(name.rpartition(".")[2]):
        value, low, high = extreme(exact, default=None), extreme(lows), extreme(highs)
    elif name.rpartition(".")[2] == "lost":
        value, low, high = (sum(each, exactly(0)) for each in (exact, lows, highs))
    else:
        value, low, high = sum(exact, exactly(0)) / len(exact) if exact else None, min(lows), max(highs)
    unit = ends[-1][0].unit
    figure = None if value is None else Quantity.from_exact(value, unit)
    return figure, Quantity.from_exact(low, unit), Quantity.from_exact(high, unit)


def _added(parts: Sequence[Latency]) -> Latency:
    widths = [one.histogram.width for part in parts for one in part.series if one.histogram]
    alike = (
        part.model_copy(
            update={"series": tuple(_with_width(one, min(widths, default=1)) for one in part.series)}
        )
        for part in parts
    )
    return reduce(add, alike)


def _with_width(series: Series, width: float) -> Series:
    """A program's samples get buckets as fine as its last decimal, and that differs from run to run."""
    histogram = series.histogram
    if histogram is None or not histogram.exact or histogram.width == width:
        return series
    factor = int(exactly(histogram.width) / exactly(width))
    counts = {bucket * factor: count for bucket, count in histogram.counts.items()}
    return series.model_copy(
        update={"histogram": histogram.model_copy(update={"counts": counts, "width": width})}
    )
