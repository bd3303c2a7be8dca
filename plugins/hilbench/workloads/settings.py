"""Validated, immutable settings. Quantities stay the text that the user wrote."""

from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer, ValidationError

from hilbench.errors import InputError
from hilbench.measurement.model import Model
from hilbench.measurement.quantity import Dimension, parse_quantity


def _positive(dimension: Dimension) -> Callable[[object], str]:
    def validate(text: object) -> str:
        if parse_quantity(str(text), dimension).exact <= 0:
            raise InputError(f"{text!r} must be more than zero")
        return str(text)

    return validate


Duration = Annotated[str, BeforeValidator(_positive(Dimension.TIME))]
Size = Annotated[str, BeforeValidator(_positive(Dimension.SIZE))]
DataRate = Annotated[str, BeforeValidator(_positive(Dimension.DATA_RATE))]
Frequency = Annotated[str, BeforeValidator(_positive(Dimension.FREQUENCY))]
Count = Annotated[int, Field(strict=True, ge=0)]
Positive = Annotated[int, Field(strict=True, ge=1)]
Priority = Annotated[int, Field(strict=True, ge=1, le=99)]
HostPath = Annotated[Path, PlainSerializer(lambda path: path.name, return_type=str, when_used="json")]
"""A record holds only its name, so that a checkout in another folder continues the same history."""


def amount(setting: str, unit: str) -> float:
    """A setting in the given unit: `amount("1 ms", "us")` is 1000."""
    return parse_quantity(setting).to(unit)


def whole(setting: str, unit: str) -> int:
    """The same for a tool that reads only integers, and would misread anything else."""
    number = amount(setting, unit)
    if not number.is_integer():
        raise InputError(f"{setting!r} is not a whole number of {unit}, which is all that the tool takes")
    return int(number)


class Settings(Model):
    if not TYPE_CHECKING:  # type checkers should see the fields as the signature

        def __init__(self, **settings: Any) -> None:
            try:
                super().__init__(**settings)
            except ValidationError as error:
                problems = "; ".join(_explain(type(self), problem) for problem in error.errors())
                raise InputError(f"{type(self).__name__}: {problems}") from None


def _explain(settings: type[Settings], problem: Any) -> str:
    name = ".".join(str(part) for part in problem["loc"] if "[" not in str(part))
    if problem["type"] == "extra_forbidden":
        known = get_close_matches(name, settings.model_fields, n=1) or settings.model_fields
        return f"there is no setting {name!r}; use {', '.join(known)}"
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "string_type":
        message = "it must be text; in YAML, put it in quotes"
    return f"{name}: {message}" if name else message
