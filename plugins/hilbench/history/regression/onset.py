"""Which commits may have brought a change, given the last run before it and the first run with it."""

import re
import shlex
from pathlib import Path

from hilbench.budget.judgement import Onset
from hilbench.history.provenance import commits_between
from hilbench.history.run import Run
from hilbench.text import count


def onset_of(good: Run, first_bad: Run, runs: int, project: Path) -> Onset:
    are_known = good.commit and first_bad.commit
    return Onset(
        started=first_bad.started,
        commit=first_bad.revision,
        link=first_bad.link,
        runs=runs,
        last_good_commit=good.revision,
        commits=commits_between(project, good.commit, first_bad.commit) if are_known else None,
    )


def suspects(onset: Onset) -> str:
    """Empty where the first bad run's commit is the only one, or is a label such as a build number."""
    good, bad = (name.removesuffix("+") for name in (onset.last_good_commit, onset.commit))
    is_dirty = bad != onset.commit
    if onset.commits is None:
        are_hashes = all(re.fullmatch("[0-9a-f]{7,64}", name) for name in (good, bad))
        unknown = f"commit {onset.commit} or an earlier one in {good}..{bad} (git here cannot count them)"
        return unknown if are_hashes else ""
    if onset.commits == 0:
        return f"uncommitted changes on {bad}" if is_dirty else f"no new commit ({good} was good before)"
    if is_dirty:
        return f"uncommitted changes or the {count(onset.commits, 'commit')} in {good}..{bad}"
    return f"one of the {onset.commits} commits in {good}..{bad}" if onset.commits > 1 else ""


def bisect_command(onset: Onset | None, metric: str, rerun: str) -> str:
    """`rerun` is the command that runs the test. Empty unless there are commits to blame."""
    if onset is None or not (suspects(onset) if onset.commits is None else onset.commits):
        return ""
    words = shlex.split(rerun)
    program = next((index for index, word in enumerate(words) if Path(word).name == "pytest"), None)
    if program is None:
        return ""
    ends = (name.removesuffix("+") for name in (onset.last_good_commit, onset.commit))
    hilbench = str(Path(words[0]).with_name("hilbench"))
    return shlex.join([hilbench, "bisect", *ends, "--metric", metric, "--", *words[program + 1 :]])
