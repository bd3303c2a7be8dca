"""Gathers named figures and samples into a measurement."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Integral, Real
from types import MappingProxyType

from hilbench.errors import InputError
from hilbench.measurement.catalogue import STATISTICS
from hilbench.measurement.latency import Latency
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.names import may_be_negative, parse_metric
from hilbench.measurement.own.sampling import distribution
from hilbench.measurement.quantity import Dimension, Quantity, parse_quantity, units_of
from hilbench.measurement.units import UNITS, counts_operations, has_sign

_LARGEST = 1e100


@dataclass
class Given:
    """All that was given under one name: texts such as "4.1 ms", numbers or quantities."""

    items: list[object] = field(default_factory=list)
    is_list: bool = False
    """They are samples, however few."""


def gather(
    tool: str, given: Mapping[str, Given], units: Mapping[str, str] = MappingProxyType({})
) -> Measurement:
    """`units` are those of bare numbers. A name with any item that cannot be used is `unavailable`, whole."""
    values: dict[str, Quantity] = {}
    distributions: dict[str, Latency] = {}
    unavailable: dict[str, str] = {}
    for name, each in given.items():
        try:
            if each.is_list or len(each.items) != 1 or name == "latency":
                distributions[name] = samples_of(name, each.items, units.get(name, ""))
            else:
                values[name] = _value(name, each.items[0], units.get(name, ""))
        except InputError as error:
            unavailable[name] = unusable(name, error)
    return Measurement(
        tool=tool,
        latency=distributions.pop("latency", None),
        distributions=distributions,
        values=values,
        unavailable=unavailable,
    )


def vetted(found: Measurement) -> Measurement:
    """With what only all the figures together show. `wake.max` beside the samples `wake` has two answers."""
    samples = found.distributions | ({"latency": found.latency} if found.latency else {})
    twice = {
        name: f"{name} was given, and so were the samples {subject}, which have their own; rename one"
        for name in found.values
        if (metric := parse_metric(name)).statistic in (*STATISTICS, "percentile")
        and (subject := metric.of or "latency") in samples
    }
    lowest = {name: (each.value, each.unit) for name, each in found.values.items()}
    lowest |= {name: (each.series[0].min, each.unit) for name, each in samples.items()}
    below_zero = [
        f"{name} is as low as {number:g} {unit}; if that stands for a failure, limit it from below too"
        for name, (number, unit) in lowest.items()
        if number < 0 and UNITS[unit][0] in (Dimension.TIME, Dimension.SIZE)
    ]
    values = {name: value for name, value in found.values.items() if name not in twice}
    return found.replace(values=values, unavailable=found.unavailable | twice).with_notes(*below_zero)


def unusable(name: str, error: InputError) -> str:
    return f"{name} has no usable figure: {error}"


def _require_name(name: str, unit: str) -> None:
    dimension = UNITS[unit][0]
    if not re.fullmatch(r"[^\W\d][\w./\[\]-]*", name) or (metric := parse_metric(name)).name != name:
        raise InputError("a limit could not spell that name; use letters, digits, _ and .")
    if metric.dimension not in (None, dimension) and not (name == "throughput" and counts_operations(unit)):
        assert metric.dimension is not None
        raise InputError(
            f"it is {dimension.value}, but that name is kept for {metric.dimension.value};"
            f" choose another name, or {units_of(metric.dimension)}"
        )


def _value(name: str, item: object, unit: str) -> Quantity:
    number, its_unit = _number(item, unit)
    _require_name(name, its_unit)
    _require_sign(name, number, its_unit)
    return Quantity(value=number, unit=its_unit)


def samples_of(name: str, items: Sequence[object], unit: str, kept_in: str | None = None) -> Latency:
    """`unit` is that of bare numbers, and `kept_in` that of earlier samples. Raises InputError."""
    if not items:
        raise InputError("there are no samples")
    seen: Counter[tuple[int | float, str]] = Counter()
    for place, item in enumerate(items, 1):
        try:
            seen[_number(item, unit)] += 1
        except InputError as error:
            raise InputError(f"in sample {place} of {len(items)}, {error}") from None
    units = sorted(
        {each for _, each in seen} | ({kept_in} if kept_in is not None else set()),
        key=lambda each: (UNITS[each][1], each),
    )
    if len({UNITS[each][0] for each in units}) > 1:
        raise InputError(f"its samples are in {' and '.join(each or 'no unit' for each in units)}")
    finest = units[0] if kept_in is None else kept_in
    counts: Counter[int | float] = Counter()
    for (number, its_unit), times in seen.items():
        counts[number if its_unit == finest else Quantity(value=number, unit=its_unit).to(finest)] += times
    _require_name(f"{name}.max", finest)
    _require_sign(f"{name}.max", min(counts), finest)
    return distribution(counts, finest)


def _require_sign(name: str, number: int | float, unit: str) -> None:
    if number < 0 and not (has_sign(unit) or may_be_negative(name)):
        raise InputError(f"{number} {unit}".strip() + " is negative")


def _number(item: object, unit: str) -> tuple[int | float, str]:
    if isinstance(item, str):
        item = parse_quantity(item, signed=True)
    if isinstance(item, Quantity):
        if unit and item.unit and item.dimension is not UNITS[unit][0]:
            raise InputError(f"{item} is not {UNITS[unit][0].value}")
        return item.value, item.unit or unit
    if isinstance(item, bool) or not isinstance(item, Real | Decimal):
        raise InputError(f"{item!r:.60} is not a number or a quantity")
    number = int(item) if isinstance(item, Integral) else float(item)
    if abs(number) > _LARGEST or math.isnan(number):
        raise InputError(f"{item!r:.60} is not a finite number")
    return number, unit
