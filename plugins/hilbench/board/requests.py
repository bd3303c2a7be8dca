"""What a test asks a board to measure: the arguments of its methods, and the checks on them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from hilbench.board.result import Result
from hilbench.errors import InputError
from hilbench.workloads.base import Load, Workload

Side = Workload | Callable[[], Result | Workload]
Loads = Load | Sequence[Load] | None


class MeasurementRequest(NamedTuple):
    """The arguments of `Board.measure`."""

    workload: Workload
    loads: Sequence[Load]
    name: str | None
    window: str | None
    stop_on: str | None


class ComparisonRequest(NamedTuple):
    base: Side
    candidate: Side
    rounds: int
    until: str | Sequence[str]
    time_limit: str | None
    load: Loads
    name: str | None


@dataclass(frozen=True)
class SearchRequest:
    meets: str | Sequence[str]
    reject_invalid: bool
    load: Loads
    name: str | None


@dataclass(frozen=True)
class HighestRequest(SearchRequest):
    trial: Callable[[Any], Result | Workload]
    between: Sequence[str | float]
    precision: str


@dataclass(frozen=True)
class CheapestRequest(SearchRequest):
    variants: Mapping[str, Side]
    cost: str | None


def check_arguments(workload: object, load: Loads, name: object) -> list[Load]:
    """Returns the loads."""
    loads = list(load) if isinstance(load, Sequence) else [] if load is None else [load]
    if not isinstance(workload, Workload):
        raise InputError(f"{workload!r} is not a workload; pass one such as Cyclictest(duration='10 s')")
    if not all(isinstance(each, Load) for each in loads):
        raise InputError(f"{load!r} is not a load; pass one such as Stress(cpu=4), or a list of them")
    check_name(name)
    return loads


def check_name(name: object) -> None:
    if name is not None and not (isinstance(name, str) and re.fullmatch(r"[^\n]+", name)):
        raise InputError(f"a measurement's name must be one line of text, not {name!r}")
