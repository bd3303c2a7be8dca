"""Picks runs and records out of a history."""

import re
from dataclasses import dataclass, fields
from typing import Any

from hilbench.errors import InputError
from hilbench.history.run import Run
from hilbench.history.store import History
from hilbench.history.subject import Subject

_CONDITIONS = {
    "run": "runs.uid = ?",
    "commit": "commit_id = ?",
    "branch": "branch = ?",
    "board": "? IN (tests.board, place)",
    "system": "os = ?",
    "test": "instr(nodeid || char(10) || unescaped(nodeid), ?)",
    "parameter": "? IN (SELECT each.key || '=' || each.value FROM json_each(context) AS each)",
}
_FROM = """
FROM runs JOIN tests ON tests.run = runs.id
LEFT JOIN records ON records.test = tests.id LEFT JOIN subjects ON subjects.id = subject
"""


@dataclass(frozen=True)
class Filter:
    run: str | None = None
    commit: str | None = None
    branch: str | None = None
    board: str | None = None
    """A pool or a physical place."""
    system: str | None = None
    test: str | None = None
    """Part of the node id."""
    parameter: str | None = None
    """A test's, as NAME=VALUE."""

    def where(self) -> tuple[str, list[str]]:
        given = {f.name: value for f in fields(self) if (value := getattr(self, f.name)) is not None}
        # An argument may hold bytes that are not UTF-8. They were saved in this form.
        values = [value.encode(errors="backslashreplace").decode() for value in given.values()]
        return "WHERE " + " AND ".join(["1", *(_CONDITIONS[name] for name in given)]), values


@dataclass(frozen=True)
class IndexEntry:
    """A record's place in the history, without its body."""

    run: Run
    subject: Subject
    row: int
    record: str
    valid: bool
    test_row: int
    pool: str
    context: str


def matching_runs(history: History, chosen: Filter, last: int | None = None) -> list[Run]:
    """Oldest first."""
    where, values = chosen.where()
    query = f"SELECT runs.* {_FROM} {where} GROUP BY runs.id ORDER BY runs.started DESC LIMIT ?"
    rows = history.database.rows(query, *values, -1 if last is None else last)
    return [Run.from_row(row) for row in reversed(rows)]


def matching_rows(history: History, chosen: Filter) -> list[Any]:
    """One for each record, and for each test without any. Oldest first."""
    where, values = chosen.where()
    columns = (
        "runs.*, experiment, place, model, os, subjects.test, measurement, tests.virtual, nodeid, board,"
        " tests.id AS test_row, tests.verdict, context, records.id AS record_row, records.uid AS record,"
        " valid"
    )
    order = "ORDER BY runs.started, ended, records.started"
    return history.database.rows(f"SELECT {columns} {_FROM} {where} {order}", *values)


def matching_entries(history: History, chosen: Filter) -> list[IndexEntry]:
    return [
        IndexEntry(
            run=Run.from_row(row),
            subject=Subject.from_row(row),
            row=row["record_row"],
            record=row["record"],
            valid=bool(row["valid"]),
            test_row=row["test_row"],
            pool=row["board"],
            context=row["context"],
        )
        for row in matching_rows(history, chosen)
        if row["record"]
    ]


def results_of(history: History, record_row: int | None) -> dict[str, Any]:
    rows = history.database.rows("SELECT * FROM results WHERE record = ?", record_row)
    return {row["metric"]: row for row in rows}


def find_run(history: History, name: str) -> Run:
    """By the start of its id, or as `latest`, `latest~1` and so on."""
    runs = history.runs()
    if back := re.fullmatch(r"latest(?:~([0-9]{1,9}))?", name):
        found = runs[::-1][int(back[1] or 0) :][:1]
    else:
        found = [run for run in runs if name and run.id.startswith(name.lower())]
    if len(found) != 1:
        problem = f"{len(found)} runs begin with {name!r}" if found else f"there is no run {name!r}"
        raise InputError(f"{problem}; `hilbench history list` shows the {len(runs)} that there are")
    return found[0]


def find_commit(history: History, name: str) -> str:
    """By its start."""
    commits = {run.commit for run in history.runs()}
    found = [name] if name in commits else [each for each in commits if name and each.startswith(name)]
    if len(found) != 1:
        problem = (
            f"{len(found)} commits begin with {name!r}" if found else f"no run tested the commit {name!r}"
        )
        raise InputError(f"{problem}; `hilbench history list` shows them")
    return found[0]
