"""A board's methods that measure again and again: comparing two sides, and searching."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from hilbench.board.requests import CheapestRequest, ComparisonRequest, HighestRequest, Loads, Side
from hilbench.board.result import ComparisonResult, Result, SearchResult
from hilbench.workloads.base import Workload


class Repeating(ABC):
    def compare(
        self,
        base: Side,
        candidate: Side,
        rounds: int = 10,
        *,
        until: str | Sequence[str] = (),
        time_limit: str | None = None,
        load: Loads = None,
        name: str | None = None,
    ) -> ComparisonResult:
        """Measures `base` and `candidate` in turn, for limits such as "change(latency.mean) < 5 %".

        Each side is a workload, or a function that returns one result. Each of the `rounds` measures both
        sides. With `time_limit`, more rounds follow until the limits in `until`, or else those in the budget
        file, are decided. `load` and `name` are as for `measure`.
        """
        __tracebackhide__ = True
        return self._compare(ComparisonRequest(base, candidate, rounds, until, time_limit, load, name))

    def find_highest(
        self,
        trial: Callable[[Any], Result | Workload],
        *,
        between: Sequence[str | float],
        meets: str | Sequence[str] = (),
        precision: str = "5 %",
        reject_invalid: bool = False,
        load: Loads = None,
        name: str | None = None,
    ) -> SearchResult:
        """Finds the highest value that meets the limits in `meets`, or else those in the budget file.

        `trial` takes a value such as "400 Hz", and returns a workload or a result. `between` gives the lowest
        and the highest value to try. The search stops when the winner is within `precision` of a rejected
        value. With `reject_invalid`, an invalid try only rejects its value. `load` and `name` are as for
        `measure`.

        The winner is the metric `search.highest`. Raises BudgetExceeded if there is none.
        """
        __tracebackhide__ = True
        return self._search(HighestRequest(meets, reject_invalid, load, name, trial, between, precision))

    def find_cheapest(
        self,
        variants: Mapping[str, Side],
        *,
        cost: str | None = None,
        meets: str | Sequence[str] = (),
        reject_invalid: bool = False,
        load: Loads = None,
        name: str | None = None,
    ) -> SearchResult:
        """Finds the cheapest of `variants` that meets the limits in `meets`, or else the budget file's.

        The cheapest is the lowest in the metric `cost`, or else the first. With `reject_invalid`, an invalid
        try only rejects its variant. `load` and `name` are as for `measure`.

        The winner gives the metrics `search.cost` and `search.position`. Raises BudgetExceeded if there is
        none.
        """
        __tracebackhide__ = True
        return self._search(CheapestRequest(meets, reject_invalid, load, name, variants, cost))

    @abstractmethod
    def _compare(self, request: ComparisonRequest) -> ComparisonResult: ...

    @abstractmethod
    def _search(self, request: HighestRequest | CheapestRequest) -> SearchResult: ...
