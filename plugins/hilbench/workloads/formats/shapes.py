"""Checks the part of a tool's JSON that a reader uses."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hilbench.errors import InvalidMeasurement
from hilbench.workloads.formats.json_document import START

Figure = Annotated[float, Field(ge=0, le=1e19)]
Tally = Annotated[int, Field(ge=0, le=2**64)]

_PREAMBLE = 2000


class Shape(BaseModel):
    """Keys that a reader does not use may come and go with the tool's versions."""

    model_config = ConfigDict(extra="ignore", allow_inf_nan=False, defer_build=True)


S = TypeVar("S", bound=Shape)


def shaped(shape: type[S], data: object, what: str) -> S:
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "the whole"
        raise InvalidMeasurement(f"{what} lacks a usable value at {where}: {problem['msg']}") from None


def sniff_json(lines: Iterable[str], text: re.Pattern[str]) -> tuple[str | None, Iterator[str]]:
    """The first line of the JSON, or None if a line that matches `text` comes first; and all the lines."""
    rest = iter(lines)
    seen = []
    for line in islice(rest, _PREAMBLE):
        seen.append(line)
        if START.match(line):
            return line, chain(seen, rest)
        if text.search(line):
            break
    return None, chain(seen, rest)
