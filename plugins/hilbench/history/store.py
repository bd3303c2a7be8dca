"""A history: every judged test and its records, by run."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import astuple
from datetime import datetime, timezone
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ConfigDict
from typing_extensions import Self

from hilbench.budget.judge import faults_of
from hilbench.budget.judgement import WAIVED, Judgement
from hilbench.history.continuation import continued
from hilbench.history.database import Database, HistoryError, insert, pack, stamp
from hilbench.history.figures import figures
from hilbench.history.regression.trend import Trend, change_points, points
from hilbench.history.renames import Source, subject_of
from hilbench.history.run import Run
from hilbench.history.subject import KEY, Subject
from hilbench.measurement.model import Model
from hilbench.measurement.quantity import STORED, Quantity
from hilbench.measurement.record import Record
from hilbench.measurement.scaling import suited


class _IndexedTest(Model):
    """The part of a JudgedTest that is indexed. The rest is kept as it comes."""

    model_config = ConfigDict(extra="ignore")

    nodeid: str
    board: str | None = None
    verdict: str
    virtual: bool = False
    records: tuple[Record, ...] = ()
    judgements: tuple[Judgement, ...] = ()
    context: dict[str, str] = {}
    """Added on its way here: the length and parameters that `where` in a budget can name."""
    source: Source | None = None
    """Added likewise."""
    lab_fault: bool = False
    crashed: bool = False
    waived: bool = False

    @property
    def is_trusted(self) -> bool:
        """A test that is invalid only for want of a baseline must feed that baseline."""
        if self.verdict != "invalid":
            return True
        return (
            any(judgement.lacks_required_baseline for judgement in self.judgements)
            and all(each.model_copy(update={"drifts": ()}).verdict != "invalid" for each in self.judgements)
            and not any(faults_of(record.measurement) for record in self.records)
            and not (self.lab_fault or self.crashed)
        )


class History:
    """Raises HistoryError for a file that is missing, newer, damaged or foreign."""

    def __init__(self, path: Path, *, write: bool = False, check: bool = True) -> None:
        """`write` creates or upgrades the file. Leave `check` out only for one that was just checked."""
        self.database = Database(path, create=write, check=check, upgrade=write)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    def save(self, run: Run, *tests: str) -> None:
        """Adds tests, each as the JSON of its JudgedTest: all of them or none."""
        parsed = [_IndexedTest.model_validate_json(text) for text in tests]
        results = {r.id: figures(r, judged.judgements) for judged in parsed for r in judged.records}
        subjects = {r.id: self._subject(run, judged, r) for judged in parsed for r in judged.records}
        with self.database.transaction() as connection:
            run_id, _ = insert(connection, "runs", run.row(), "uid")
            connection.execute("UPDATE runs SET complete = ? WHERE id = ?", (run.complete, run_id))
            for judged, text in zip(parsed, tests, strict=True):
                test_id, _ = insert(connection, "tests", {"run": run_id, **_test_row(judged, text)}, "uid")
                for record in judged.records:
                    row = {
                        "uid": record.id,
                        "test": test_id,
                        "subject": insert(connection, "subjects", subjects[record.id].row(), *KEY)[0],
                        "started": stamp(record.started),
                        "valid": judged.is_trusted and not faults_of(record.measurement),
                        "body": pack(record.model_dump_json(exclude_defaults=True)),
                    }
                    record_id, _ = insert(connection, "records", row, "uid")
                    connection.executemany(
                        "INSERT OR IGNORE INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL)",
                        [(record_id, *astuple(figure)) for figure in results[record.id]],
                    )

    def _subject(self, run: Run, judged: _IndexedTest, record: Record) -> Subject:
        if judged.source is None:
            return continued(self.database, run.id, Subject.of(judged.nodeid, record, judged.records), record)
        return subject_of(self.database, run, judged.source, record, judged.records)

    def branches(self) -> list[str]:
        return [row[0] for row in self.database.rows("SELECT DISTINCT branch FROM runs WHERE branch != ''")]

    def runs(self, last: int | None = None, branches: Sequence[str] = ()) -> list[Run]:
        """Oldest first."""
        where = f"WHERE branch IN ({', '.join('?' * len(branches))})" if branches else ""
        query = f"SELECT * FROM runs {where} ORDER BY started DESC LIMIT ?"
        rows = self.database.rows(query, *branches, -1 if last is None else last)
        return [Run.from_row(row) for row in reversed(rows)]

    def accounts(self, run: Run) -> list[dict[str, Any]]:
        """For `JudgedTest.model_validate`. Of a test that was tried again, the last."""
        documents = []
        for row in self.tests(run):
            judged = self.database.document(row["account"])
            documents.append(judged | {"records": [self.record(uid) for uid in judged["records"]]})
        return documents

    def tests(self, run: Run) -> list[Any]:
        query = "SELECT tests.* FROM runs JOIN tests ON run = runs.id WHERE runs.uid = ? ORDER BY ended"
        return list({row["nodeid"]: row for row in self.database.rows(query, run.id)}.values())

    def record(self, uid: str) -> Record:
        rows = self.database.rows("SELECT body FROM records WHERE uid = ?", uid)
        if not rows:
            raise HistoryError(f"{self.database.path} has no record {uid}")
        try:
            return Record.model_validate(self.database.document(rows[0]["body"]), context=STORED)
        except HistoryError:
            raise
        except ValueError as error:
            raise self.database.damaged(f"record {uid}: {error}") from None

    def trend(self, record: str, metric: str, last: int = 100) -> Trend | None:
        """Up to the record with this id, on its branch and baseline branch. None if it lacks the metric."""
        rows = self.database.rows(
            "SELECT subjects.*, value, unit, branch, baseline_branch, records.started FROM records"
            " JOIN subjects ON subjects.id = subject JOIN results ON record = records.id"
            " JOIN tests ON tests.id = records.test JOIN runs ON runs.id = run"
            " WHERE records.uid = ? AND metric = ?",
            record,
            metric,
        )
        if not rows:
            return None
        row = rows[0]
        subject, branches = Subject.from_row(row), (row["branch"], row["baseline_branch"])
        unit = suited(Quantity.model_construct(value=row["value"], unit=row["unit"])).unit
        found = points(self.database, subject, metric, unit, branches, row["started"])
        series = list(islice((point for point in found if point.run.branch in branches), last))[::-1]
        return Trend(subject, metric, unit, tuple(series), change_points(series))

    def with_other_settings(self, subject: Subject) -> Record | None:
        """The latest record that only its settings keep out of the subject's history."""
        same = ("test", "measurement", "place", "virtual", "os")
        rows = self.database.rows(
            "SELECT uid, max(started) FROM subjects CROSS JOIN records ON subject = subjects.id WHERE"
            f" experiment != ? AND {' AND '.join(f'subjects.{column} = ?' for column in same)}",
            subject.experiment,
            *(getattr(subject, column) for column in same),
        )
        return self.record(rows[0]["uid"]) if rows[0]["uid"] else None


def _test_row(judged: _IndexedTest, text: str) -> dict[str, Any]:
    document = json.loads(text) | {"records": [record.id for record in judged.records]}
    document.pop("context", None)
    document.pop("source", None)
    file, separator, name = judged.nodeid.partition("::")
    return {
        "uid": secrets.token_hex(16),
        "ended": stamp(datetime.now(timezone.utc)),
        "nodeid": (judged.source.file if judged.source else file) + separator + name,
        "board": judged.board or "",
        "virtual": judged.virtual or any(record.board.virtual for record in judged.records),
        "verdict": WAIVED if judged.waived else judged.verdict,
        "context": json.dumps(judged.context),
        "account": pack(json.dumps(document, separators=(",", ":"))),
    }
