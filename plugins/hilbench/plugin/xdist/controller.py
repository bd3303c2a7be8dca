"""The xdist controller in a run that has a place. Without board tests it leaves everything to xdist."""

import signal
import threading
import time
from collections.abc import Generator, Sequence
from functools import partial
from typing import Any

import pytest

from hilbench.plugin import deadline, xdist_internals
from hilbench.plugin.progress import CHANNEL, say
from hilbench.plugin.schedule.survey import Survey
from hilbench.plugin.state import SIGNALLED_AT
from hilbench.plugin.verdict import exits
from hilbench.plugin.xdist.lost_tests import LostTests
from hilbench.plugin.xdist.scheduling import BoardScheduling, send
from hilbench.plugin.xdist.worker import DIST
from hilbench.target import signals

_GRACE_SECONDS = 8.0
"""For the workers to clean up after a signal. The reports take the rest of ten seconds."""


class XdistController:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._loop = xdist_internals.ControllerLoop(config)
        self._lost = LostTests(config)
        self._workers = 0
        self._live_nodes: set[Any] = set()
        self._scheduler = xdist_internals.SchedulerChoice(None)
        self._scheduling: BoardScheduling | None = None
        self._kill_timer: threading.Timer | None = None
        config.pluginmanager.register(self._lost)

    def pytest_xdist_setupnodes(self, specs: Sequence[object]) -> None:
        self._workers = len(specs)

    @pytest.hookimpl(wrapper=True)
    def pytest_xdist_make_scheduler(self) -> Generator[None, object, object]:
        self._scheduler.chosen = yield
        return self._scheduler

    def pytest_configure_node(self, node: Any) -> None:
        self._live_nodes.add(node)
        channel = node.gateway.newchannel()
        channel.setcallback(lambda message: self._loop.call_soon(partial(self._receive, node, *message)))
        node.workerinput[CHANNEL] = channel
        node.workerinput[DIST] = self._config.getoption("dist")
        node.workerinput[deadline.KEY] = deadline.end(self._config)

    def pytest_testnodedown(self, node: Any, error: object) -> None:
        """xdist does not tell its scheduler of a worker that stopped early, whose boards others may await."""
        self._live_nodes.discard(node)
        if self._scheduling is not None and error is None:
            self._loop.stop(self._loop.stop_reason or xdist_internals.stop_reason(node))
            self._scheduling.remove_node(node)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        try:
            outcome = yield
        except KeyboardInterrupt:
            if self._scheduling is not None and session.shouldfail and self._kill_timer is None:
                raise session.Failed(session.shouldfail) from None  # -x: status 1, as without xdist
            raise
        finally:
            if self._kill_timer is not None:
                self._kill_timer.cancel()
        if self._scheduling is not None:
            self._scheduling.report_the_rest()
        return outcome

    def _receive(self, node: Any, request: str, details: dict[str, Any]) -> None:
        if request == "say":
            say(self._config, details["text"])
        elif request == "refuse":
            raise pytest.UsageError(details["text"])
        elif request == "survey" and self._scheduling is None:
            self._schedule_boards(Survey.from_message(details))
        elif self._scheduling is not None:
            self._scheduling.request(node, request, details)

    def _schedule_boards(self, survey: Survey) -> None:
        """A worker sends its survey ahead of its collection, so xdist's scheduler has had none yet."""
        self._scheduling = BoardScheduling(self._config, survey, self._lost, self._workers)
        for node in self._scheduler.nodes:
            self._scheduling.add_node(node)
        self._scheduler.chosen = self._scheduling
        self._config.pluginmanager.getplugin(exits.NAME).take_charge()
        self._config.add_cleanup(signals.take_interrupts(self._on_signal))

    def _on_signal(self, number: int, frame: object) -> None:
        """Raising here would drop the reports that are still on their way."""
        if self._kill_timer is None:
            self._config.stash[SIGNALLED_AT] = time.monotonic()
            self._kill_timer = threading.Timer(_GRACE_SECONDS, self._loop.call_soon, [self._kill_workers])
            self._kill_timer.daemon = True
            self._kill_timer.start()
            # The signal may have arrived inside the queue's lock.
            reason = f"stopped by {signal.Signals(number).name}"
            threading.Thread(
                target=self._loop.call_soon, args=[partial(self._stop, reason)], daemon=True
            ).start()

    def _stop(self, reason: str) -> None:
        self._lost.stop_reason = reason
        self._loop.stop(reason)
        self._loop.limit_restarts(0)
        for node in self._live_nodes:
            send(node, "interrupt")

    def _kill_workers(self) -> None:
        for node in self._live_nodes:
            say(self._config, f"{node.gateway.id} did not stop in time; the next run cleans its board up")
            xdist_internals.kill(node)
