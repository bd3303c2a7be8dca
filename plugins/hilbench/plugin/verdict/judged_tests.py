"""Puts what a test's tracker knows on the test's reports, which take it to the outputs."""

from typing import Any

import pytest

from hilbench.errors import BoardFault
from hilbench.lab.lab import Lab
from hilbench.plugin import state
from hilbench.plugin.collection import selection
from hilbench.plugin.verdict import rerun
from hilbench.plugin.verdict.crashes import crash_of
from hilbench.plugin.verdict.tracker import VerdictTracker
from hilbench.report.allure import attachments
from hilbench.report.judged_test import JudgedTest, without_board


def publish(tracker: VerdictTracker, report: pytest.TestReport) -> dict[str, Any]:
    """Called for each phase of a test. Returns what must reach the outputs."""
    lab = tracker.item.config.stash.get(state.LAB, None)
    if report.failed:
        crashes = _crash_logs(lab, tracker.item) if lab and isinstance(tracker.outcome, BoardFault) else {}
        report.sections += [(title, text) for title, text in (tracker.kernel_logs | crashes).items() if text]
        if tracker.uses_allure:
            attachments.attach_logs(crashes)
    if report.failed or hasattr(report, "wasxfail"):
        tracker.item.stash[state.EXCUSED] = report.skipped and tracker.item.stash.get(state.EXCUSED, True)
    # At each phase, since a worker may die before the verdict is sent.
    # A retry would make the missing baseline out of the very commit that was to be gated.
    is_final = any(
        (j.verdict == "fail" and not j.is_waived) or j.lacks_required_baseline for j in tracker.judgements
    )
    # Trying an undecided comparison again until it passes would void its interval.
    compared = {record.id for record in tracker.records if record.base is not None}
    is_final |= any(
        finding.verdict == "invalid"
        for judgement in tracker.judgements
        for finding in judgement.findings
        if compared & set(judgement.records[:1])
    )
    tags = {"no_retry": is_final or tracker.verdict() == "fail"}
    if report.when != "teardown":
        return tags
    tracker.note_late_slips()
    judged = _judged_test(tracker)
    consoles = {}
    if lab:
        consoles = lab.console_logs()
        lab.release()
    if tracker.uses_allure:
        attachments.attach_consoles(consoles)
    if judged is None:
        return tags
    return {**tags, "tracker": tracker.id, "account": judged.model_dump_json()}


def _crash_logs(lab: Lab, item: pytest.Item) -> dict[str, str]:
    """It can wait minutes for a boot, and Ctrl-C meanwhile must not cost the test its report."""
    try:
        return {f"pstore of {name}": text for name, text in lab.crash_logs().items()}
    except KeyboardInterrupt:
        item.session.shouldstop = "interrupted"
        return {}


def _judged_test(tracker: VerdictTracker) -> JudgedTest | None:
    verdict, ending, crash = tracker.verdict(), tracker.ending(), crash_of(tracker)
    if verdict is None:
        return None
    causes = [str(error) or type(error).__name__ for error in (ending, crash) if error is not None]
    is_excused = verdict == "fail" and tracker.item.stash.get(state.EXCUSED, False)
    is_waived = isinstance(tracker.outcome, pytest.xfail.Exception) and tracker.waived_failure() is not None
    return JudgedTest(
        test=without_board(selection.full_name(tracker.item), tracker.board_name),
        nodeid=tracker.item.nodeid,
        board=tracker.board_name,
        verdict=verdict,
        cause="\n".join(dict.fromkeys(causes)),
        virtual=tracker.board is not None and tracker.board.virtual,
        measure_only=tracker.measure_only,
        records=tuple(tracker.records),
        judgements=tuple(tracker.judgements),
        lab_fault=crash is None and any(isinstance(error, BoardFault) for error in (ending, *tracker.errors)),
        expected=is_excused,
        waived=is_excused and is_waived,
        rerun=rerun.command(tracker.item),
        folder=str(tracker.item.path.parent),
        crashed=crash is not None,
        warnings=tuple(dict.fromkeys(tracker.warnings)),
    )
