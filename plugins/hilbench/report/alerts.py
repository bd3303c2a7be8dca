"""For a test that failed: what got worse, since when, and what changed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from hilbench.budget.judgement import Difference, Drift, Finding, Onset
from hilbench.history.regression.onset import bisect_command, onset_of, suspects
from hilbench.history.run import abbreviate
from hilbench.history.wording import when
from hilbench.measurement.record import Record
from hilbench.report.judged_test import JudgedTest, titled
from hilbench.report.past import Past
from hilbench.report.rows import number, rounded

_MOST_DIFFERENCES = 6
_UNKNOWN = "not known: there is no earlier pass to compare with"


@dataclass(frozen=True)
class Alert:
    what: str
    since: str = ""
    changed: str = ""
    link: str = ""
    """The CI job of the first bad run."""
    bisect: str = ""
    """The command that finds the commit."""

    def __str__(self) -> str:
        return "\n".join([self.what, *(f"{name}: {text}" for name, text in self.answers)])

    @property
    def answers(self) -> list[tuple[str, str]]:
        known = (("Since", self.since), ("Changed", self.changed), ("Find the commit", self.bisect))
        return [(name, text) for name, text in known if text]


def alerts(judged: JudgedTest, past: Past) -> list[Alert]:
    """Empty for a test that is green."""
    found, told = [], set()
    for record in judged.records:
        broken = [finding for finding in judged.findings_of(record) if finding.verdict == "fail"]
        drifts = [drift for judgement in judged.judgements_of(record) for drift in judgement.regressions]
        found += [_over_budget(record, finding, past, judged) for finding in broken]
        found += [
            _regression(record, d, judged.rerun) for d in drifts if d.metric not in {f.metric for f in broken}
        ]
        told |= {each.message for each in broken} | {each.message for each in drifts}
    rest = [Alert(line) for line in judged.cause.splitlines() if line.strip() and line not in told]
    return [] if judged.category is None else rest + found if judged.verdict == "invalid" else found + rest


def is_web_address(text: str) -> bool:
    return bool(re.fullmatch(r"https?://[!-~]+", text))


def _regression(record: Record, drift: Drift, rerun: str) -> Alert:
    what = f"{drift.metric} is {rounded(drift.value)}"
    if drift.baseline is not None:
        change = "" if drift.change is None else f"{number(abs(drift.change) * 100)} % worse: "
        what = f"{drift.metric} is {change}{rounded(drift.baseline)} → {rounded(drift.value)}"
    alert = _alert(titled(record, what), drift.since, drift.changed)
    return replace(alert, bisect=bisect_command(drift.since, drift.metric, rerun))


def _over_budget(record: Record, finding: Finding, past: Past, judged: JudgedTest) -> Alert:
    what, trend = titled(record, finding.message), past.trend(record, finding.metric)
    valid = [point for point in trend.points if point.verdict != "invalid"] if trend else []
    valid = [point for point in valid if valid[-1].run.dirty or not point.run.dirty]
    bad = list(takewhile(lambda point: point.verdict == "fail", reversed(valid)))
    if not bad or trend is None or len(bad) == len(valid):
        return Alert(what, _UNKNOWN)
    good = valid[-len(bad) - 1]
    onset = onset_of(good.run, bad[-1].run, len(bad), Path(judged.folder))
    was = f"{number(good.value)} {trend.unit}".strip()
    alert = _alert(f"{what}; it was {was}", onset, past.differences(good.record, record))
    return replace(alert, bisect=bisect_command(onset, finding.metric, judged.rerun))


def _alert(what: str, onset: Onset | None, differences: Sequence[Difference] | None) -> Alert:
    if onset is None:
        return Alert(what, _UNKNOWN)
    good, bad = abbreviate(onset.last_good_commit), abbreviate(onset.commit)
    since = ", ".join(filter(None, (suspects(onset) or (bad and f"commit {bad}"), when(onset.started))))
    since += " (this run)" if onset.runs == 1 else f" ({onset.runs} runs in a row)"
    changed = [f"commit {good} → {bad}"] if good and bad and good != bad else []
    changed += _described(differences or ())
    if len(changed) > _MOST_DIFFERENCES:
        changed[_MOST_DIFFERENCES:] = [f"and {len(changed) - _MOST_DIFFERENCES} more (see hilbench compare)"]
    if differences is not None and not differences:
        changed.append("nothing in the board's fingerprint or the settings")
    return Alert(what, since, "; ".join(changed), onset.link if is_web_address(onset.link) else "")


def _described(differences: Sequence[Difference]) -> list[str]:
    """A tuned governor is in the fingerprint twice; once is enough here."""
    governors = {(d.before, d.after) for d in differences if d.name.startswith("governor")}
    return [
        f"{d.name} {d.before or 'none'} → {d.after or 'none'}"
        for d in differences
        if not (d.name.endswith("scaling_governor") and (d.before, d.after) in governors)
    ]
