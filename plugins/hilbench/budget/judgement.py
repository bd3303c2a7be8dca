"""The outcome of holding one measurement against its limits."""

from datetime import datetime
from typing import Literal

from hilbench.budget.explanation import Explanation
from hilbench.errors import BudgetExceeded, InvalidMeasurement, Regression
from hilbench.measurement.model import Model
from hilbench.measurement.quantity import Quantity

Verdict = Literal["pass", "fail", "invalid"]
WAIVED = "waived"
"""What outputs show in place of *fail*, where a waiver covers the failure."""
_BLUNT = 1.5


class Finding(Model):
    """How one limit fared."""

    verdict: Verdict
    limit: str
    """The whole limit, tidied: `latency.max < 70 us`."""
    metric: str
    condition: str
    """Its right-hand part: `< 70 us`."""
    origin: str
    """Where it was written: `budgets.yaml:7`."""
    value: Quantity | None = None
    shown: str = ""
    """The value for a table cell, with its 95 % bound or its range where it has one."""
    headroom: float | None = None
    """The room left, as a fraction of the limit. Negative when the limit is broken."""
    latency_mark: Quantity | None = None
    """Where the limit lies on a histogram's latency axis."""
    baseline: str | None = None
    """For a relative limit, the name of the other measurement."""
    relative: bool = False
    """The limit is a multiple of a figure, of this measurement or another."""
    message: str
    """One line: the metric, its value, the limit, the margin or the cause, and the origin."""
    waived: bool = False

    @property
    def label(self) -> str:
        return WAIVED if self.waived else self.verdict


class Difference(Model):
    """One fact about two measurements that is not the same in both."""

    name: str
    before: str
    after: str

    def __str__(self) -> str:
        return f"{self.name}: {self.before or 'none'} -> {self.after or 'none'}"


class Onset(Model):
    """The first of the runs that are worse."""

    started: datetime
    commit: str = ""
    link: str = ""
    runs: int = 1
    """How many in a row, this one included."""
    last_good_commit: str = ""
    commits: int | None = None
    """How many lie after the last good one, up to and including `commit`. None if git cannot tell."""


class Drift(Model):
    """How one metric fared against its history."""

    status: Literal["steady", "regression", "too-short", "too-noisy", "unknown-branch"]
    metric: str
    value: Quantity
    runs: int
    """How many earlier runs the baseline holds."""
    baseline: Quantity | None = None
    change: float | None = None
    """As a signed fraction of the baseline. None where that is zero or unknown."""
    threshold: Quantity | None = None
    """Where a regression would begin, given the noise."""
    since: Onset | None = None
    changed: tuple[Difference, ...] = ()
    """Since the last good run; or the settings that began a new history."""
    message: str
    """One line that stands alone. For a regression: what, on which board, since when, and what changed."""
    required: bool = False
    """The test is invalid unless the metric is gated."""
    waived: bool = False

    @property
    def is_gated(self) -> bool:
        return self.status in ("steady", "regression")

    @property
    def is_blunt(self) -> bool:
        """It is steady, but its baseline is so short or noisy that this says little."""
        if self.status != "steady" or not self.baseline or not self.threshold or not self.baseline.value:
            return False
        return not 1 / _BLUNT < self.threshold.value / self.baseline.value < _BLUNT


class Judgement(Model):
    findings: tuple[Finding, ...] = ()
    drifts: tuple[Drift, ...] = ()
    """Empty unless the run is gated on its history."""
    faults: tuple[str, ...] = ()
    """Why nothing could be judged: failed validity checks, or no limit at all."""
    entry: str | None = None
    """The budget file's entry that applied, as file, line and `where`."""
    fallback: bool = False
    """That entry is a general one, not tuned to this board."""
    records: tuple[str, ...] = ()
    """Ids of the records judged: the subject, then any baselines."""
    require: tuple[str, ...] = ()
    """The checks that the entry requires."""
    explanation: Explanation | None = None
    """Of a broken latency limit."""

    @property
    def regressions(self) -> list[Drift]:
        return [drift for drift in self.drifts if drift.status == "regression"]

    @property
    def ungated(self) -> list[Drift]:
        return [drift for drift in self.drifts if not drift.is_gated]

    @property
    def lacks_required_baseline(self) -> bool:
        return any(drift.required for drift in self.ungated)

    @property
    def failures(self) -> list[Finding | Drift]:
        return [*(finding for finding in self.findings if finding.verdict == "fail"), *self.regressions]

    @property
    def is_waived(self) -> bool:
        """It failed, and waivers cover all that is wrong."""
        return self.verdict == "fail" and all(failure.waived for failure in self.failures)

    @property
    def verdict(self) -> Verdict:
        verdicts = {finding.verdict for finding in self.findings}
        if self.faults or not verdicts:
            return "invalid"
        if not all(failure.waived for failure in self.failures):
            return "fail"
        if "invalid" in verdicts or self.lacks_required_baseline:
            return "invalid"
        return "fail" if self.failures else "pass"

    def error(self) -> BudgetExceeded | InvalidMeasurement | None:
        """What to raise: one line for each thing that is wrong, broken limits first."""
        if self.verdict == "pass" or self.is_waived:
            return None
        broken, unanswered = (
            [finding.message for finding in self.findings if finding.verdict == kind]
            for kind in ("fail", "invalid")
        )
        broken += self.explanation.lines if self.explanation else ()
        unanswered += [drift.message for drift in self.ungated if drift.required]
        message = "\n".join([*self.faults, *broken, *(d.message for d in self.regressions), *unanswered])
        if self.verdict == "invalid":
            return InvalidMeasurement(message)
        is_over = any(finding.label == "fail" for finding in self.findings)
        return BudgetExceeded(message) if is_over else Regression(message)
