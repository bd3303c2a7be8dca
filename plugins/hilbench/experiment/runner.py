"""Runs the measurements of a lab's boards, one at a time, for whichever test is being served."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext

from hilbench.board.board import Board, MeasurementRequest
from hilbench.board.result import Result
from hilbench.experiment import board_checkpoint
from hilbench.experiment.engine import Experiment
from hilbench.experiment.listener import Listener
from hilbench.experiment.on_host import conduct_on_host
from hilbench.experiment.policy import Policy
from hilbench.experiment.recording import record_figures
from hilbench.workloads.base import HostWorkload


class MeasurementRunner:
    def __init__(self, exclusively: Callable[[], AbstractContextManager[None]] = nullcontext) -> None:
        """Each measurement runs inside `exclusively`."""
        self._exclusively = exclusively
        self._served = [(Policy(), Listener())]
        self._unrecorded: set[int] = set()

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
                return Result(conduct_on_host(board, request.workload, request, policy, listener))
            return Result(Experiment(board, request, policy, listener).conduct())

    def record(
        self, board: Board, figures: Mapping[str, object], units: Mapping[str, str], name: str | None
    ) -> Result:
        __tracebackhide__ = True
        policy, listener = self._current()
        with self._exclusively(), listener.step(f"Record {name or 'own figures'}"):
            return Result(record_figures(board, figures, units, name, policy, listener))

    def failed(self, error: Exception) -> None:
        self._current()[1].failed(error)

    def prepared(self, board: Board) -> None:
        board_checkpoint.discard_spent(board)

    def _current(self) -> tuple[Policy, Listener]:
        return self._served[0 if threading.get_ident() in self._unrecorded else -1]
