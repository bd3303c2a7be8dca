"""Puts a test on one board of its pool, and on another board when that one is quarantined."""

import time
from typing import NamedTuple, Protocol

import pytest

from hilbench.board.board import Board
from hilbench.errors import BoardFault, InvalidMeasurement, SoftwareCrash
from hilbench.lab.ownership.conflicts import Unavailable
from hilbench.lab.schedule.queues import BoardQueues
from hilbench.plugin import state
from hilbench.plugin.collection import selection
from hilbench.plugin.schedule.survey import Survey
from hilbench.plugin.verdict.crashes import crash_behind

ASSIGNER = pytest.StashKey["BoardAssigner"]()
SLOT = pytest.StashKey[str]()
BRING_UP_SECONDS = pytest.StashKey[float]()


class Assignment(NamedTuple):
    slot: str
    quarantine_reason: str | None
    """Why that slot is quarantined, if it is."""
    place: str | None
    """The place on which the test's comparison began."""


class BoardAssigner(Protocol):
    def assignment(self, item: pytest.Item) -> Assignment | None:
        """None for a test that was not foreseen."""

    def settle(self, item: pytest.Item, place: str) -> None:
        """The test has got that place."""

    def move(self, item: pytest.Item, reason: str) -> None:
        """Quarantines its board, so that `assignment` gives another of the pool if there is one."""


class SingleProcessAssigner:
    """Without xdist, pytest chooses the order and nobody else wants a board."""

    def __init__(self, session: pytest.Session, survey: Survey) -> None:
        self._tasks = {session.items[task.index]: task for task in survey.tasks if task.slots}
        self._queues = BoardQueues(self._tasks.values(), survey.slots, workers=1)

    def assignment(self, item: pytest.Item) -> Assignment | None:
        if item not in self._tasks:
            return None
        slot = self._queues.begin(self._tasks[item])
        return Assignment(slot, self._queues.quarantined.get(slot), self._queues.place_for(self._tasks[item]))

    def settle(self, item: pytest.Item, place: str) -> None:
        self._queues.settle(self._tasks[item], place)

    def move(self, item: pytest.Item, reason: str) -> None:
        slot = self._queues.begin(self._tasks[item])
        self._queues.put_back(self._tasks[item])
        self._queues.quarantine(slot, reason)


def take_board(item: pytest.Item, pool: str, system: str | None) -> Board:
    start = time.monotonic()
    board = _take(item, pool, system)
    item.stash[BRING_UP_SECONDS] = time.monotonic() - start
    return board


def _take(item: pytest.Item, pool: str, system: str | None) -> Board:
    """Nothing has been measured yet, so trying again here hides no result."""
    lab, assigner = state.lab(item.config), item.config.stash.get(ASSIGNER, None)
    names = selection.slot_names(item.config, pool)
    if assigner is None or assigner.assignment(item) is None:
        return _try(item, names[0], system)
    while (found := assigner.assignment(item)) and found.quarantine_reason is None:
        slot = item.stash[SLOT] = found.slot
        lab.pin(slot, found.place)
        was_out = lab.is_quarantined(slot)
        try:
            board = _try_until_quarantined(item, slot, system, has_other_slots=len(names) > 1)
        except SoftwareCrash:
            raise
        except InvalidMeasurement as error:
            if not lab.is_quarantined(slot) and not (len(names) > 1 and isinstance(error, BoardFault)):
                raise
            is_said = was_out and not isinstance(error, Unavailable)  # the quarantine itself refused
            assigner.move(item, str(error) if is_said else f"{slot} is quarantined: {error}")
            if len(names) == 1:
                raise
        else:
            lab.pin(slot, board.fingerprint.place)
            assigner.settle(item, board.fingerprint.place or slot)
            return board
    assert found is not None
    raise BoardFault(found.quarantine_reason)


def _try_until_quarantined(
    item: pytest.Item, slot: str, system: str | None, *, has_other_slots: bool
) -> Board:
    """In a pool, a board uses up its tries on one test, which then moves on and is not lost."""
    lab = state.lab(item.config)
    for _ in range(state.targets(item.config)[slot].settings.quarantine_after - 1 if has_other_slots else 0):
        try:
            return _try(item, slot, system)
        except BoardFault:
            if lab.is_quarantined(slot):
                raise
    return _try(item, slot, system)


def _try(item: pytest.Item, slot: str, system: str | None) -> Board:
    """A candidate that took its board down with it gets no other try, here or on another board."""
    try:
        return state.lab(item.config).take(slot, system)
    except BoardFault as fault:
        if crash := crash_behind(fault):
            raise crash from None
        raise
