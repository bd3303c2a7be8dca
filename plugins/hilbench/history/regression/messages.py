"""What the gate found for one metric, as a line of text."""

from hilbench.budget.judgement import Difference, Drift
from hilbench.history.regression.baseline import Rule
from hilbench.history.regression.onset import suspects
from hilbench.history.run import Run
from hilbench.history.subject import Subject
from hilbench.history.wording import percent, shown, when
from hilbench.text import count, printable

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


def too_noisy(drift: Drift, run: Run, system: str | None) -> str:
    against = _against(drift, run, system)
    return f"it is far worse, but its history is too noisy to tell a regression: {against}; {_begins(drift)}"


def describe(drift: Drift, subject: Subject, run: Run, system: str | None) -> str:
    """For a metric that was gated."""
    what, against = _metric(drift, subject), _against(drift, run, system)
    if drift.since is None:
        return printable(f"{what} is steady on {subject.board}: {against}; {_begins(drift)}")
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


def _against(drift: Drift, run: Run, system: str | None) -> str:
    assert drift.baseline is not None
    change = "" if drift.change is None else f" ({percent(drift.change)})"
    source = _source(run, system)
    return f"{shown(drift.value)} against {shown(drift.baseline)}{change} in {drift.runs} runs {source}"


def _begins(drift: Drift) -> str:
    assert drift.threshold is not None
    return f"a regression begins at {shown(drift.threshold)}"


def _metric(drift: Drift, subject: Subject) -> str:
    return f"{subject.measurement}: {drift.metric}" if subject.measurement else drift.metric


def _source(run: Run, system: str | None) -> str:
    branch = f"on {run.baseline_branch}" if run.baseline_branch else "without a branch"
    return f"{branch} under {system}" if system else branch


def _changed(differences: tuple[Difference, ...]) -> str:
    if not differences:
        return "the board's fingerprint is unchanged"
    more = len(differences) - _MOST_DIFFERENCES
    listed = "changed: " + ", ".join(map(str, differences[:_MOST_DIFFERENCES]))
    return f"{listed}, {more} more" if more > 0 else listed
