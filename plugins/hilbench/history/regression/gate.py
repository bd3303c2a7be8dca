"""Compares a measurement's figures with the baseline branch's runs of the same subject."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Protocol

from hilbench.budget.judgement import Drift, Finding
from hilbench.budget.min_change import MinChanges, parse_min_change
from hilbench.errors import InputError
from hilbench.history.database import Database, stamp
from hilbench.history.differences import differences
from hilbench.history.figures import bounds, is_latency
from hilbench.history.regression import messages
from hilbench.history.regression.baseline import WINDOW, Baseline, Rule, resolution
from hilbench.history.regression.onset import onset_of
from hilbench.history.regression.replay import Replay
from hilbench.history.regression.trend import Point, points
from hilbench.history.run import Run
from hilbench.history.subject import Subject
from hilbench.measurement.names import parse_metric
from hilbench.measurement.quantity import Quantity
from hilbench.measurement.reading import read
from hilbench.measurement.record import Record

_DEPTH = 200
"""How many baseline runs are replayed. Those that failed the gate come on top, however many."""
_FAR = 2
"""A figure that is so many times worse is never called steady, even if noise could explain it."""


class SavedRecords(Protocol):
    """What the gate needs of a `History`."""

    database: Database

    def record(self, uid: str) -> Record: ...

    def with_other_settings(self, subject: Subject) -> Record | None: ...


@dataclass(frozen=True)
class Gate:
    history: SavedRecords | None
    """None before the first run."""
    run: Run
    rule: Rule
    system: str | None = None
    """Whose runs are the baseline, if not the subject's own."""
    project: Path = Path()
    """Where git knows the commits."""
    required: bool = False
    """A metric that cannot be gated makes its test invalid."""
    branch_slip: str = ""
    """What is wrong with the baseline branch's name, if anything."""
    also: Subject | None = None
    """Another name under which older versions saved the subject's runs."""

    def drifts(
        self, subject: Subject, record: Record, findings: Sequence[Finding], changes: MinChanges
    ) -> tuple[Drift, ...]:
        """One for each metric with a limit that says which way is worse."""
        found = []
        for metric in dict.fromkeys(finding.metric for finding in findings):
            own = [f for f in findings if f.metric == metric and f.verdict != "invalid"]
            change = changes.get(metric, self.rule.least_change)
            # A change has its baseline beside it, and lies near zero, where percentages say nothing.
            if change is not None and worse_sides(own) and not parse_metric(metric).changed:
                found.append(self._drift(subject, record, own, replace(self.rule, least_change=change)))
        return tuple(found)

    def _drift(self, subject: Subject, record: Record, findings: Sequence[Finding], rule: Rule) -> Drift:
        metric, worse = findings[0].metric, worse_sides(findings)
        reading = read(record.measurement, parse_metric(metric))
        # Of a figure that is only known as a range, the kinder end.
        quantity = Quantity.from_exact(reading.span.low if 1 in worse else reading.span.high, reading.unit)
        if record.base is not None:  # the range of a comparison's rounds is only their noise
            quantity = record.measurement.values.get(metric, quantity)
        value, unit = float(quantity.value), quantity.unit
        past = list(self._past(subject, metric, unit, record))
        dirty = sum(point.run.dirty for point, is_baseline in past if is_baseline)
        # Uncommitted work is held against its own kind only while there is nothing better.
        if self.run.dirty and sum(is_baseline for _, is_baseline in past) - dirty < rule.least_runs:
            dirty = 0
        else:
            past = [
                (point, is_baseline and not point.run.dirty)
                for point, is_baseline in past
                if self.run.dirty or not point.run.dirty or point.accepted is not None
            ]
        floor, ceiling = bounds(findings, unit)
        step = 0 if unit == "%" else resolution([value, *(point.value for point, _ in past)])
        replay = Replay(replace(rule, scale=abs(ceiling or floor or 0), step=step), worse)
        for point, is_baseline in past:
            if is_baseline:
                replay.take(point)
            elif point.accepted is not None:
                replay.offer(point)
        replay.adopt_offer(value, None if self.run.branch == self.run.baseline_branch else self.run.branch)
        baseline = replay.baseline
        drift = Drift(
            status="unknown-branch" if self.branch_slip else "too-short",
            metric=metric,
            value=quantity,
            runs=baseline.runs,
            message="",
            required=self.required,
        )
        if baseline.is_ready:
            side = min(worse, key=lambda side: side * (baseline.level - value))
            drift = _with(
                drift,
                status=_status(replay, value, worse),
                baseline=Quantity(value=float(f"{baseline.level:.6g}"), unit=unit),
                change=(value - baseline.level) / abs(baseline.level) if baseline.level else None,
                threshold=Quantity(value=float(f"{replay.threshold(side):.6g}"), unit=unit),
            )
        if drift.status == "regression":
            drift = self._traced(drift, record, replay, past)
        elif not past and self.history and (earlier := self.history.with_other_settings(subject)):
            drift = _with(drift, changed=tuple(differences(earlier, record)))
        return _with(drift, message=self._message(drift, subject, rule, dirty))

    def _message(self, drift: Drift, subject: Subject, rule: Rule, dirty: int) -> str:
        if drift.is_gated:
            return messages.describe(drift, subject, self.run, self.system)
        if drift.status == "too-noisy":
            reason = messages.too_noisy(drift, self.run, self.system)
        else:
            reason = self.branch_slip or messages.too_short(drift, self.run, rule, self.system, dirty)
        return messages.not_gated(drift, subject, reason)

    def _past(self, subject: Subject, metric: str, unit: str, record: Record) -> Iterator[tuple[Point, bool]]:
        """Valid points of earlier runs, oldest first, each with whether it feeds the baseline."""
        if self.history is None:
            return
        own = [subject, self.also] if self.also else [subject]
        sources = [replace(each, os=self.system or each.os) for each in own]
        branches, found = (self.run.branch, self.run.baseline_branch), []
        for each in dict.fromkeys((*sources, *own)):
            depth = 0
            for point in points(self.history.database, each, metric, unit, branches, stamp(record.started)):
                if point.verdict != "invalid" and point.record != record.id and point.run.id != self.run.id:
                    on_branch = point.run.branch == self.run.baseline_branch
                    found.append((point, on_branch and each in sources))
                    depth += on_branch and not point.regressed and (self.run.dirty or not point.run.dirty)
                if depth >= _DEPTH:
                    break
        found.reverse()
        yield from sorted(found, key=lambda pair: pair[0].run.started)

    def _traced(self, drift: Drift, record: Record, replay: Replay, past: list[tuple[Point, bool]]) -> Drift:
        """Finds where it began: on the baseline branch, or else on this run's own."""
        assert self.history is not None
        assert replay.last_good is not None
        main = [point for point, is_baseline in past if is_baseline]
        own = [
            point for point, is_baseline in past if not is_baseline and point.run.branch == self.run.branch
        ]
        value, good = float(drift.value.value), replay.last_good
        streak = _trailing(main, replay.baseline, value, good) or _trailing(own, replay.baseline, value, None)
        onset = onset_of(good.run, streak[0].run if streak else self.run, len(streak) + 1, self.project)
        return _with(drift, since=onset, changed=tuple(differences(self.history.record(good.record), record)))


def parse_rule(min_change: str, min_runs: int) -> Rule:
    if not 2 <= min_runs <= WINDOW:
        raise InputError(f"--hil-min-runs must be from 2 to {WINDOW}, the most runs in a baseline")
    try:
        return Rule(parse_min_change(min_change), min_runs)
    except InputError as error:
        raise InputError(f"--hil-min-change: {error}") from None


def worse_sides(findings: Sequence[Finding]) -> set[int]:
    """An upper limit says that higher is worse, and a lower limit the reverse. Less latency never is."""
    sides = {{"<": 1, ">": -1}.get(finding.condition[0], 0) for finding in findings} - {0}
    if findings and is_latency(findings[0].metric):
        sides.discard(-1)
    return sides


def _status(replay: Replay, value: float, worse: set[int]) -> str:
    if replay.is_regression(value):
        return "regression"
    level = replay.baseline.level
    is_far = level > 0 and not level / _FAR < value < level * _FAR
    return "too-noisy" if is_far and replay.baseline.side(value) in worse else "steady"


def _trailing(series: Sequence[Point], baseline: Baseline, value: float, good: Point | None) -> list[Point]:
    """The latest points, as far back as they are off in the same direction, and not just by noise."""

    def is_bad(point: Point) -> bool:
        if point is good or baseline.side(point.value) != baseline.side(value):
            return False
        is_nearer = abs(point.value - value) < abs(point.value - baseline.level)
        return point.regressed or is_nearer or baseline.is_real([point.value])

    return list(takewhile(is_bad, reversed(series)))[::-1]


def _with(drift: Drift, **fields: object) -> Drift:
    return drift.model_copy(update=fields)
