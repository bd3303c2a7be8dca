"""What the history adds to a report. Without one, a report only lacks its trends."""

from pathlib import Path

from hilbench.budget.judgement import Difference
from hilbench.errors import InputError
from hilbench.history.differences import differences
from hilbench.history.regression.trend import Trend
from hilbench.history.store import History
from hilbench.measurement.record import Record
from hilbench.report.judged_test import JudgedTest

_RUNS = 60
_HEADLINE_METRICS = ("latency.mean", "latency.max", "throughput", "cpu")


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

    def differences(self, before: str, after: Record) -> list[Difference] | None:
        try:
            return differences(self._history.record(before), after) if self._history else None
        except InputError:
            return None
