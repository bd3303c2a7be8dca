"""Drifts, figures and times as text."""

import re
from datetime import datetime, timezone

from hilbench.budget.judgement import Difference, Drift
from hilbench.budget.wording import number
from hilbench.history.regression.baseline import Rule
from hilbench.history.regression.onset import suspects
from hilbench.history.run import Run
from hilbench.history.subject import Subject
from hilbench.measurement.quantity import Quantity, exactly
from hilbench.text import count

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_MOST_DIFFERENCES = 6


def not_gated(drift: Drift, subject: Subject, reason: str) -> str:
    demand = "; --hil-require-baseline does not allow that" if drift.required else ""
    return printable(f"{_metric(drift, subject)} on {subject.board} is not gated: {reason}{demand}")


def too_short(drift: Drift, run: Run, rule: Rule, system: str | None, dirty: int) -> str:
    """`dirty` counts the runs that were left out for their uncommitted changes."""
    reason = (
        f"too little history ({drift.runs} of {rule.least_runs} valid runs {_source(run, system)},"
        " with this board and these settings)"
    )
    if dirty:
        reason += f"; {count(dirty, 'run')} with uncommitted changes cannot be a baseline"
    if drift.changed:
        reason += f"; earlier runs do not count, {_changed(drift.changed)}"
    return reason


def describe(drift: Drift, subject: Subject, run: Run, system: str | None) -> str:
    """For a metric that was gated."""
    assert drift.baseline is not None
    assert drift.threshold is not None
    what, source = _metric(drift, subject), _source(run, system)
    change = "" if drift.change is None else f" ({percent(drift.change)})"
    against = f"{shown(drift.value)} against {shown(drift.baseline)}{change} in {drift.runs} runs {source}"
    if drift.since is None:
        limit = f"a regression begins at {shown(drift.threshold)}"
        return printable(f"{what} is steady on {subject.board}: {against}; {limit}")
    since = drift.since
    onset = "this run" if since.runs == 1 else f"{when(since.started)}, {since.runs} runs in a row"
    commits = f", first bad commit {since.commit}" if since.commit else ""
    if several := suspects(since):
        commits = f", with {several}"
    commits += f" ({since.link})" if since.link and since.runs > 1 else ""
    commits += (
        f", last good commit {since.last_good_commit}" if since.last_good_commit and not several else ""
    )
    cause = _changed(drift.changed)
    return printable(f"{what} regressed on {subject.board}: {against}; since {onset}{commits}; {cause}")


def _metric(drift: Drift, subject: Subject) -> str:
    return f"{subject.measurement}: {drift.metric}" if subject.measurement else drift.metric


def _source(run: Run, system: str | None) -> str:
    branch = f"on {run.baseline_branch}" if run.baseline_branch else "without a branch"
    return f"{branch} under {system}" if system else branch


def _changed(differences: tuple[Difference, ...]) -> str:
    if not differences:
        return "the board's fingerprint is unchanged"
    more = len(differences) - _MOST_DIFFERENCES
    return "changed: " + ", ".join(map(str, differences[:_MOST_DIFFERENCES])) + f", {more} more" * (more > 0)


def ungated_headline(metrics: int) -> str:
    return f"{count(metrics, 'metric')} not gated"


def shown(quantity: Quantity) -> str:
    return f"{number(exactly(quantity.value))} {quantity.unit}".strip()


def percent(change: float) -> str:
    return f"{change * 100:+.1f} %" if abs(change) < 1 else f"{change * 100:+,.0f} %"


def when(moment: datetime) -> str:
    return f"{moment.astimezone(timezone.utc):%Y-%m-%d %H:%M} UTC"


def printable(text: str) -> str:
    """One line that cannot steer a terminal."""
    return _CONTROL.sub("?", text)
