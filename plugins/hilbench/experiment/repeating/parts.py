"""The single measurements of a comparison or a search."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Protocol

from hilbench.board.board import Board
from hilbench.board.requests import Loads, Side
from hilbench.board.result import Result
from hilbench.budget.files import Entry
from hilbench.budget.limit import Limit, parse_limit
from hilbench.budget.preflight import reach
from hilbench.errors import InputError
from hilbench.experiment.listener import Listener
from hilbench.experiment.policy import Policy
from hilbench.measurement.quantity import Dimension, Quantity, parse_quantity
from hilbench.measurement.record import Record
from hilbench.workloads.base import Needs, Workload
from hilbench.workloads.plan import Plan


class Collecting(Protocol):
    def __call__(self, policy: Policy) -> AbstractContextManager[list[Result]]:
        """Within the block, measurements follow that policy, and their results are added to the list."""


class PartPolicy(Policy):
    """The budget is the whole's: it neither refuses a part nor stops one, but histograms reach its limits."""

    def __init__(self, whole: Policy, name: str | None, limits: Sequence[Limit]) -> None:
        self.test, self.window = whole.test, whole.window
        self._whole, self._name, self._limits = whole, name, limits

    def needs(self, name: str | None) -> Needs:
        needs = self._whole.needs(self._name)
        marks = filter(None, (needs.reach, self._whole.needs(name).reach, reach(self._limits)))
        return replace(needs, reach=max(marks, key=lambda mark: mark.exact, default=None))

    def approve(self, plan: Plan, name: str | None) -> None:
        self.require_time(plan.seconds)

    def require_time(self, seconds: float) -> None:
        self._whole.require_time(seconds)

    def entry(self, name: str | None) -> Entry | None:
        return self._whole.entry(name)


class Parts:
    def __init__(
        self, board: Board, load: Loads, policy: Policy, listener: Listener, collecting: Collecting
    ) -> None:
        self._board = board
        self._load = load
        self._policy = policy
        self._listener = listener
        self._collecting = collecting

    def measure(self, title: str, side: Side | Callable[[], Workload]) -> Record:
        """The record is now the caller's to answer for."""
        __tracebackhide__ = True
        with self._listener.step(title), self._collecting(self._policy) as made:
            result: object = side if isinstance(side, Workload) else side()
            if isinstance(result, Workload):
                result = self._board.measure(result, load=self._load)
            elif self._load:
                raise InputError(f"{title}: a function that measures gets no load; pass it to board.measure")
        if not isinstance(result, Result):
            raise InputError(
                f"{title}: the function returned {result!r:.60}; return a workload, or the result of"
                " board.measure or board.record"
            )
        if not any(result is each for each in made):
            raise InputError(f"{title}: the function returned an earlier result; measure anew in each call")
        self._listener.absorbed(result.record)
        return result.record


def require_side(title: str, side: object) -> None:
    if not isinstance(side, Workload) and not callable(side):
        raise InputError(f"{title} is {side!r:.60}; pass a workload, or a function that measures")


def parse_argument(argument: str, given: object, dimension: Dimension | None) -> Quantity:
    try:
        return parse_quantity(str(given), dimension)
    except InputError as error:
        raise InputError(f"{argument}: {error}") from None


def parse_limits(given: str | Sequence[str], argument: str) -> list[Limit]:
    texts = given if isinstance(given, list | tuple) else [given]
    return [parse_limit(text, argument) for text in texts]  # type: ignore[arg-type]
