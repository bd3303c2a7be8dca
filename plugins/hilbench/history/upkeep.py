"""The changes that people make to a history: merging, pruning and accepting. Each is one transaction."""

import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import dropwhile
from typing import Any

from hilbench.history.continuation import continued, setup_of
from hilbench.history.database import HistoryError, insert
from hilbench.history.query import Filter, IndexEntry, matching_entries, results_of
from hilbench.history.regression.baseline import WINDOW
from hilbench.history.run import Run
from hilbench.history.store import History
from hilbench.history.subject import KEY, Subject

_ON_BASELINE = """
FROM records JOIN tests ON tests.id = records.test JOIN runs ON runs.id = run
WHERE subject = ? AND valid AND NOT dirty AND branch = baseline_branch
"""
_REGRESSED = "EXISTS (SELECT 1 FROM results WHERE record = records.id AND regressed AND accepted IS NULL)"
_ACCEPTING = """
SELECT DISTINCT runs.uid FROM results JOIN records ON records.id = record
JOIN tests ON tests.id = records.test JOIN runs ON runs.id = run WHERE accepted IS NOT NULL
"""


def merge(target: History, sources: Sequence[History]) -> list[tuple[int, int]]:
    """For each source, how many of its runs and records were new."""
    with target.database.transaction():
        return [_copy(target, source) for source in sources]


def _copy(target: History, source: History) -> tuple[int, int]:
    connection, rows, runs, records = target.database.connection, source.database.rows, 0, 0
    subjects: dict[tuple[int, str], int] = {}
    for run in rows("SELECT * FROM runs ORDER BY started"):
        run_id, is_new = insert(connection, "runs", _moved(run), "uid")
        runs += is_new
        connection.execute("UPDATE runs SET complete = 1 WHERE id = ? AND ?", (run_id, run["complete"]))
        for test in rows("SELECT * FROM tests WHERE run = ?", run["id"]):
            source.database.document(test["account"])  # damage inside a value must not spread
            test_id, _ = insert(connection, "tests", _moved(test, run=run_id), "uid")
            for record in rows("SELECT * FROM records WHERE test = ?", test["id"]):
                body = source.database.document(record["body"])
                if (key := (record["subject"], repr(setup_of(body)))) not in subjects:
                    (row,) = rows("SELECT * FROM subjects WHERE id = ?", record["subject"])
                    subject = continued(target.database, run["uid"], Subject.from_row(row), body)
                    subjects[key], _ = insert(connection, "subjects", subject.row(), *KEY)
                records += _copy_record(connection, source, record, test=test_id, subject=subjects[key])
    return runs, records


def _copy_record(connection: sqlite3.Connection, source: History, record: Any, **parents: int) -> bool:
    record_id, is_new = insert(connection, "records", _moved(record, **parents), "uid")
    connection.executemany(
        "INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (record, metric)"
        " DO UPDATE SET accepted = coalesce(accepted, excluded.accepted)",
        [(record_id, *tuple(result)[1:]) for result in results_of(source, record["id"]).values()],
    )
    return is_new


def _moved(row: Any, **parents: int) -> dict[str, Any]:
    """Column names go into SQL, so only plain ones are taken from another file."""
    columns = {name: value for name, value in dict(row).items() if name != "id" and name.isidentifier()}
    return columns | parents


def needed_runs(history: History, old: Sequence[Run]) -> set[str]:
    """Of `old`, oldest first, the baselines of standing regressions, which would pass without them."""
    rows, needed = history.database.rows, set()
    for (subject,) in rows("SELECT id FROM subjects"):
        latest = rows(f"SELECT {_REGRESSED} {_ON_BASELINE} ORDER BY records.started DESC LIMIT 1", subject)
        if latest and latest[0][0]:
            good = (
                f"SELECT runs.uid {_ON_BASELINE} AND NOT {_REGRESSED} ORDER BY records.started DESC LIMIT ?"
            )
            needed |= {row[0] for row in rows(good, subject, WINDOW)}
    # Those runs have other metrics too, which must not go back to a level that was given up since.
    later = {run.id for run in dropwhile(lambda run: run.id not in needed, old)}
    return needed | (later and later & {row[0] for row in rows(_ACCEPTING)})


def remove(history: History, runs: Iterable[Run]) -> None:
    with history.database.transaction() as connection:
        connection.executemany("DELETE FROM runs WHERE uid = ?", [(run.id,) for run in runs])
        connection.execute("DELETE FROM subjects WHERE id NOT IN (SELECT subject FROM records)")
    with suppress(HistoryError):  # without room for a copy, the freed pages serve later runs
        history.database.rows("VACUUM")


def accept(
    history: History, chosen: Filter, metrics: Sequence[str], reason: str, *, regressed_only: bool
) -> list[tuple[IndexEntry, Any]]:
    """Makes figures the start of a new baseline, and returns them."""
    found = [
        (entry, result)
        for entry, result in _figures(history, matching_entries(history, chosen), metrics)
        if entry.valid and (result["regressed"] or not regressed_only)
    ]
    _set_accepted(history, found, reason)
    return found


def acceptances(history: History, chosen: Filter, metrics: Sequence[str]) -> list[tuple[IndexEntry, Any]]:
    """The accepted figures, oldest first."""
    rows = {row[0] for row in history.database.rows("SELECT record FROM results WHERE accepted IS NOT NULL")}
    entries = [entry for entry in matching_entries(history, chosen) if entry.row in rows]
    return [pair for pair in _figures(history, entries, metrics) if pair[1]["accepted"] is not None]


def unaccept(history: History, chosen: Filter, metrics: Sequence[str]) -> list[tuple[IndexEntry, Any]]:
    """Undoes acceptances, and returns their figures."""
    found = acceptances(history, chosen, metrics)
    _set_accepted(history, found, None)
    return found


def _figures(
    history: History, entries: Iterable[IndexEntry], metrics: Sequence[str]
) -> list[tuple[IndexEntry, Any]]:
    return [
        (entry, result)
        for entry in entries
        for result in results_of(history, entry.row).values()
        if not metrics or result["metric"] in metrics
    ]


def _set_accepted(history: History, found: Sequence[tuple[IndexEntry, Any]], reason: str | None) -> None:
    with history.database.transaction() as connection:
        connection.executemany(
            "UPDATE results SET accepted = ? WHERE record = ? AND metric = ?",
            [(reason, entry.row, result["metric"]) for entry, result in found],
        )
