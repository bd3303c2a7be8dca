"""Made-up runs in a real history file, judged and saved as the plugin does it."""

import json
import secrets
from datetime import datetime, timedelta, timezone

from hilbench.budget.judge import judge
from hilbench.budget.limit import parse_limit
from hilbench.history.baseline import Rule
from hilbench.history.gate import Gate
from hilbench.history.renames import subject_of
from hilbench.history.run import Run
from hilbench.history.store import History
from hilbench.history.subject import Subject
from hilbench.measurement.measurement import Check, Measurement
from hilbench.measurement.quantity import parse_quantity
from hilbench.measurement.record import Fingerprint, Record
from hilbench.report.account import Account

START = datetime(2025, 3, 1, tzinfo=timezone.utc)
LIMIT = "latency.max < 10 ms"


def record_of(figures, started=START, valid=True, settings=None, measurement=None, **board):
    """`figures` is latency.max in microseconds, a dict of metrics, or a measurement."""
    if not isinstance(figures, Measurement):
        figures = figures if isinstance(figures, dict) else {"latency.max": f"{figures} us"}
        figures = Measurement(tool="made-up", values={n: parse_quantity(v) for n, v in figures.items()})
    return Record(
        id=secrets.token_hex(16),
        name=measurement,
        started=started,
        board=Fingerprint(**{"name": "rk", "kernel": "6.6.1", **board}),
        workload="MadeUp",
        settings=settings or {"duration": "10 s"},
        measurement=figures.with_checks(Check(name="completed", passed=valid, detail="cut short")),
    )


def nodeid_of(record, test="test_jitter"):
    return f"tests/test_rt.py::{test}[{'-'.join(filter(None, (record.board.os, record.board.name)))}]"


def judged(record, limits=(LIMIT,)):
    judgement = judge(record.measurement, [parse_limit(text, "budgets.yaml:3") for text in limits])
    return judgement.model_copy(update={"records": (record.id,)})


def account_of(record, judgement=None, test="test_jitter"):
    judgement = judgement or judged(record)
    account = Account(
        test=test,
        nodeid=nodeid_of(record, test),
        board=record.board.name,
        verdict=judgement.verdict,
        virtual=record.board.virtual,
        records=(record,),
        judgements=(judgement,),
    )
    return account.model_dump_json()


class Past:
    """Each run comes an hour after the last, with the commit c1, c2 and so on."""

    def __init__(self, path):
        self.path = path
        self.runs = []
        self.records = []

    def run(self, figures, limits=(LIMIT,), branch="main", gated=True, test="test_jitter", **more):
        """Returns the judgement."""
        number = len(self.runs) + 1
        commit, system = more.pop("commit", f"c{number}"), more.pop("baseline_system", None)
        changes, source = more.pop("changes", {}), more.pop("source", None)
        required, context = more.pop("required", False), {"length": "smoke", **more.pop("context", {})}
        run = Run(
            started=START + timedelta(hours=number),
            commit=commit,
            dirty=more.pop("dirty", False),
            branch=branch,
            baseline_branch="main",
            link=f"https://ci.example/{number}",
            complete=True,
        )
        record = record_of(figures, run.started, **more)
        judgement = judged(record, limits)
        with History(self.path, write=True, check=False) as history:
            history.database.rows("PRAGMA synchronous = OFF")
            if gated:
                subject = Subject.of(nodeid_of(record, test), record)
                if source:
                    subject = subject_of(history.database, run, source, record, ())
                gate = Gate(history, run, Rule(), system, required=required)
                drifts = gate.drifts(subject, record, judgement.findings, changes)
                judgement = judgement.model_copy(update={"drifts": drifts})
            account = json.loads(account_of(record, judgement, test)) | {"context": context}
            account["source"] = source and source.model_dump()
            history.save(run, json.dumps(account))
        self.runs.append(run)
        self.records.append(record)
        return judgement

    def status(self, figures, **more):
        (drift,) = self.run(figures, **more).drifts
        return drift.status

    def steady(self, level=100, runs=8, **more):
        for number in range(runs):
            self.run(level * (1 + (number % 3 - 1) / 64), gated=False, **more)
        return self
