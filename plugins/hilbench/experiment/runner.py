"""Runs the measurements of a lab's boards, one at a time, for whichever test is being served."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeVar

from hilbench.board.board import Board
from hilbench.board.requests import CheapestRequest, ComparisonRequest, HighestRequest, MeasurementRequest
from hilbench.board.result import ComparisonResult, Result, SearchResult
from hilbench.budget.explanation import Explanation
from hilbench.budget.judgement import Finding
from hilbench.experiment import board_checkpoint, second_pass
from hilbench.experiment.engine import Experiment
from hilbench.experiment.listener import Conditions, Listener, RawOutput
from hilbench.experiment.on_host import conduct_on_host
from hilbench.experiment.policy import Policy
from hilbench.experiment.recording import record_figures
from hilbench.experiment.repeating.comparison import compare
from hilbench.experiment.repeating.search import Searcher
from hilbench.measurement.record import Record
from hilbench.workloads.base import HostWorkload

_ResultT = TypeVar("_ResultT", bound=Result)


class MeasurementRunner:
    def __init__(self, exclusively: Callable[[], AbstractContextManager[None]] = nullcontext) -> None:
        """Each measurement runs inside `exclusively`."""
        self._exclusively = exclusively
        self._served = [(Policy(), Listener())]
        self._unrecorded: set[int] = set()
        self._collections: list[list[Result]] = []

    @contextmanager
    def serving(self, listener: Listener, policy: Policy | None = None) -> Iterator[None]:
        """Within the block, the measurements of every board follow that policy and go to that listener."""
        served = (policy or Policy(), listener)
        self._served.append(served)
        try:
            yield
        finally:
            self._served.remove(served)

    @contextmanager
    def unrecorded(self) -> Iterator[None]:
        """Within the block, this thread's measurements concern no test. Other threads are still served."""
        self._unrecorded.add(threading.get_ident())
        try:
            yield
        finally:
            self._unrecorded.discard(threading.get_ident())

    def measure(self, board: Board, request: MeasurementRequest) -> Result:
        __tracebackhide__ = True
        policy, listener = self._current()
        with self._exclusively(), listener.step(f"Measure {request.name or request.workload.tool}"):
            if isinstance(request.workload, HostWorkload):
                return self._result(conduct_on_host(board, request.workload, request, policy, listener))
            return self._result(Experiment(board, request, policy, listener).conduct())

    def record(
        self, board: Board, figures: Mapping[str, object], units: Mapping[str, str], name: str | None
    ) -> Result:
        __tracebackhide__ = True
        policy, listener = self._current()
        with self._exclusively(), listener.step(f"Record {name or 'own figures'}"):
            return self._result(record_figures(board, figures, units, name, policy, listener))

    def compare(self, board: Board, request: ComparisonRequest) -> ComparisonResult:
        __tracebackhide__ = True
        policy, listener = self._current()
        with listener.step(f"Compare {request.name or 'two sides'}"):
            return self._collected(
                ComparisonResult(compare(board, request, policy, listener, self._collecting))
            )

    def search(self, board: Board, request: HighestRequest | CheapestRequest) -> SearchResult:
        __tracebackhide__ = True
        policy, listener = self._current()
        with listener.step(f"Search {request.name or 'for a winner'}"):
            searcher = Searcher(board, request, policy, listener, self._collecting)
            found = (
                searcher.highest(request)
                if isinstance(request, HighestRequest)
                else searcher.cheapest(request)
            )
            return self._collected(SearchResult(*found))

    def explain(
        self, conditions: Conditions, record: Record, broken: Sequence[Finding], policy: Policy
    ) -> tuple[Explanation, RawOutput]:
        with self._exclusively():
            return second_pass.explain(conditions, record, broken, policy)

    def failed(self, error: Exception) -> None:
        self._current()[1].failed(error)

    def prepared(self, board: Board) -> None:
        board_checkpoint.discard_spent(board)

    @contextmanager
    def _collecting(self, policy: Policy) -> Iterator[list[Result]]:
        self._collections.append([])
        try:
            with self.serving(self._current()[1], policy):
                yield self._collections[-1]
        finally:
            self._collections.pop()

    def _collected(self, result: _ResultT) -> _ResultT:
        if self._collections:
            self._collections[-1].append(result)
        return result

    def _result(self, record: Record) -> Result:
        return self._collected(Result(record))

    def _current(self) -> tuple[Policy, Listener]:
        return self._served[0 if threading.get_ident() in self._unrecorded else -1]
