"""Numbers with units, compared exactly: 0.07 ms is 70 us, not a hair more."""

import re
from decimal import Decimal
from fractions import Fraction

from pydantic import ValidationInfo, field_validator

from hilbench.errors import InputError
from hilbench.measurement.model import Model
from hilbench.measurement.spelling import plain, suggest
from hilbench.measurement.units import (
    AMBIGUOUS,
    OTHER_TEMPERATURE,
    UNITS,
    Dimension,
    canonical,
    has_sign,
    is_growth,
    missing,
    units_in,
)

__all__ = ["NUMBER", "STORED", "Dimension", "Quantity", "exactly", "parse_quantity", "parse_unit", "units_of"]

STORED = "stored"
"""The validation context for what was saved earlier. It opens even if the package of a unit is gone."""
MAX_LENGTH = 100
NUMBER = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?"
_QUANTITY = re.compile(rf"(?:\+|(-) ?)?({NUMBER}) ?([^0-9.]*)")


def exactly(number: int | float) -> Fraction:
    """The decimal that a float was written as, not its binary neighbour."""
    return Fraction(repr(number))


class Quantity(Model):
    value: int | float
    unit: str = ""

    @field_validator("unit")
    @classmethod
    def _known(cls, spelling: str, info: ValidationInfo) -> str:
        if info.context == STORED or spelling in UNITS:
            return spelling
        try:
            return _unit(plain(spelling), None)
        except InputError as error:
            if info.mode == "json":  # a saved record, where no slip of the hand is likely
                raise InputError(missing(spelling)) from error
            raise

    @classmethod
    def from_exact(cls, exact: Fraction, unit: str) -> "Quantity":
        """The inverse of `exact`, as near as a float comes."""
        value = exact / UNITS[unit][1]
        return cls(value=int(value) if value.denominator == 1 else float(value), unit=unit)

    @property
    def dimension(self) -> Dimension:
        return UNITS[self.unit][0]

    @property
    def exact(self) -> Fraction:
        """In the dimension's base unit: seconds, bytes, bit/s, Hz, V, A, W, J, °C, or a fraction of one."""
        return exactly(self.value) * UNITS[self.unit][1]

    def to(self, unit: str) -> float:
        kind, scale = UNITS[unit]
        if kind is not self.dimension:
            raise InputError(f"{self} is not {kind.value}; {units_of(kind)}")
        return float(self.exact / scale)

    @property
    def in_full(self) -> str:
        """With every digit, where `str` stops at ten."""
        return self._with_unit(repr(self.value).removesuffix(".0"))

    def __str__(self) -> str:
        return self._with_unit(str(self.value) if isinstance(self.value, int) else f"{self.value:.10g}")

    def _with_unit(self, number: str) -> str:
        decimal = Decimal(number)
        return f"{f'{decimal:f}' if abs(decimal.adjusted()) < 20 else number} {self.unit}".strip()


def units_of(dimension: Dimension) -> str:
    """Advice on what to write."""
    if dimension is Dimension.COUNT:
        return "write a plain number"
    advice = f"use one of {', '.join(unit for unit in units_in(dimension) if not is_growth(unit))}"
    return f"{advice}, or a size with /min, /h or /d" if dimension is Dimension.DATA_RATE else advice


def parse_quantity(text: str, dimension: Dimension | None = None, *, signed: bool = False) -> Quantity:
    """Reads "70 us". Raises InputError for anything else, and for a dimension other than the one given.

    A temperature, a growth or an electrical quantity may be negative. With `signed`, any may.
    """
    if len(text) > MAX_LENGTH:
        raise InputError(f"{text[:20]!r}... is too long for a quantity: the most is {MAX_LENGTH} characters")
    tidy = plain(text)
    match = _QUANTITY.fullmatch(tidy)
    if match is None:
        raise InputError(f"{text!r} {_why_not(tidy)}")
    try:
        unit = _unit(match[3], dimension)
    except InputError as error:
        raise InputError(f"{text!r}: {error}") from None
    size = int(match[2]) if match[2].isdigit() else float(match[2])
    quantity = Quantity(value=-size if match[1] and size else size, unit=unit)
    if match[1] and not (signed or has_sign(unit)):
        raise InputError(f"{text!r} is negative; write zero or more")
    if dimension is not None and quantity.dimension is not dimension:
        problem = f"is not {dimension.value}" if unit else f"has no unit, and {dimension.value} needs one"
        raise InputError(f"{text!r} {problem}; {units_of(dimension)}")
    return quantity


def parse_unit(text: str) -> str:
    """The unit that a spelling stands for. Raises InputError."""
    return _unit(plain(text), None)


def _unit(spelling: str, dimension: Dimension | None) -> str:
    spelling = re.sub(" ?/ ?|(?:^| )per ", "/", spelling)
    unit = canonical(spelling)
    if unit is not None:
        return unit
    if dimension is Dimension.COUNT:
        raise InputError(f"a count takes no unit; {units_of(dimension)}")
    if OTHER_TEMPERATURE.fullmatch(spelling) or (spelling == "K" and dimension is Dimension.TEMPERATURE):
        raise InputError("a temperature is in degrees Celsius; write it as 80 °C or 80 degC")
    for part in (spelling, spelling.partition("/")[0]):
        if part in AMBIGUOUS:
            raise InputError(f"the unit {part!r} is ambiguous; write {AMBIGUOUS[part]}")
    known = units_in(dimension) if dimension else UNITS
    raise InputError(f"{spelling!r} is not a unit; {suggest(spelling, filter(None, known))}")


def _why_not(text: str) -> str:
    if re.search(r",[0-9]", text):
        return (
            "has a comma, which may be a decimal mark or a thousands separator; "
            "write a decimal point and no separators, as in 0.07 or 1000"
        )
    if re.search(r"[0-9][ '_][0-9]", text):
        return "has a separator between its digits; leave it out, as in 1000"
    return "is not a number with a unit, such as '70 us'"
