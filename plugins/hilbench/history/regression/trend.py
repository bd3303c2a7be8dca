"""One metric of one subject over time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hilbench.history.database import Database
from hilbench.history.regression.baseline import Baseline, Rule, resolution
from hilbench.history.run import Run
from hilbench.history.subject import KEY, Subject
from hilbench.measurement.quantity import Quantity
from hilbench.measurement.units import is_convertible

_PAGE = 100
_POINTS = f"""
SELECT runs.*, records.uid AS record, records.started AS measured, valid, results.*
FROM subjects
CROSS JOIN records ON records.subject = subjects.id
CROSS JOIN results ON results.record = records.id AND metric = ?
CROSS JOIN tests ON tests.id = records.test
CROSS JOIN runs ON runs.id = tests.run
WHERE {" AND ".join(f"subjects.{column} = ?" for column in KEY)}
AND records.started <= ? AND (branch IN (?, ?) OR accepted IS NOT NULL)
ORDER BY records.started DESC, records.id DESC LIMIT {_PAGE} OFFSET ?
"""


@dataclass(frozen=True)
class Point:
    run: Run
    record: str
    value: float
    verdict: str = ""
    """This metric's: pass, fail or invalid. Empty if it had no limit."""
    floor: float | None = None
    ceiling: float | None = None
    """Its lower and upper limit at that time."""
    regressed: bool = False
    accepted: str | None = None
    """Why it was accepted as the new baseline, if it was."""


@dataclass(frozen=True)
class ChangePoint:
    index: int
    """Of the first point at the new level."""
    before: float
    after: float


@dataclass(frozen=True)
class Trend:
    subject: Subject
    metric: str
    unit: str
    points: tuple[Point, ...]
    """Oldest first, all in `unit`."""
    changes: tuple[ChangePoint, ...]


def points(
    database: Database, subject: Subject, metric: str, unit: str, branches: tuple[str, str], until: str
) -> Iterator[Point]:
    """Newest first, read only as far as they are taken. Accepted points count on any branch."""
    key = [getattr(subject, column) for column in KEY]
    offset = 0
    while rows := database.rows(_POINTS, metric, *key, until, *branches, offset):
        offset += len(rows)
        for row in rows:
            if is_convertible(row["unit"], unit):
                yield Point(
                    run=Run.from_row(row),
                    record=row["record"],
                    value=convert(row["value"], row["unit"], unit),
                    verdict=row["verdict"] if row["valid"] else "invalid",
                    floor=row["floor"] and convert(row["floor"], row["unit"], unit),
                    ceiling=row["ceiling"] and convert(row["ceiling"], row["unit"], unit),
                    regressed=bool(row["regressed"]),
                    accepted=row["accepted"],
                )


def convert(value: float, unit: str, to: str) -> float:
    return value if unit == to else Quantity(value=value, unit=unit).to(to)


def change_points(series: Sequence[Point]) -> tuple[ChangePoint, ...]:
    """Steps by the gate's own measure. A lone outlier is none, unless it was gated or is the last."""
    usable = [(index, point) for index, point in enumerate(series) if point.verdict != "invalid"]
    if not usable:
        return ()
    last = usable[-1][1]
    rule = Rule(scale=abs(last.ceiling or last.floor or 0), step=resolution([p.value for _, p in usable]))
    baseline, changes, was_regressed = Baseline(rule), [], False
    for number, (index, point) in enumerate(usable):
        is_onset = point.regressed and not was_regressed and baseline.runs > 0
        side = baseline.side(point.value) if baseline.is_ready else 0
        was_regressed = point.regressed
        if not is_onset and not (side and baseline.is_real([point.value])):
            baseline = baseline.plus(point.value)
        elif is_onset or all(baseline.side(after.value) == side for _, after in usable[number : number + 3]):
            changes.append(ChangePoint(index, baseline.level, point.value))
            baseline = baseline.moved_to(point.value)
    return tuple(changes)
