"""Holds a test's measurement against the history, for --hil-regressions."""

import os
from collections.abc import Sequence
from contextlib import nullcontext

import pytest

from hilbench.budget.judgement import Drift, Finding
from hilbench.budget.min_change import MinChanges
from hilbench.history.provenance import git_branches
from hilbench.history.regression.gate import Gate, parse_rule
from hilbench.history.regression.onset import bisect_command
from hilbench.history.renames import subject_of
from hilbench.history.store import History
from hilbench.history.subject import Subject
from hilbench.history.wording import FIND_IT
from hilbench.measurement.record import Record
from hilbench.measurement.spelling import nearest, suggest
from hilbench.plugin.collection import selection
from hilbench.plugin.collection.sources import source_of
from hilbench.plugin.project import current_run, history_path, project_folder
from hilbench.plugin.verdict import rerun


def drifts(
    item: pytest.Item,
    record: Record,
    siblings: Sequence[Record],
    findings: Sequence[Finding],
    changes: MinChanges,
) -> tuple[Drift, ...]:
    """`siblings` are all of the test's records."""
    config, option = item.config, item.config.option
    if not option.hil_regressions:
        return ()
    path, rule = history_path(config), parse_rule(option.hil_min_change, option.hil_min_runs)
    with History(path, check=False) if path.exists() else nullcontext() as history:
        run, is_turn = current_run(config), selection.REPEAT_PARAMETER in selection.parameters(item)
        gate = Gate(
            history,
            run,
            rule,
            option.hil_baseline_system,
            project=project_folder(config),
            required=option.hil_require_baseline,
            branch_slip=_branch_slip(config, history),
            also=Subject.of(item.nodeid, record, siblings) if is_turn else None,
        )
        subject = subject_of(history.database if history else None, run, source_of(item), record, siblings)
        return tuple(_with_advice(drift, item) for drift in gate.drifts(subject, record, findings, changes))


def _with_advice(drift: Drift, item: pytest.Item) -> Drift:
    command = drift.since and bisect_command(drift.since, drift.metric, rerun.command(item))
    return drift.model_copy(update={"message": f"{drift.message}{FIND_IT} {command}"}) if command else drift


def _branch_slip(config: pytest.Config, history: History | None) -> str:
    """Only a name that someone typed can be mistyped."""
    run, saved = current_run(config), history.branches() if history else []
    is_typed = config.option.hil_baseline_branch or os.environ.get("HILBENCH_BASELINE_BRANCH")
    if not is_typed or run.baseline_branch in (run.branch, *saved):
        return ""
    known = list(dict.fromkeys(filter(None, (*saved, run.branch, *git_branches(project_folder(config))))))
    # A shallow clone lacks most branches, so with an empty history only a near miss tells.
    if run.baseline_branch in known or not (saved or nearest(run.baseline_branch, known)):
        return ""
    return (
        f"the baseline branch {run.baseline_branch!r} is unknown to the history and to git;"
        f" {suggest(run.baseline_branch, known)}"
    )
