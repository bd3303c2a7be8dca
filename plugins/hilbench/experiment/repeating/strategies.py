"""In which order a search makes its tries. The winner meets the limits twice, in separate measurements."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Context
from typing import TypeVar

from hilbench.errors import InputError
from hilbench.experiment.repeating.parts import parse_argument
from hilbench.measurement.quantity import Dimension, Quantity

_T = TypeVar("_T")
_FINEST = 1e-6


@dataclass(frozen=True)
class Scale:
    """The values between which the highest is sought."""

    low: float
    high: float
    unit: str
    is_whole: bool
    precision: float

    @classmethod
    def parse(cls, between: object, precision: object) -> "Scale":
        if not isinstance(between, list | tuple) or len(between) != 2:
            raise InputError(
                f"between is {between!r:.60}; give two ends, as in ('100 Hz', '10 kHz') or (1, 16)"
            )
        low = parse_argument("between", between[0], None)
        high = parse_argument("between", between[1], low.dimension)
        if not 0 < low.exact < high.exact:
            raise InputError(f"between: {low} must be above zero, and below {high}")
        step = float(parse_argument("precision", precision, Dimension.RATIO).exact)
        if step < _FINEST:
            raise InputError(f"precision is {precision}; give a share above zero, such as '5 %'")
        is_whole = all(isinstance(end, int) for end in between) or low.dimension is Dimension.SIZE
        unit = "B" if low.dimension is Dimension.SIZE else low.unit
        return cls(low.to(unit), high.to(unit), unit, is_whole, step)

    def middle(self, accepted: float, rejected: float) -> float | None:
        """On a logarithmic scale, and with few digits. None once the two are near enough."""
        if rejected <= accepted * (1 + self.precision):
            return None
        digits = Context(prec=max(2, 2 + math.ceil(-math.log10(self.precision))))
        middle = float(digits.create_decimal_from_float(math.sqrt(accepted * rejected)))
        if self.is_whole:
            middle = min(max(round(middle), accepted + 1), rejected - 1)
        return middle if accepted < middle < rejected else None

    def quantity(self, value: float) -> Quantity:
        return Quantity(value=int(value) if value == int(value) else value, unit=self.unit)

    def argument(self, value: float) -> str | float:
        """As a workload's setting takes it."""
        quantity = self.quantity(value)
        if self.unit:
            return quantity.in_full
        return quantity.value if self.is_whole else float(value)


def highest(scale: Scale, meets: Callable[[float], bool]) -> float | None:
    """By bisection, so the limits must get harder to meet as the value grows."""
    if not meets(scale.low):
        return None
    accepted, rejected = [scale.low], scale.high
    if meets(scale.high):
        accepted.append(scale.high)
    while accepted:
        while (value := scale.middle(accepted[-1], rejected)) is not None:
            if meets(value):
                accepted.append(value)
            else:
                rejected = value
        if meets(accepted[-1]):
            return accepted[-1]
        rejected = accepted.pop()
    return None


def cheapest(variants: Sequence[_T], cost: Callable[[_T], float | None]) -> _T | None:
    """`cost` measures a variant, and is None for one that does not meet the limits."""
    costs = [(found, number) for number, each in enumerate(variants) if (found := cost(each)) is not None]
    return next((variants[number] for _, number in sorted(costs) if cost(variants[number]) is not None), None)


def first(variants: Sequence[_T], meets: Callable[[_T], bool]) -> _T | None:
    return next((each for each in variants if meets(each) and meets(each)), None)
