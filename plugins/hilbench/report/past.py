"""What the history adds to a report. Without one, a report only lacks its trends."""

from pathlib import Path

from hilbench.budget.judgement import Difference
from hilbench.errors import InputError
from hilbench.history.differences import differences
from hilbench.history.regression.trend import Trend
from hilbench.history.run import Run
from hilbench.history.store import History
from hilbench.measurement.model import Model
from hilbench.measurement.record import Record
from hilbench.report.judged_test import JudgedTest

_RUNS = 60
_EARLIER_RUNS = 19
"""Allure shows twenty."""
_HEADLINE_METRICS = ("latency.mean", "latency.max", "throughput", "cpu")


class EarlierRun(Model):
    run: Run
    verdicts: dict[str, str]
    """By node id."""


class Past:
    def __init__(self, path: str | None) -> None:
        self._history: History | None = None
        self.absence = "this run was not saved to a history"
        """Why there may be no trend."""
        try:
            if path:
                self._history = History(Path(path), check=False)
                self.absence = "the history has no valid figure of this test"
        except InputError as error:
            self.absence = str(error)

    def close(self) -> None:
        if self._history:
            self._history.close()

    def trend(self, record: Record, metric: str) -> Trend | None:
        try:
            trend = self._history.trend(record.id, metric, last=_RUNS) if self._history else None
        except InputError as error:
            self.absence = str(error)
            return None
        return trend if trend and trend.points else None

    def trends(self, judged: JudgedTest, record: Record) -> list[Trend]:
        """Of each metric that has a limit, those that failed first."""
        findings = judged.findings_of(record)
        metrics = [drift.metric for one in judged.judgements_of(record) for drift in one.regressions]
        metrics += [finding.metric for finding in sorted(findings, key=lambda f: f.verdict != "fail")]
        found = (self.trend(record, metric) for metric in dict.fromkeys(metrics or _HEADLINE_METRICS))
        return [trend for trend in found if trend]

    def earlier_runs(self, identifier: str) -> list[EarlierRun]:
        """Those before this run that were on its branches and on its kind of board, oldest first."""
        if self._history is None:
            return []
        found: list[EarlierRun] = []
        try:
            runs = self._history.runs()
            own = next((run for run in runs if run.id == identifier), None)
            if own is None:
                return []
            is_virtual = any(row["virtual"] for row in self._history.tests(own))
            for run in reversed(runs[: runs.index(own)]):
                tests = self._history.tests(run) if run.branch in (own.branch, own.baseline_branch) else []
                if tests and any(row["virtual"] for row in tests) == is_virtual:
                    found.append(
                        EarlierRun(run=run, verdicts={row["nodeid"]: row["verdict"] for row in tests})
                    )
                if len(found) == _EARLIER_RUNS:
                    break
        except InputError as error:
            self.absence = str(error)
        return found[::-1]

    def differences(self, before: str, after: Record) -> list[Difference] | None:
        try:
            return differences(self._history.record(before), after) if self._history else None
        except InputError:
            return None
