"""Turns a test's ledger into its account, and hands that to Allure, JUnit and the summary."""

from typing import Any

import pytest

from hilbench.errors import BoardFault
from hilbench.lab.lab import Lab
from hilbench.plugin import rerun, selection, state
from hilbench.plugin.ledger import Ledger
from hilbench.report import allure_page, junit
from hilbench.report.account import Account, without_board


def publish(ledger: Ledger, report: pytest.TestReport) -> dict[str, Any]:
    """Called for each phase of a test. Returns what must reach the summary."""
    lab = ledger.item.config.stash.get(state.LAB, None)
    if report.failed:
        crashes = _crash_logs(lab, ledger.item) if lab and isinstance(ledger.outcome, BoardFault) else {}
        report.sections += [(title, text) for title, text in (ledger.kernel_logs | crashes).items() if text]
        if ledger.uses_allure:
            allure_page.attach_logs(crashes)
    if report.failed or hasattr(report, "wasxfail"):
        ledger.item.stash[state.EXCUSED] = report.skipped and ledger.item.stash.get(state.EXCUSED, True)
    # At each phase, since a worker may die before the account is sent.
    # A retry would make the missing baseline out of the very commit that was to be gated.
    is_final = any(j.verdict == "fail" or j.lacks_required_baseline for j in ledger.judgements)
    tags = {"no_retry": is_final or ledger.verdict() == "fail"}
    if report.when != "teardown":
        return tags
    ledger.note_late_slips()
    account = _account(ledger)
    consoles = {}
    if lab:
        consoles = lab.console_logs()
        lab.release()
    if ledger.uses_allure:
        allure_page.attach_consoles(consoles)
    if account is None:
        return tags
    report.user_properties += junit.properties(account)
    return {**tags, "account": account.model_dump_json()}


def _crash_logs(lab: Lab, item: pytest.Item) -> dict[str, str]:
    """It can wait minutes for a boot, and Ctrl-C meanwhile must not cost the test its report."""
    try:
        return {f"pstore of {name}": text for name, text in lab.crash_logs().items()}
    except KeyboardInterrupt:
        item.session.shouldstop = "interrupted"
        return {}


def _account(ledger: Ledger) -> Account | None:
    verdict, ending = ledger.verdict(), ledger.ending()
    if verdict is None:
        return None
    causes = [str(error) or type(error).__name__ for error in (ending, ledger.crash) if error is not None]
    return Account(
        test=without_board(selection.full_name(ledger.item), ledger.board_name),
        nodeid=ledger.item.nodeid,
        board=ledger.board_name,
        verdict=verdict,
        cause="\n".join(dict.fromkeys(causes)),
        virtual=ledger.board is not None and ledger.board.virtual,
        measure_only=ledger.measure_only,
        records=tuple(ledger.records),
        judgements=tuple(ledger.judgements),
        lab_fault=ledger.crash is None
        and any(isinstance(error, BoardFault) for error in (ending, *ledger.errors)),
        expected=verdict == "fail" and ledger.item.stash.get(state.EXCUSED, False),
        rerun=rerun.command(ledger.item),
        folder=str(ledger.item.path.parent),
        crashed=ledger.crash is not None,
        warnings=tuple(dict.fromkeys(ledger.warnings)),
    )
