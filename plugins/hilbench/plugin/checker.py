"""The object behind the `budget` fixture."""

import os
import sys
from collections.abc import Mapping, Sequence

from hilbench.board.result import Result
from hilbench.budget.files import Entry
from hilbench.budget.inline import InlineCheck
from hilbench.budget.judge import judge
from hilbench.budget.judgement import Drift, Finding, Judgement
from hilbench.budget.limit import Limit, parse_limit
from hilbench.budget.min_change import MinChanges, parse_min_changes
from hilbench.errors import HilbenchError, InputError
from hilbench.measurement.record import Record
from hilbench.plugin import gating
from hilbench.plugin.entries import explain_absence, find_entry
from hilbench.plugin.ledger import Ledger


class Budget:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        ledger.wants_check = True

    def check(
        self,
        result: Result,
        *limits: str,
        bound: bool = False,
        min_change: str | Mapping[str, str] | None = None,
    ) -> None:
        """Raises BudgetExceeded if a limit is broken, and InvalidMeasurement if one cannot be answered.

        Without limits, they come from the nearest budgets.yaml. With `bound`, shares and percentiles
        must hold at their 95 % confidence bound, not just as observed. `min_change` is for --hil-regressions:
        "25 %" or "off", for every metric or by metric.
        """
        __tracebackhide__ = True
        caller = sys._getframe(1)  # inspect.stack would scan every loaded module
        origin = f"{os.path.relpath(caller.f_code.co_filename)}:{caller.f_lineno}"
        try:
            record = self._own_record(result)
            if self._ledger.measure_only:
                return
            with self._ledger.step(f"Check {record.name or record.measurement.tool} against its budget"):
                judgement = self._judge(record, limits, origin, bound, min_change)
                self._ledger.judgements.append(judgement)
                if error := judgement.error():
                    raise error
        except HilbenchError as error:
            self._ledger.errors.append(error)
            raise

    def _own_record(self, result: object) -> Record:
        if not isinstance(result, Result):
            raise InputError(f"budget.check takes the result of board.measure first, not {result!r}")
        if not any(record is result.record for record in self._ledger.records):
            raise InputError(f"{result!r} was not measured in this test; measure and check in the same one")
        return result.record

    def _judge(
        self, record: Record, texts: Sequence[str], origin: str, bound: bool, min_change: object
    ) -> Judgement:
        for text in texts:
            if not isinstance(text, str):
                raise InputError(f"{origin}: each limit is one argument of text, not {text!r}")
        limits = [parse_limit(text, origin) for text in texts]
        source: dict[str, object] = {}
        changes: dict[str, float | None] = {}
        measurement = record.measurement
        entry = find_entry(self._ledger.item, record.board, record.name, self._ledger.warnings)
        if limits:
            self._note_inline(record, entry, limits, bound)
            if entry is not None:
                # A check that this workload lacks may be meant for another of the test's measurements.
                blind = [each.name for each in measurement.unobserved if each.name in entry.require]
                measurement = measurement.with_checks(*measurement.unmet(blind, entry.origin))
        else:
            if entry is None:
                absence = explain_absence(self._ledger.item, record.board, record.name)
                return Judgement(faults=(absence,), records=(record.id,))
            limits, bound = list(entry.limits), bound or entry.bound
            source = {"entry": entry.description, "fallback": entry.fallback, "require": entry.require}
            changes.update(entry.min_change)
            measurement = entry.with_requirements(measurement)
            self._ledger.entries_used[record.id] = entry
        if min_change is not None:
            changes.update(parse_min_changes(min_change, (limit.metric.name for limit in limits)))
        others = {other.name: other for other in self._ledger.records if other.name and other is not record}
        baselines = {name: other.measurement for name, other in others.items()}
        judgement = judge(measurement, limits, baselines=baselines, bound=bound)
        used = dict.fromkeys(others[f.baseline].id for f in judgement.findings if f.baseline in others)
        drifts = self._drifts(record, judgement.findings, changes)
        return judgement.model_copy(update={**source, "drifts": drifts, "records": (record.id, *used)})

    def _note_inline(self, record: Record, entry: Entry | None, limits: Sequence[Limit], bound: bool) -> None:
        checks = self._ledger.inline_checks
        if earlier := checks.get(record.id):
            limits, bound = [*earlier.limits, *limits], earlier.bound or bound
        if entry is not None:
            checks[record.id] = InlineCheck(record.measurement, entry, limits, bound)

    def _drifts(self, record: Record, findings: Sequence[Finding], changes: MinChanges) -> tuple[Drift, ...]:
        return gating.drifts(self._ledger.item, record, self._ledger.records, findings, changes)
