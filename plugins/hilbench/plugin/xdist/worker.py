"""An xdist worker in a run with board tests.

xdist's own loop must know the next test before it starts one, which would leave a test waiting behind a
twelve-hour one while another board idles. This one asks for each test when it is ready for it.
"""

import queue
import signal
import threading
from collections.abc import Generator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import pytest

from hilbench.plugin import pytest_internals, state, xdist_internals
from hilbench.plugin.progress import CHANNEL
from hilbench.plugin.schedule.assignment import ASSIGNER, SLOT, Assignment
from hilbench.plugin.schedule.survey import take_survey
from hilbench.target import signals

DIST = "hilbench_dist"
"""In a worker's input."""


class XdistWorker:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._input: dict[str, Any] = vars(config)["workerinput"]
        self._channel = self._input[CHANNEL]
        self._inbox: queue.SimpleQueue[tuple[str, dict[str, Any]]] = queue.SimpleQueue()
        self._order: dict[str, Any] = {}
        self._is_stopping = self._is_interruptible = False

    def join(self, session: pytest.Session) -> None:
        """Sends the survey, and takes charge of this process if a board test is going to run."""
        try:
            survey = take_survey(session, self._input[DIST])
        except pytest.UsageError as error:
            self._send("refuse", text=str(error))
            return
        if survey is not None:
            self._send("survey", **survey.as_message())
            self._config.stash[ASSIGNER] = self
            self._config.pluginmanager.register(self, "hilbench-worker")

    def assignment(self, item: pytest.Item) -> Assignment | None:
        order = self._order
        return (
            None if order["slot"] is None else Assignment(order["slot"], order["quarantined"], order["place"])
        )

    def settle(self, item: pytest.Item, place: str) -> None:
        self._send("settle", place=place)

    def move(self, item: pytest.Item, reason: str) -> None:
        self._order = self._ask("move", reason=reason)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        xdist = xdist_internals.WorkerLink(self._config)
        signals.take_interrupts(partial(self._on_signal, session))
        xdist.on_shutdown(partial(self._inbox.put, ("shutdown", {})))
        self._channel.setcallback(self._on_command, endmarker=("interrupt", {}))
        last: pytest.Item | None = None
        try:
            while (item := self._next(session, last)) is not None:
                self._tear_down(session, last, item)
                xdist.begin_test(self._order["index"])
                last = item
                likely = None if self._order["likely"] is None else session.items[self._order["likely"]]
                self._config.hook.pytest_runtest_protocol(item=item, nextitem=likely)
                self._send("done")
        except KeyboardInterrupt:  # left to xdist, it would count as a crash and start another worker
            session.shouldstop = "interrupted"
        finally:
            # Not left to pytest: without a controller the session's end fails, and with one it may be killed.
            self._is_stopping = True
            try:
                self._tear_down(session, last, None)
            finally:
                if state.LAB in self._config.stash:
                    self._config.stash[state.LAB].close()
        return True

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> Generator[None, None, None]:
        with self._interruptible():
            yield

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        with self._interruptible():
            yield

    def _next(self, session: pytest.Session, last: pytest.Item | None) -> pytest.Item | None:
        if session.shouldfail or session.shouldstop:
            return None
        lab, slot = self._config.stash.get(state.LAB, None), last.stash.get(SLOT, None) if last else None
        self._order = self._ask(
            "next", quarantined=slot if lab and slot and lab.is_quarantined(slot) else None
        )
        if not self._order or self._is_stopping:
            return None
        if lab and self._order["done_with"]:
            lab.give_up(self._order["done_with"])
        return session.items[int(self._order["index"])]

    def _ask(self, request: str, **details: object) -> dict[str, Any]:
        """Between tests, an empty answer means that there is no more to do."""
        self._send(request, **details)
        while True:
            name, answer = self._inbox.get()
            if name == "order":
                return answer
            if request == "next":
                return {}

    def _send(self, request: str, **details: object) -> None:
        with suppress(OSError):  # the controller is gone, and the end of its channel stops this worker
            self._channel.send((request, details))

    def _on_command(self, command: tuple[str, dict[str, Any]]) -> None:
        """In execnet's thread."""
        if command[0] == "interrupt":
            if not self._is_stopping and threading.main_thread().is_alive():
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        else:
            self._inbox.put(command)

    def _on_signal(self, session: pytest.Session, number: int, frame: object) -> None:
        """Ctrl-C comes from both the terminal and the controller, and must not cut a clean-up short."""
        if not self._is_stopping:
            self._is_stopping, session.shouldstop = True, "interrupted"
            signals.note_stop_request()
            self._inbox.put(("shutdown", {}))
            if self._is_interruptible:
                raise KeyboardInterrupt

    @contextmanager
    def _interruptible(self) -> Generator[None, None, None]:
        self._is_interruptible = True
        try:
            if self._is_stopping:
                raise KeyboardInterrupt
            yield
        finally:
            self._is_interruptible = False

    def _tear_down(self, session: pytest.Session, last: pytest.Item | None, item: pytest.Item | None) -> None:
        """What the last test kept for the one that was likely to follow it, and `item` does not share."""
        call = pytest.CallInfo.from_call(partial(pytest_internals.tear_down_for, session, item), "teardown")
        if last is not None and call.excinfo is not None:
            last.ihook.pytest_runtest_logreport(report=pytest.TestReport.from_item_and_call(last, call))
