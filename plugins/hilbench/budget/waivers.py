"""Waivers: a known failure that does not fail the run, until a date and up to a ceiling."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timezone
from typing import TypeVar

import yaml

from hilbench.budget.judge import judge
from hilbench.budget.judgement import Drift, Finding, Judgement
from hilbench.budget.limit import Limit, parse_limit
from hilbench.budget.nodes import Document
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.quantity import Quantity
from hilbench.measurement.spelling import plain, suggest

_EXAMPLES = {"ceiling": "latency.max < 400 us", "until": "2030-01-31", "reason": "the USB driver is slow"}
_Failure = TypeVar("_Failure", Finding, Drift)


@dataclass(frozen=True)
class Waiver:
    ceiling: Limit
    """What must hold all the same. For a lower limit, it is a floor."""
    until: date
    reason: str
    covers: tuple[Limit, ...]
    origin: str

    @property
    def has_ended(self) -> bool:
        # In UTC, so that every host of a lab agrees.
        return datetime.now(timezone.utc).date() > self.until

    def applied_to(self, judgement: Judgement, measurement: Measurement, bound: bool) -> Judgement:
        """Marks what it waives. Where it does not, the failure says why."""
        if judgement.faults:
            return judgement
        obstacle = self._obstacle(measurement, bound)

        def marked(failure: _Failure) -> _Failure:
            terms = obstacle or f"waived until {self.until}, while {self.ceiling}: {self.reason}"
            message = f"{failure.message}; {terms} ({self.origin})"
            return failure.model_copy(update={"waived": not obstacle, "message": message})

        findings = [marked(f) if self._covers_finding(f, measurement) else f for f in judgement.findings]
        drifts = [marked(drift) if self._covers_drift(drift) else drift for drift in judgement.drifts]
        return judgement.model_copy(update={"findings": tuple(findings), "drifts": tuple(drifts)})

    def _obstacle(self, measurement: Measurement, bound: bool) -> str:
        if self.has_ended:
            return f"its waiver ended on {self.until}"
        verdict = judge(measurement, [self.ceiling], bound=bound).verdict
        if verdict == "fail":
            return f"it is past its waiver's ceiling, {self.ceiling}"
        return "" if verdict == "pass" else f"this run cannot show its waiver's ceiling, {self.ceiling}"

    def _covers_finding(self, finding: Finding, measurement: Measurement) -> bool:
        limits = [each for each in self.covers if (str(each), each.origin) == (finding.limit, finding.origin)]
        if finding.verdict != "fail" or not limits:
            return False
        if limits[0].operator != "==":
            return True
        # The ceiling guards only one side of an exact limit.
        guarded = replace(limits[0], operator=f"{_side(self.ceiling)}=")
        return judge(measurement, [guarded]).verdict == "fail"

    def _covers_drift(self, drift: Drift) -> bool:
        if drift.status != "regression" or drift.metric != self.ceiling.metric.name or drift.baseline is None:
            return False
        return (drift.value.exact > drift.baseline.exact) == (_side(self.ceiling) == "<")


def read_waivers(document: Document, node: yaml.Node, limits: Sequence[Limit]) -> tuple[Waiver, ...]:
    """Raises InputError with the file, the line and the cause."""
    waivers: dict[tuple[str, str], Waiver] = {}
    for item in document.items(node):
        waiver = _waiver(document, item, limits)
        key = waiver.ceiling.metric.name, _side(waiver.ceiling)
        if key in waivers:
            raise document.error(item, f"{key[0]} has a waiver already, at {waivers[key].origin}; keep one")
        waivers[key] = waiver
    return tuple(waivers.values())


def _waiver(document: Document, node: yaml.Node, limits: Sequence[Limit]) -> Waiver:
    fields = document.mapping(node, "a waiver", _EXAMPLES)
    for key, example in _EXAMPLES.items():
        if key not in fields:
            raise document.error(node, f"this waiver has no {key!r}; add one, as in '{key}: {example}'")
    ceiling = parse_limit(document.text(fields["ceiling"], "'ceiling'"), document.origin(fields["ceiling"]))
    covers = tuple(
        limit
        for limit in limits
        if limit.metric.name == ceiling.metric.name
        and (_side(limit) == _side(ceiling) or (_side(limit) == "=" and isinstance(limit.target, Quantity)))
    )
    if problem := _useless(ceiling, covers, limits):
        raise document.error(fields["ceiling"], problem)
    reason = " ".join(document.text(fields["reason"], "'reason'").split())
    return Waiver(ceiling, _date(document, fields["until"]), reason, covers, document.origin(node))


def _useless(ceiling: Limit, covers: Sequence[Limit], limits: Sequence[Limit]) -> str:
    name, names = ceiling.metric.name, [limit.metric.name for limit in limits]
    if _side(ceiling) == "=" or not isinstance(ceiling.target, Quantity):
        return f"a ceiling has < or > and a fixed quantity, as in '{_EXAMPLES['ceiling']}'"
    if name not in names:
        return f"this entry has no limit on {name} to waive; {suggest(name, names)}"
    if not covers:
        return f"the ceiling {ceiling} points the other way than this entry's limit on {name}"
    sign = 1 if _side(ceiling) == "<" else -1
    for limit in covers:
        if not isinstance(limit.target, Quantity) or sign * (ceiling.target.exact - limit.target.exact) > 0:
            return ""
    return f"the ceiling {ceiling} allows no more than the limit {covers[0]}, so it waives nothing"


def _date(document: Document, node: yaml.Node) -> date:
    text = document.text(node, "'until'")
    try:
        return datetime.strptime(plain(text), "%Y-%m-%d").date()
    except ValueError:
        problem = f"'until' is a date as year-month-day, such as {_EXAMPLES['until']}, not {text!r}"
        raise document.error(node, problem) from None


def _side(limit: Limit) -> str:
    return limit.operator[0]
