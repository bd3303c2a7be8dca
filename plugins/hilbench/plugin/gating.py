"""Holds a test's measurement against the history, for --hil-regressions."""

from collections.abc import Sequence
from contextlib import nullcontext

import pytest

from hilbench.budget.judgement import Drift, Finding
from hilbench.budget.min_change import MinChanges
from hilbench.history.gate import Gate, parse_rule
from hilbench.history.store import History
from hilbench.history.subject import Subject
from hilbench.measurement.record import Record
from hilbench.plugin.history import current_run, history_path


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
        gate = Gate(history, current_run(config), rule, option.hil_baseline_system)
        return gate.drifts(Subject.of(item.nodeid, record, siblings), record, findings, changes)
