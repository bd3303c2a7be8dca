"""The xdist scheduler of a run with board tests: it answers the workers' requests."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pytest

from hilbench.lab.schedule.dispatcher import Dispatcher
from hilbench.plugin import xdist_internals
from hilbench.plugin.progress import CHANNEL
from hilbench.plugin.schedule import run_estimate
from hilbench.plugin.schedule.survey import Survey
from hilbench.plugin.xdist.lost_tests import LostTests


class BoardScheduling:
    """Its nodes are xdist's handles of the workers. All but `request` and `report_the_rest` is for xdist."""

    def __init__(self, config: pytest.Config, survey: Survey, lost: LostTests, workers: int) -> None:
        self.config = config  # rerun plugins read it
        self._survey = survey
        self._lost = lost
        self._workers = workers
        self._nodes: dict[str, Any] = {}
        self._collections: dict[str, Sequence[str]] = {}
        self._nodeids: Sequence[str] = ()
        self._idle: list[str] = []
        self._running: set[str] = set()
        self._last_slot: dict[str, str | None] = {}
        self._for_each = [task for task in survey.tasks if not task.slots and config.option.dist == "each"]
        shared = [task for task in survey.tasks if task.slots or not self._for_each]
        self._dispatcher = Dispatcher(shared, survey.slots, workers)

    @property
    def nodes(self) -> list[Any]:
        return list(self._nodes.values())

    @property
    def collection_is_completed(self) -> bool:
        return bool(self._nodeids) or len(self._collections) >= self._workers

    @property
    def has_pending(self) -> bool:
        return bool(self._nodeids)

    @property
    def tests_finished(self) -> bool:
        return bool(self._nodeids) and not self._dispatcher.orders and not self._dispatcher.has_more()

    def add_node(self, node: Any) -> None:
        self._nodes[node.gateway.id] = node

    def add_node_collection(self, node: Any, collection: Sequence[str], *_: object) -> None:
        name = node.gateway.id
        first, expected = next(iter(self._collections.items()), (name, collection))
        if difference := xdist_internals.collection_difference(first, expected, name, collection):
            raise pytest.UsageError(difference)
        self._collections[name] = expected
        if not self._nodeids:
            self._dispatcher.give(name, self._for_each)

    def schedule(self) -> None:
        if not self._nodeids:
            self._nodeids = next(iter(self._collections.values()))
            run_estimate.announce(self.config, self._survey, self._nodeids, self._workers)
        self._answer()

    def mark_test_pending(self, item: str) -> None:
        """A rerun plugin asks for it. Only a test without a board gets here."""
        self._dispatcher.add(self._survey.tasks[self._nodeids.index(item)])

    def remove_node(self, node: Any) -> str | None:
        """Returns the test that xdist should report as crashed. A board test is reported here instead."""
        name = node.gateway.id
        if self._nodes.pop(name, None) is None:
            return None
        order, has_begun = self._dispatcher.orders.get(name), name in self._running
        self._dispatcher.remove(name, has_begun=has_begun)
        self._idle = [each for each in self._idle if each != name]
        self._answer()
        if order is None or not has_begun:
            return None
        if order.slot is None:
            return self._nodeids[order.task.index]
        self._lost.cut_off(node, self._nodeids[order.task.index], order)
        return None

    def report_the_rest(self) -> None:
        for task in self._dispatcher.remaining() if self._nodeids else ():
            self._lost.never_ran(self._nodeids[task.index], task)

    def request(self, node: Any, request: str, details: dict[str, Any]) -> None:
        name, dispatcher = node.gateway.id, self._dispatcher
        if name not in self._nodes:
            return
        if request == "done":
            self._running.discard(name)
            dispatcher.finish(name)
            return  # the worker may be about to stop the run
        if request == "next":
            if slot := details["quarantined"]:
                dispatcher.queues.quarantine(slot, f"{slot} is quarantined after failing again and again")
            self._idle.append(name)
        elif request == "settle":
            dispatcher.queues.settle(dispatcher.orders[name].task, details["place"])
        elif request == "move":
            dispatcher.move(name, details["reason"])
        self._answer()

    def _answer(self) -> None:
        dispatcher = self._dispatcher
        is_ending = xdist_internals.ControllerLoop(self.config).stop_reason
        while self._idle and self._nodeids:
            name = self._idle.pop(0)
            if is_ending or self._nodes[name].shutting_down or dispatcher.advance(name) is None:
                self._nodes[name].shutdown()
        for name in dispatcher.starters():
            if name in self._running or not (is_ending or self._nodes[name].shutting_down):
                self._running.add(name)
                send(self._nodes[name], "order", **self._order(name))

    def _order(self, name: str) -> dict[str, Any]:
        task, slot, _ = self._dispatcher.orders[name]
        likely, last = self._dispatcher.likely_next(name), self._last_slot.get(name)
        self._last_slot[name] = slot
        # Any other test keeps the session's fixtures alive, in case more work turns up for this worker.
        other = (task.index + 1) % len(self._nodeids) if self._dispatcher.has_more() else task.index
        following = other if likely is None else likely.index
        return {
            "index": task.index,
            "slot": slot,
            "quarantined": self._dispatcher.queues.quarantined.get(slot or ""),
            "place": self._dispatcher.queues.place_for(task),
            "done_with": last if last and last != slot and not self._dispatcher.queues.first(last) else None,
            "likely": None if following == task.index else following,
        }


def send(node: Any, command: str, **details: object) -> None:
    with suppress(OSError):  # it has crashed, and xdist is about to say so
        node.workerinput[CHANNEL].send((command, details))
