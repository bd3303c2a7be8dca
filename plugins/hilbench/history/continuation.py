"""Finds the history that a measurement continues, although its workload or a load has gained a setting.

A setting that only one of two records has makes no difference, if it had its default value there.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from hilbench.history.database import Database
from hilbench.history.subject import Subject, digest
from hilbench.measurement.record import Record

_Document = Mapping[str, Any]

# One record for each branch, since branches may differ in the settings that a workload has.
_LATEST = """
SELECT experiment, records.id, max(records.started) AS latest FROM subjects
CROSS JOIN records ON subject = subjects.id CROSS JOIN tests ON tests.id = records.test
CROSS JOIN runs ON runs.id = run
WHERE subjects.test = ? AND measurement = ? AND runs.uid != ?
GROUP BY experiment, branch ORDER BY experiment = ? DESC, latest DESC
"""
_BODY = "SELECT body FROM records WHERE id = ?"
_MOST_BRANCHES, _MOST_EXPERIMENTS = 10, 20


def continued(database: Database, run: str, subject: Subject, record: Record | _Document) -> Subject:
    """The run's own rows do not count, so that the gate and the writer agree in any order of tests."""
    new = record.model_dump(mode="json", exclude={"measurement"}) if isinstance(record, Record) else record
    saved: dict[str, list[int]] = {}
    for row in database.rows(_LATEST, subject.test, subject.measurement, run, subject.experiment):
        saved.setdefault(row["experiment"], []).append(row["id"])
    for experiment, ids in list(saved.items())[:_MOST_EXPERIMENTS]:
        rows = [row for each in ids[:_MOST_BRANCHES] for row in database.rows(_BODY, each)]
        if _continues(new, [database.document(row["body"]) for row in rows]):
            return replace(subject, experiment=experiment)
    if subject.experiment in saved:
        # The digest leaves out what is None, but that history has a value there by now.
        return replace(subject, experiment=digest(subject.experiment, setup_of(new)))
    return subject


def _continues(new: _Document, earlier: Sequence[_Document]) -> bool:
    unexplained = []
    for old in earlier:
        found = list(_differences(setup_of(old), setup_of(new), ""))
        for kind, path, value in found:
            if kind == "changed" or (kind == "lost" and not _is_default(old, path, value)):
                return False
        unexplained.append({p for kind, p, v in found if kind == "gained" and not _is_default(new, p, v)})
    # One earlier record with the same value is enough, whatever the default is today.
    return bool(unexplained) and not set.intersection(*unexplained)


def setup_of(record: _Document) -> dict[str, Any]:
    return {
        "workload": record.get("workload"),
        "settings": record.get("settings", {}),
        "loads": record.get("loads", []),
    }


def _is_default(record: _Document, path: str, value: object) -> bool:
    """Records of older versions do not list their defaults."""
    return value is None if record.get("defaults") is None else path in record["defaults"]


def _differences(
    old: object, new: object, prefix: str
) -> Iterator[tuple[Literal["changed", "gained", "lost"], str, object]]:
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            if key not in old:
                yield "gained", f"{prefix}{key}", new[key]
            elif key not in new:
                yield "lost", f"{prefix}{key}", old[key]
            else:
                yield from _differences(old[key], new[key], f"{prefix}{key}.")
    elif old != new:
        yield "changed", prefix, new
