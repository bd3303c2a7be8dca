"""Everything that one test measured and checked, and what that leaves to answer for."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Literal, cast

import allure
import pytest

from hilbench.budget.files import Entry
from hilbench.budget.inline import InlineCheck
from hilbench.budget.judgement import Judgement, Verdict
from hilbench.budget.limit import Limit
from hilbench.budget.preflight import preflight, reach
from hilbench.errors import BudgetExceeded, HilbenchError, InputError, InvalidMeasurement, SoftwareCrash
from hilbench.experiment.maxima import is_maximum
from hilbench.experiment.observer import INTERRUPTED, KERNEL_LOG, KERNEL_TRACE, Observer
from hilbench.measurement.record import Fingerprint, Record
from hilbench.plugin import deadline, slips
from hilbench.plugin.collection.budget_entries import find_entry, measurement_slips
from hilbench.plugin.collection.selection import qualified_name, uses_our_fixture
from hilbench.plugin.verdict import long_runs
from hilbench.plugin.verdict.crashes import crash_behind
from hilbench.report.allure import attachments
from hilbench.workloads.base import Needs
from hilbench.workloads.plan import Plan

_TRACE_LINES = 40


class VerdictTracker(Observer):
    def __init__(self, item: pytest.Item) -> None:
        self.item = item
        self.test = item.nodeid
        self.window = item.config.getoption("hil_window")
        self.measure_only = bool(item.config.getoption("hil_measure_only"))
        self.uses_allure = bool(item.config.getoption("allure_report_dir", None))
        self.board_name: str | None = None
        self.board: Fingerprint | None = None
        self.wants_check = uses_our_fixture(item, "budget")
        self.records: list[Record] = []
        self.judgements: list[Judgement] = []
        self.kernel_logs: dict[str, str] = {}
        self.errors: list[HilbenchError] = []
        """Kept so that a test cannot catch its way to green."""
        self.outcome: BaseException | None = None
        """What the test first ended with, if not a pass."""
        self.is_interrupted = False
        self.warnings: list[str] = []
        self.inline_checks: dict[str, InlineCheck] = {}
        """By record, for those that have an entry in the budget file."""
        self.entries_used: dict[str, Entry] = {}
        """By record."""
        self._names: set[str | None] = set()

    @property
    def crash(self) -> SoftwareCrash | None:
        return next(filter(None, map(crash_behind, self.errors)), None)

    def step(self, title: str) -> AbstractContextManager[object]:
        return cast(AbstractContextManager[object], allure.step(title)) if self.uses_allure else nullcontext()

    def needs(self, name: str | None) -> Needs:
        entry = self._entry(name)
        return Needs(reach=reach(entry.limits) if entry else None)

    def approve(self, plan: Plan, name: str | None) -> None:
        deadline.require_time(self.item.config, plan.seconds)
        if entry := self._entry(name):
            preflight(
                entry.limits,
                samples=plan.samples,
                seconds=plan.seconds,
                distribution=plan.distribution,
                bound=entry.bound,
            )

    def maxima(self, name: str | None, own: Limit | None) -> list[Limit]:
        is_asked = self.item.config.getoption("hil_stop_on_max")
        entry = self._entry(name) if is_asked else None
        found = [*super().maxima(name, own), *filter(is_maximum, entry.limits if entry else ())]
        if is_asked and (self.measure_only or not found):
            self._warn_of_no_maximum(name, entry)
        return [] if self.measure_only else found

    def advanced(self, record: Record, count: int, seconds_left: float) -> None:
        long_runs.advance(self.item, record, count, seconds_left)

    def judged(self, judgement: Judgement) -> None:
        self.judgements.append(judgement)

    def failed(self, error: Exception) -> None:
        is_verdict = isinstance(error, InvalidMeasurement | BudgetExceeded)
        self.errors.append(
            cast(HilbenchError, error) if is_verdict else InvalidMeasurement(str(error) or repr(error))
        )

    def recorded(self, record: Record, raw_output: Mapping[str, bytes]) -> None:
        self.records.append(record)
        if INTERRUPTED not in record.measurement.faults:
            long_runs.conclude(self.item.config, record)
        for title, data in raw_output.items():
            if title.startswith(KERNEL_LOG):
                self.kernel_logs[title] = self.kernel_logs.get(title, "") + data.decode(errors="replace")
            elif title == KERNEL_TRACE:  # without Allure, the failure's report is the only place for it
                lines = data.decode(errors="replace").splitlines()
                self.kernel_logs[title] = "\n".join(lines[-_TRACE_LINES:] if self.uses_allure else lines)
        if self.uses_allure:
            attachments.attach_measurement(record, raw_output)

    def note_late_slips(self) -> None:
        """Those that show only once the test has made all of its measurements and checks."""
        self.warnings += measurement_slips(self.item, set(filter(None, self._names)))
        for record, check in self.inline_checks.items():
            warning = check.warning(entry_is_used=check.entry in self.entries_used.values())
            # A test that ended early may have been about to check against the entry too.
            if warning and record not in self.entries_used and self.outcome is None:
                self.warnings.append(warning)

    def doubt(self) -> InvalidMeasurement | None:
        """Why the test is invalid so far, if it is."""
        for error in self.errors:
            if not isinstance(error, BudgetExceeded):
                return error if isinstance(error, InvalidMeasurement) else InvalidMeasurement(str(error))
        looked_at = {identifier for judgement in self.judgements for identifier in judgement.records}
        unchecked = [record.name or record.workload for record in self.records if record.id not in looked_at]
        if unchecked and not self.measure_only:
            return InvalidMeasurement(
                f"no check looked at the measurement {', '.join(unchecked)}; hand each result to budget.check"
                " before the test ends, or use --hil-measure-only"
            )
        return None

    def objection(self) -> HilbenchError | None:
        """Why the test may not end as passed or skipped."""
        return self.doubt() or next(iter(self.errors), None)

    def verdict(self) -> Verdict | Literal["measure-only"] | None:
        """None for a test that was skipped, and for one that uses a board without measuring or losing it."""
        ending = self.ending()
        if isinstance(self.outcome, pytest.skip.Exception):
            return None
        if ending is None:
            if not self.records or self.outcome is not None:
                return None
            return "measure-only" if self.measure_only else "pass"
        if isinstance(ending, BudgetExceeded):
            return "fail"
        if isinstance(ending, AssertionError | pytest.fail.Exception) and self.records and not self.doubt():
            return "fail"
        meant_to_measure = (
            self.records or self.wants_check or isinstance(ending, InvalidMeasurement | InputError)
        )
        return "invalid" if meant_to_measure else None

    def ending(self) -> BaseException | None:
        """The error behind the verdict."""
        return self.objection() if isinstance(self.outcome, pytest.xfail.Exception) else self.outcome

    def _warn_of_no_maximum(self, name: str | None, entry: Entry | None) -> None:
        subject = qualified_name(self.item) + (f", {name}" if name else "")
        remedy = (
            "--hil-measure-only applies no limits"
            if self.measure_only
            else "limit latency.max or jitter.max in budgets.yaml, or pass stop_on to board.measure"
        )
        origin = entry.origin if entry else slips.origin_of(self.item)
        self.warnings.append(f"{origin}: --hil-stop-on-max has no limit to stop {subject} at; {remedy}")

    def _entry(self, name: str | None) -> Entry | None:
        if self.measure_only or self.board is None:
            return None
        self._names.add(name)
        try:
            return find_entry(self.item, self.board, name, self.warnings)
        except InputError as error:
            self.errors.append(error)
            raise
