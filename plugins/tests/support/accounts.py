"""Accounts made of known figures, for tests of the reports that need no board."""

import uuid
from datetime import datetime, timedelta, timezone

from hilbench.budget.judge import judge
from hilbench.budget.limit import parse_limit
from hilbench.measurement.record import Fingerprint, Record
from hilbench.report.allure.finishing import finish
from hilbench.report.allure.pending_pages import LABEL, PendingPages
from hilbench.report.allure.results import AllureResult, results_in
from hilbench.report.judged_test import JudgedTest
from support.samples import measured, series_of

EPOCH = datetime(2026, 1, 1, tzinfo=timezone.utc)


def record(latency, name=None, day=0, settings=None, **board):
    return Record(
        id=uuid.uuid4().hex,
        name=name,
        started=EPOCH + timedelta(days=day),
        board=Fingerprint(**{"name": "dut", **board}),
        workload="Known",
        settings=settings or {},
        measurement=measured(series_of({latency: 1000})),
    )


def account(*records, test="test_it", limit="latency.max < 70 us", **fields):
    judgements = [
        judge(each.measurement, [parse_limit(limit, "t.py:1")]).model_copy(update={"records": (each.id,)})
        for each in records
    ]
    errors = [str(judgement.error()) for judgement in judgements if judgement.error()]
    known = {"board": "dut", "verdict": "fail" if errors else "pass", "cause": "\n".join(errors)}
    return JudgedTest(
        test=test, nodeid=f"t.py::{test}", records=records, judgements=judgements, **known | fields
    )


def leave_unfinished(folder, *accounts):
    """Allure results, as a run leaves them if it is killed."""
    backlog = PendingPages(folder, "run")
    for order, each in enumerate(accounts):
        backlog.add(each.nodeid, order, each.model_dump_json())
        label = {"name": LABEL, "value": backlog.ticket(each.nodeid)}
        fields = {"name": each.test, "status": "passed", "stop": order, "labels": [label]}
        AllureResult(folder / f"{uuid.uuid4()}-result.json", fields).save()
    return backlog


def pages(folder, *accounts):
    """Each test's finished result, and the problems."""
    problems = finish(leave_unfinished(folder, *accounts))
    return {result.fields["name"]: result.fields for result in results_in(folder)}, problems
