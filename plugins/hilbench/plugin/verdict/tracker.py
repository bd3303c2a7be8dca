"""Everything that one test measured and checked, and what that leaves to answer for."""

import os
from contextlib import AbstractContextManager, nullcontext
from typing import Literal, cast

import allure
import pytest

from hilbench.budget.files import Entry
from hilbench.budget.inline import InlineCheck
from hilbench.budget.judgement import Judgement, Verdict
from hilbench.errors import BudgetExceeded, HilbenchError, InputError, InvalidMeasurement
from hilbench.experiment.listener import KERNEL_TRACE, Conditions, Listener, RawOutput
from hilbench.measurement.record import Fingerprint, Record
from hilbench.plugin import allure_internals
from hilbench.plugin.collection.budget_entries import measurement_slips
from hilbench.plugin.collection.selection import uses_our_fixture
from hilbench.plugin.verdict import long_runs
from hilbench.report.allure import attachments

_TRACE_LINES = 40


class VerdictTracker(Listener):
    def __init__(self, item: pytest.Item) -> None:
        self.item = item
        self.id = os.urandom(8).hex()
        self.measure_only = bool(item.config.getoption("hil_measure_only"))
        self.uses_allure = bool(allure_internals.results_folder(item.config))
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
        self.measurement_names: set[str | None] = set()
        self.conditions: dict[str, Conditions] = {}
        """By record, for those that a second pass could explain."""

    def step(self, title: str) -> AbstractContextManager[object]:
        return cast(AbstractContextManager[object], allure.step(title)) if self.uses_allure else nullcontext()

    def advanced(self, record: Record, count: int, seconds_left: float) -> None:
        long_runs.advance(self.item, record, count, seconds_left)

    def judged(self, judgement: Judgement) -> None:
        self.judgements.append(judgement)

    def failed(self, error: Exception) -> None:
        is_verdict = isinstance(error, InvalidMeasurement | BudgetExceeded)
        self.errors.append(
            cast(HilbenchError, error) if is_verdict else InvalidMeasurement(str(error) or repr(error))
        )

    def recorded(self, record: Record, output: RawOutput) -> None:
        self.records.append(record)
        for title, data in output.kernel_logs.items():
            self.kernel_logs[title] = self.kernel_logs.get(title, "") + data.decode(errors="replace")
        self.keep_trace(output)
        if self.uses_allure:
            attachments.attach_measurement(record, output.files())

    def keep_trace(self, output: RawOutput) -> None:
        if output.trace:  # without Allure, the failure's report is the only place for it
            lines = output.trace.text.decode(errors="replace").splitlines()
            self.kernel_logs[KERNEL_TRACE] = "\n".join(lines[-_TRACE_LINES:] if self.uses_allure else lines)
        if output.trace and self.uses_allure:
            attachments.attach_trace(KERNEL_TRACE, output.trace.text, output.trace.perfetto)

    def measured(self, record: Record, conditions: Conditions) -> None:
        self.conditions[record.id] = conditions

    def absorbed(self, record: Record) -> None:
        """One that the test has checked itself stays, with its verdict."""
        if not any(record.id in judgement.records for judgement in self.judgements):
            self.records = [each for each in self.records if each is not record]

    def dismissed(self, error: Exception, *, keep_record: bool) -> None:
        is_of_a_check = any(judgement.verdict == "invalid" for judgement in self.judgements)
        if error in self.errors and not is_of_a_check:
            self.errors = [each for each in self.errors if each is not error]
            if not keep_record and self.records and self.records[-1].measurement.faults:
                self.records.pop()

    def concluded(self, record: Record) -> None:
        long_runs.conclude(self.item.config, record)

    def note_late_slips(self) -> None:
        """Those that show only once the test has made all of its measurements and checks."""
        self.warnings += measurement_slips(self.item, set(filter(None, self.measurement_names)))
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

    def waived_failure(self) -> BudgetExceeded | None:
        """What the test would end with but for its waivers, if nothing else is wrong."""
        messages = [failure.message for j in self.judgements if j.is_waived for failure in j.failures]
        return BudgetExceeded("\n".join(messages)) if messages and self.objection() is None else None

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
        if isinstance(self.outcome, pytest.xfail.Exception):
            return self.objection() or self.waived_failure()
        return self.outcome
