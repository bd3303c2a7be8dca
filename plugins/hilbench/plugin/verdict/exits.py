"""Turns `pytest.exit` into an orderly stop, so that it erases no verdict and cannot make a run green."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pytest

from hilbench.errors import InvalidMeasurement
from hilbench.plugin import pytest_internals, xdist_internals
from hilbench.plugin.collection import selection
from hilbench.plugin.verdict import hooks, tracking

if TYPE_CHECKING:
    from _pytest.outcomes import Exit

NAME = "hilbench-exits"
_RETURN_CODE = "hilbench_exit"
"""In an xdist worker's output."""
_REPORTING_HOOKS = (
    "pytest_runtest_makereport",
    "pytest_runtest_logreport",
    "pytest_hilbench_result",
    "pytest_hilbench_measure_only",
    "pytest_exception_interact",
    "pytest_runtest_logfinish",
    "pytest_sessionfinish",
    "pytest_terminal_summary",
)
_Wrapper = Generator[None, Any, Any]


class Exits:
    """A run that turns out to have no board test is left alone."""

    def __init__(self, session: pytest.Session) -> None:
        self._session, self._config = session, session.config
        self._has_board_tests = self._is_collected = self._is_finishing = False
        self._exit: Exit | None = None
        self._cut_short = False

    def take_charge(self) -> None:
        """An exit from one plugin's hook would keep the others from writing their reports."""
        self._has_board_tests = True
        for name in _REPORTING_HOOKS:
            for hook in getattr(self._config.hook, name).get_hookimpls():
                guard = self._run_wrapper if hook.wrapper or hook.hookwrapper else self._run_hook
                pytest_internals.guard_hook(hook, guard)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._is_collected = bool(session.items)
        if any(map(selection.is_board_test, session.items)):
            self.take_charge()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        self._is_collected = True

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self) -> _Wrapper:
        try:
            return (yield)
        except pytest.exit.Exception as request:
            if not self._has_board_tests:
                raise
            self._stop(request)
        if hasattr(self._config, "workerinput"):  # xdist would take an interruption for a crash
            return True
        raise self._session.Interrupted(self._session.shouldstop)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> _Wrapper:
        with self._ending_the_test(item):
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> _Wrapper:
        with self._ending_the_test(item):
            if self._exit is not None:
                raise self._exit
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> _Wrapper:
        try:
            return (yield)
        except pytest.exit.Exception as request:
            if not self._has_board_tests:
                raise
            self._stop(request)
        hooks.object_after_teardown(item)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if isinstance(excinfo.value, pytest.exit.Exception) and (
            self._has_board_tests or not self._is_collected
        ):
            self._stop(excinfo.value)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        output = getattr(node, "workeroutput", {})
        if _RETURN_CODE in output:
            self._stop(pytest.exit.Exception(*output[_RETURN_CODE]))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self) -> _Wrapper:
        self._is_finishing = True
        if self._cut_short:
            self._session.exitstatus = pytest.ExitCode.INTERRUPTED
        return (yield)

    def pytest_unconfigure(self) -> None:
        """The last word on the status. The caller's own stands, unless it means success or a retry."""
        if self._exit is None:
            return
        if self._exit.returncode and self._exit.returncode % 256 not in (0, self._retry_status):
            self._session.exitstatus = self._exit.returncode
        elif self._cut_short:
            self._session.exitstatus = pytest.ExitCode.INTERRUPTED

    @property
    def _retry_status(self) -> object:
        return self._config.getoption("hil_invalid_status")

    def _stop(self, request: "Exit") -> None:
        self._exit = self._exit or request
        if self._is_finishing:
            return
        self._cut_short = True
        reason = f"pytest.exit: {request.msg}"
        self._session.shouldstop = self._session.shouldstop or reason
        if xdist_internals.is_controller(self._config):
            loop = xdist_internals.ControllerLoop(self._config)
            loop.stop(loop.stop_reason or reason)
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput[_RETURN_CODE] = request.msg, int(request.returncode or 0)

    @contextmanager
    def _ending_the_test(self, item: pytest.Item) -> Iterator[None]:
        try:
            yield
        except pytest.exit.Exception as request:
            if not selection.is_board_test(item):
                raise
            self._stop(request)
            unfinished = InvalidMeasurement(f"pytest.exit stopped the run during this test: {request.msg}")
            raise tracking.tracker(item).objection() or unfinished from None

    def _run_hook(self, hook: Callable[..., object], *arguments: object) -> object:
        try:
            return hook(*arguments)
        except pytest.exit.Exception as request:
            self._stop(request)
            return None

    def _run_wrapper(self, wrapper: Callable[..., _Wrapper], *arguments: object) -> _Wrapper:
        steps = wrapper(*arguments)
        try:
            next(steps)
        except pytest.exit.Exception as request:
            self._stop(request)
            return (yield)
        result = None
        try:
            try:
                result = yield
            except BaseException as error:
                steps.throw(error)
            else:
                steps.send(result)
        except StopIteration as end:
            return end.value
        except pytest.exit.Exception as request:
            self._stop(request)
        return result
