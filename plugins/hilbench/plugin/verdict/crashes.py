"""Finds the crashes of the software under test, which no retry may hide."""

from typing import TYPE_CHECKING

import pytest

from hilbench.errors import InvalidMeasurement, SoftwareCrash
from hilbench.plugin import state
from hilbench.plugin.collection import selection
from hilbench.plugin.verdict import tracking

if TYPE_CHECKING:
    from hilbench.plugin.verdict.tracker import VerdictTracker


def crash_behind(error: BaseException | None) -> SoftwareCrash | None:
    """Also where a clean-up raised something else on top of it, or pytest grouped it with others."""
    pending, seen = [error], set()
    while pending:
        each = pending.pop()
        if isinstance(each, SoftwareCrash):
            return each
        if isinstance(each, BaseException) and id(each) not in seen:
            seen.add(id(each))
            members = getattr(each, "exceptions", ())
            pending += [each.__cause__, each.__context__, *(members if isinstance(members, tuple) else ())]
    return None


def crash_of(tracker: "VerdictTracker") -> SoftwareCrash | None:
    return next(filter(None, map(crash_behind, tracker.errors)), None)


def note(tracker: "VerdictTracker | None", error: BaseException | None, report: pytest.TestReport) -> None:
    """For each phase of any test: marks its report if the test has met a crash."""
    crash = crash_behind(error)
    if crash and tracker and crash not in tracker.errors:
        tracker.errors.append(crash)
    if crash or (tracker and crash_of(tracker)):
        report.__dict__["hilbench_crash"] = True


def blame_candidate(item: pytest.Item, slot: str) -> None:
    """At the end of a test, notes in its tracker whether the candidate system that it ran on has crashed."""
    from hilbench.board.switching.candidate import candidate_crash
    from hilbench.lab.ownership.conflicts import LockLost, Unavailable

    lab, tracker = state.lab(item.config), tracking.tracker(item)
    board = lab.board(slot)
    if tracker.is_interrupted or isinstance(tracker.outcome, LockLost | Unavailable):
        return
    crash = candidate_crash(board, tracker.records)
    if crash is None:
        return
    try:
        lab.confirm()
    except InvalidMeasurement as error:  # whoever took the board may have restarted it
        tracker.errors.append(error)
    else:
        tracker.errors.append(crash)
        board.connection.loss = None  # the board is sound, so it must not be quarantined


def forget_system(item: pytest.Item) -> None:
    """A test on labgrid's own fixtures may restart the board, which is no crash of its candidate."""
    lab = item.config.stash.get(state.LAB, None)
    if lab is not None and not selection.is_board_test(item) and (name := selection.driven_pool(item)):
        board = lab.board(name)
        if board.settings.systems:
            board.fingerprint = board.fingerprint.model_copy(update={"os": None})
