"""Makes each test end as its tracker demands, whatever the test caught, skipped or expected."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from unittest import SkipTest

import pytest

from hilbench.errors import BudgetExceeded, HilbenchError, InputError, InvalidMeasurement
from hilbench.plugin import slips, state
from hilbench.plugin.collection import selection
from hilbench.plugin.verdict import crashes, tracking

if TYPE_CHECKING:
    from hilbench.plugin.verdict.tracker import VerdictTracker

_MACHINERY = ("hilbench", "_pytest", "pluggy", "allure_pytest", "contextlib")
_EXCUSES = (pytest.skip.Exception, pytest.xfail.Exception, SkipTest)
_INTERRUPTION = pytest.StashKey[InvalidMeasurement]()
_ONLY_SET_UP = pytest.StashKey[bool]()


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    """Frees the records, as pytest keeps every item. A rerun plugin tries again within this call."""
    try:
        return (yield)
    finally:
        if state.TRACKER in item.stash:
            del item.stash[state.TRACKER]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, None, None]:
    if _INTERRUPTION in item.stash:  # a rerun plugin must not bring the board up again
        raise item.stash[_INTERRUPTION]
    crashes.forget_system(item)
    with _no_way_out(item):
        yield
        if item.config.getoption("setuponly", False) and selection.is_board_test(item):
            # JUnit and Allure would show a test that never ran as passed.
            item.stash[_ONLY_SET_UP] = True
            pytest.skip("only the fixtures were set up; the test did not run")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    _refuse_a_second_try(item)
    with _no_way_out(item):
        yield
    _object(item)
    tracker = tracking.find(item)
    if tracker is not None and tracker.wants_check and not tracker.records:
        raise InvalidMeasurement(
            "the test asked for `budget` but measured nothing; call board.measure or board.record"
        )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None, None, None]:
    with _reporting_an_interruption(item):
        yield
    object_after_teardown(item)


def object_after_teardown(item: pytest.Item) -> None:
    """A fixture may have measured on its way out."""
    tracker = tracking.find(item)
    if tracker is not None and (tracker.outcome is None or isinstance(tracker.outcome, _EXCUSES)):
        _object(item, tracker.outcome)
    elif tracker is not None and item.stash.get(state.EXCUSED, False) and (doubt := tracker.doubt()):
        raise doubt


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    tracker = tracking.find(item)
    report = yield
    # Only now: pytest's unittest support has put a TestCase's own ending there.
    error = None if call.excinfo is None else call.excinfo.value
    crashes.note(tracker, error, report)
    if tracker is None and not selection.is_board_test(item):
        return report
    if (
        call.excinfo is not None
        and isinstance(error, HilbenchError)
        and not item.config.getoption("fulltrace")
    ):
        _shorten(report, call.excinfo)
    tags: dict[str, Any] = {"unplaced": isinstance(error, pytest.UsageError)}
    if _ONLY_SET_UP in item.stash and call.when == "setup":
        tags["only_set_up"] = True
        # pytest lists the fixtures only for a set-up that passed.
        used = ", ".join(sorted(getattr(item, "fixturenames", ())))
        item.config.get_terminal_writer().write(f"\n        {item.nodeid} (fixtures used: {used}) ")
    if tracker is not None:
        from hilbench.plugin.verdict import judged_tests

        if error is not None and (tracker.outcome is None or isinstance(tracker.outcome, _EXCUSES)):
            tracker.outcome = error
        elif call.when == "call" and isinstance(tracker.outcome, pytest.skip.Exception):
            tracker.outcome = None  # only a subtest was skipped
        if hasattr(report, "wasxfail") and error is not None and _is_inexcusable(error, tracker):
            report.outcome = "failed"
            del report.wasxfail
        tags |= judged_tests.publish(tracker, report)
    tags["warnings"] = [*slips.take(item.config), *(tracker.warnings if tracker else ())]
    # xdist carries a report's extra attributes to the controller.
    report.__dict__["hilbench"] = tags
    return report


@contextmanager
def _no_way_out(item: pytest.Item) -> Iterator[None]:
    try:
        with _reporting_an_interruption(item):
            yield
    except _EXCUSES as excuse:
        _refuse_a_second_try(item)
        _object(item, excuse)
        raise


@contextmanager
def _reporting_an_interruption(item: pytest.Item) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        tracker = tracking.find(item)
        if tracker is None:
            raise
        # pytest would drop the test from JUnit, and Allure would keep its passed set-up as its status.
        item.session.shouldstop = "interrupted"
        item.stash[_INTERRUPTION] = InvalidMeasurement("interrupted: the run was stopped during this test")
        tracker.is_interrupted = True
        tracker.errors.append(item.stash[_INTERRUPTION])
        raise item.stash[_INTERRUPTION] from None


def _refuse_a_second_try(item: pytest.Item) -> None:
    """A rerun plugin gets the first ending again, whichever check or assertion it came from."""
    tracker = tracking.find(item)
    if tracker is not None and tracker.outcome is not None and tracker.verdict() in ("fail", "invalid"):
        raise tracker.outcome


def _is_inexcusable(error: BaseException, tracker: "VerdictTracker") -> bool:
    """The verdict follows the first error, but a clean-up may fail after a limit that was expected to."""
    is_invalid = isinstance(error, InvalidMeasurement | InputError) or tracker.verdict() == "invalid"
    return is_invalid or tracker.doubt() is not None


def _object(item: pytest.Item, excuse: BaseException | None = None) -> None:
    tracker = tracking.find(item)
    objection = None if tracker is None else tracker.objection()
    is_expected = isinstance(excuse, pytest.xfail.Exception) and isinstance(objection, BudgetExceeded)
    if objection is not None and not is_expected:
        raise objection
    # Not at the check itself, which would keep the test from making its other checks.
    if tracker and not isinstance(excuse, pytest.xfail.Exception) and (waived := tracker.waived_failure()):
        raise pytest.xfail.Exception(f"waived: {waived}", pytrace=False)


def _shorten(report: pytest.TestReport, info: pytest.ExceptionInfo[BaseException]) -> None:
    """Our message says it all, so only the user's own lines stay. --full-trace brings the rest back."""
    theirs = info.traceback.filter(
        lambda entry: entry.frame.f_globals.get("__name__", "").split(".")[0] not in _MACHINERY
    )
    style: Any = "short" if theirs else "value"
    report.longrepr = info.getrepr(style=style, tbfilter=lambda _: theirs or info.traceback, chain=False)
