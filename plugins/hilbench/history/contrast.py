"""Two selections of a history, side by side."""

import json
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from statistics import median
from typing import Any

from hilbench.budget.judgement import Difference, Verdict
from hilbench.errors import InputError
from hilbench.history.differences import differences
from hilbench.history.figures import worse_by_unit, worse_side
from hilbench.history.provenance import resolve_commit
from hilbench.history.query import (
    Filter,
    IndexEntry,
    find_commit,
    find_run,
    matching_entries,
    matching_rows,
    results_of,
)
from hilbench.history.regression.baseline import WINDOW
from hilbench.history.regression.trend import convert
from hilbench.history.run import Run
from hilbench.history.store import History
from hilbench.history.subject import Subject
from hilbench.measurement.change.interval import Interval, Means, unpaired
from hilbench.measurement.spelling import suggest
from hilbench.measurement.units import is_convertible

KINDS = ("run", "commit", "branch", "board", "system", "parameter")
_NAMES = {
    "branch": "SELECT DISTINCT branch FROM runs",
    "board": "SELECT place FROM subjects UNION SELECT board FROM tests",
    "system": "SELECT DISTINCT os FROM subjects",
    "parameter": "SELECT DISTINCT each.key || '=' || each.value FROM tests, json_each(context) AS each",
}
_Likeness = Callable[[IndexEntry], Hashable]
# From the closest match to the loosest. Virtual and real boards never pair.
_LIKENESSES: Sequence[_Likeness] = [
    attrgetter("subject.virtual", *(f"subject.{field}" for field in fields))
    for fields in (
        ("experiment", "place", "model", "os", "test", "measurement"),
        ("experiment", "place"),
        ("experiment", "os"),
        ("test", "measurement", "place", "os"),
        ("test", "measurement", "os"),
        ("test", "measurement"),
    )
]


@dataclass(frozen=True)
class Change:
    metric: str
    unit: str
    before: float | None
    after: float | None
    """None where only the other side has the metric."""
    limited: bool
    worse: tuple[int, ...]
    """1 if higher is worse, -1 if lower is."""
    means: Means | None = None
    """None for one run each, and where the first side's figure is zero."""

    @property
    def interval(self) -> Interval | None:
        return self.means.interval() if self.means else None

    @property
    def change(self) -> float | None:
        if self.before is None or self.after is None:
            return None
        if not self.before:
            return None if self.after else 0.0
        return (self.after - self.before) / abs(self.before)

    def is_worse_by(self, tolerance: float) -> bool:
        if self.before is None or self.after is None:
            return False
        room = tolerance * abs(self.before) * (1 + 1e-9)
        return any(side * (self.after - self.before) > room for side in self.worse)

    def verdict(self, tolerance: float) -> Verdict:
        """By the interval where there is one, and else by the two figures."""
        if self.before is None or self.after is None:
            return "invalid"
        if (interval := self.interval) is None:
            return "fail" if self.is_worse_by(tolerance) else "pass"
        worsenings = [sorted((side * interval.low, side * interval.high)) for side in self.worse]
        if any(least > tolerance for least, _ in worsenings):
            return "fail"
        return "pass" if all(most <= tolerance for _, most in worsenings) else "invalid"

    def runs_to_decide(self, tolerance: float) -> int | None:
        """On each side. None if the change is too near the tolerance."""
        counts = [self.means.count_to_decide(side * tolerance) for side in self.worse] if self.means else []
        return max(filter(None, counts)) if counts and all(counts) else None


@dataclass(frozen=True)
class Pair:
    before: Sequence[IndexEntry]
    after: Sequence[IndexEntry]
    """The latest valid records of one subject, all of one commit, oldest first."""
    differences: Sequence[Difference]
    changes: Sequence[Change]


@dataclass(frozen=True)
class Contrast:
    pairs: Sequence[Pair]
    gaps: Sequence[str]
    """What could not be compared, and why."""


def resolve(history: History, text: str) -> tuple[str, str]:
    """The kind and the full name of `KIND:NAME`, or of a bare name that fits only one kind."""
    kind, colon, name = text.partition(":")
    if colon and kind in KINDS:
        return kind, _full_name(history, kind, name)
    if "=" in text and text not in history.branches():
        return "parameter", _full_name(history, "parameter", text)
    found = {}
    for kind in KINDS:
        try:
            found[kind] = _full_name(history, kind, text)
        except InputError:
            continue
    if "branch" in found:  # git knows it as a commit too
        found.pop("commit", None)
    if len(found) > 1:
        raise InputError(f"{text!r} is ambiguous; write {' or '.join(f'{kind}:{text}' for kind in found)}")
    if not found:
        raise InputError(
            f"{text!r} names no single run, commit, branch, board, system or parameter;"
            " see `hilbench history list`"
        )
    return found.popitem()


def _full_name(history: History, kind: str, name: str) -> str:
    if kind == "run":
        return find_run(history, name).id
    if kind == "commit":
        try:
            return find_commit(history, name)
        except InputError:
            return find_commit(history, resolve_commit(name) or name)
    known = [row[0] for row in history.database.rows(_NAMES[kind]) if row[0]]
    if name not in known:
        problem = f"the history has no {kind} {name!r}"
        raise InputError(f"{problem}; {suggest(name, known)}" if known else problem)
    return name


def contrast(history: History, before: Filter, after: Filter) -> Contrast:
    sides = [
        _latest(history, before, prefer_committed=before.commit is not None or before.branch is not None),
        _latest(history, after, prefer_committed=after.commit is not None),
    ]
    pairs, gaps = [], []
    varied = {each.parameter.partition("=")[0] for each in (before, after) if each.parameter}
    for old, new in _matches(sides[0], sides[1], _apart_from(varied) if varied else _LIKENESSES):
        if old[-1].record == new[-1].record:
            gaps.append(
                f"{new[-1].subject.title} on {new[-1].subject.board} is one measurement, on both sides"
            )
        elif old[-1].valid and new[-1].valid:
            changed = differences(history.record(old[-1].record), history.record(new[-1].record))
            pairs.append(Pair(old, new, changed, list(_changes(history, old, new))))
        else:
            subject = (new if old[-1].valid else old)[-1].subject
            gaps.append(f"{subject.title} on {subject.board} was invalid")
    for side, word in zip(sides, ("first", "second"), strict=True):
        gaps += [f"{subject.title} on {subject.board} is only in the {word}" for subject in side]
    gaps += [gap for chosen in (before, after) for gap in _unmeasured(history, chosen)]
    runs = [side[-1].run for pair in pairs for side in (pair.before, pair.after)]
    gaps += [f"what run {run.id[:8]} did not get to, as it is unfinished" for run in runs if not run.complete]
    gaps += [
        f"{pair.before[-1].subject.title} as committed: the first side has only uncommitted changes"
        for pair in pairs
        if before.run is None and pair.before[-1].run.dirty and not pair.after[-1].run.dirty
    ]
    return Contrast(pairs, list(dict.fromkeys(gaps)))


def _unmeasured(history: History, chosen: Filter) -> list[str]:
    """Tests that last ended before they had a record, as when a board does not boot. They have no system."""
    latest = {row["nodeid"]: row for row in matching_rows(history, replace(chosen, system=None))}
    return [
        f"{nodeid} was invalid, and measured nothing" for nodeid, row in latest.items() if not row["record"]
    ]


def _latest(history: History, chosen: Filter, *, prefer_committed: bool) -> dict[Subject, list[IndexEntry]]:
    """For each test, board and system, the records with its latest settings and commit."""
    groups: dict[Subject, list[IndexEntry]] = {}
    for entry in matching_entries(history, chosen):
        groups.setdefault(replace(entry.subject, experiment=""), []).append(entry)
    latest = {}
    for entries in groups.values():
        committed = [entry for entry in entries if not entry.run.dirty]
        *earlier, last = committed if committed and prefer_committed else entries
        same = [e for e in earlier if e.subject == last.subject and _tested_the_same(e.run, last.run)]
        valid = [entry for entry in (*same, last) if entry.valid]
        latest[last.subject] = valid[-WINDOW:] or [last]
    return latest


def _tested_the_same(one: Run, other: Run) -> bool:
    """Within one run, as pytest-repeat's turns do, or as the same commit without changes."""
    return one.id == other.id or (
        bool(one.commit) and one.commit == other.commit and not (one.dirty or other.dirty)
    )


def _apart_from(varied: Collection[str]) -> Sequence[_Likeness]:
    """The same test on the same board, with its other parameters the same."""

    def likeness(entry: IndexEntry) -> Hashable:
        subject, context = entry.subject, json.loads(entry.context)
        others = frozenset(item for item in context.items() if item[0] not in varied)
        file, _, name = subject.test.partition("::")
        return file, name.partition("[")[0], others, subject.measurement, subject.virtual, subject.os

    return lambda entry: (likeness(entry), entry.subject.place), likeness


def _matches(
    before: dict[Subject, list[IndexEntry]],
    after: dict[Subject, list[IndexEntry]],
    likenesses: Sequence[_Likeness],
) -> Iterator[tuple[list[IndexEntry], list[IndexEntry]]]:
    """Takes what it pairs out of both."""
    for likeness in likenesses:
        groups: dict[Hashable, tuple[list[Subject], list[Subject]]] = {}
        for number, side in enumerate((before, after)):
            for subject, entries in side.items():
                groups.setdefault(likeness(entries[-1]), ([], []))[number].append(subject)
        for old, new in groups.values():
            if old and new and 1 in (len(old), len(new)):
                yield from [(before[one], after[other]) for one in old for other in new]
                for side, subjects in ((before, old), (after, new)):
                    for subject in subjects:
                        del side[subject]


def _changes(history: History, before: Sequence[IndexEntry], after: Sequence[IndexEntry]) -> Iterator[Change]:
    old, new = ([results_of(history, entry.row) for entry in side] for side in (before, after))
    for metric, result in (old[-1] | new[-1]).items():
        limited = [
            side[-1][metric] for side in (old, new) if metric in side[-1] and side[-1][metric]["verdict"]
        ]
        limit = limited[-1] if limited else result
        values = [_values(side, metric, result["unit"]) for side in (old, new)]
        first, second = (median(side) if side else None for side in values)
        means = unpaired(*values) if all(values) else None
        worse = worse_side(metric, limit["floor"], limit["ceiling"])
        if limited and not worse:  # a relative limit; if its unit does not tell either, any change counts
            worse = worse_by_unit(result["unit"]) or (1, -1)
        yield Change(
            metric,
            result["unit"],
            first,
            second,
            bool(limited),
            worse,
            means if means and means.base else None,
        )


def _values(side: Sequence[dict[str, Any]], metric: str, unit: str) -> list[float]:
    rows = [results[metric] for results in side if metric in results]
    return [convert(r["value"], r["unit"], unit) for r in rows if is_convertible(r["unit"], unit)]
