"""Figures and durations in messages."""

import math
from collections.abc import Iterable
from decimal import Context, Decimal
from fractions import Fraction

from hilbench.measurement.scaling import suited_unit
from hilbench.measurement.span import Span
from hilbench.measurement.units import UNITS


def number(value: Fraction, digits: int = 4) -> str:
    """Rounded to significant digits, but never within the whole part, and without an exponent."""
    context = Context(prec=max(digits, len(str(abs(int(value))))))
    return f"{context.normalize(context.divide(Decimal(value.numerator), Decimal(value.denominator))):f}"


def figure(span: Span, unit: str, apart_from: Iterable[Fraction] = ()) -> str:
    """With enough digits to show on which side of each of the other values it lies.

    Near one of them it stays in `unit`, to be compared at a glance. Elsewhere it takes a unit that suits it.
    """
    size, marks = max(abs(span.low), abs(span.high)), list(apart_from)
    is_near = any(abs(mark) / 10 <= size <= abs(mark) * 10 for mark in marks)
    shown = unit if is_near else suited_unit(size, unit)
    scale, digits = UNITS[shown][1], 4 if shown == unit else 3
    ends = [_telling(end / scale, [mark / scale for mark in marks], digits) for end in (span.low, span.high)]
    return f"{' to '.join(dict.fromkeys(ends))} {shown}".strip()


def _telling(value: Fraction, others: list[Fraction], least_digits: int) -> str:
    """The shortest text whose rounding error is small beside the distance to each of the others."""
    gap = min((abs(value - other) for other in others), default=abs(value))
    texts = (number(value, digits) for digits in range(least_digits, 60))
    return next((text for text in texts if 20 * abs(Fraction(text) - value) <= gap), number(value))


def duration(seconds: float) -> str:
    """Rounded up, so that a run of this length is long enough."""
    for unit, size, below in (("s", 1, 120), ("min", 60, 7200)):
        if seconds <= below:
            return f"{max(1, math.ceil(seconds / size))} {unit}"
    return f"{math.ceil(seconds / 3600)} h"
