"""The figures of a record that its history follows."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from hilbench.budget.judge import faults_of
from hilbench.budget.judgement import Finding, Judgement
from hilbench.budget.limit import parse_limit
from hilbench.errors import HilbenchError
from hilbench.measurement.metrics import all_metrics
from hilbench.measurement.names import parse_metric
from hilbench.measurement.quantity import Quantity
from hilbench.measurement.reading import read
from hilbench.measurement.record import Record
from hilbench.measurement.units import UNITS, Dimension, is_growth

_USUALLY_WORSE = {
    "cpu": 1,
    "rss.max": 1,
    "rss.growth": 1,
    "lost": 1,
    "elapsed": 1,
    "throughput": -1,
    "rate": -1,
}
_COSTS = (
    Dimension.TIME,
    Dimension.SIZE,
    Dimension.TEMPERATURE,
    Dimension.POWER,
    Dimension.ENERGY,
    Dimension.CURRENT,
)


@dataclass(frozen=True)
class Figure:
    metric: str
    value: float
    unit: str
    verdict: str = ""
    """Of its limits and its history. Empty for a metric without a limit."""
    floor: float | None = None
    ceiling: float | None = None
    regressed: bool = False


def figures(record: Record, judgements: Sequence[Judgement]) -> list[Figure]:
    """Every exact figure, and every one that has a limit. An invalid record has none."""
    if faults_of(record.measurement):
        return []
    own = [judgement for judgement in judgements if judgement.records[:1] == (record.id,)]
    findings = [finding for judgement in own for finding in judgement.findings]
    regressed = {drift.metric for judgement in own for drift in judgement.regressions}
    changes = {f.metric: f.value for f in findings if f.value and parse_metric(f.metric).changed}
    values = all_metrics(record.measurement) | changes
    for name in {finding.metric for finding in findings} - set(values):
        with suppress(HilbenchError):
            reading = read(record.measurement, parse_metric(name))
            values[name] = Quantity.from_exact((reading.span.low + reading.span.high) / 2, reading.unit)
    return [
        _figure(name, value, [f for f in findings if f.metric == name], name in regressed)
        for name, value in values.items()
    ]


def _figure(name: str, value: Quantity, findings: Sequence[Finding], regressed: bool) -> Figure:
    verdicts = {finding.verdict for finding in findings} | ({"fail"} if regressed else set())
    verdict = next((word for word in ("fail", "invalid", "pass") if word in verdicts), "")
    return Figure(name, float(value.value), value.unit, verdict, *bounds(findings, value.unit), regressed)


def bounds(findings: Sequence[Finding], unit: str) -> tuple[float | None, float | None]:
    """The tightest lower and upper limit. A relative limit has no fixed place."""
    limits = [parse_limit(finding.limit, finding.origin) for finding in findings if finding.baseline is None]
    fixed = [(one.operator[0], one.target.to(unit)) for one in limits if isinstance(one.target, Quantity)]
    return (
        max((value for side, value in fixed if side != "<"), default=None),
        min((value for side, value in fixed if side != ">"), default=None),
    )


def worse_side(metric: str, floor: float | None, ceiling: float | None) -> tuple[int, ...]:
    """1 if higher is worse and -1 if lower is: as the limits say, or else as the name does."""
    if is_latency(metric):
        return (1,)
    sides = tuple(side for side, limit in ((1, ceiling), (-1, floor)) if limit is not None)
    return sides or ((_USUALLY_WORSE[metric],) if metric in _USUALLY_WORSE else ())


def worse_by_unit(unit: str) -> tuple[int, ...]:
    """A guess, for a workload's own metric."""
    kind = UNITS[unit][0]
    if kind in _COSTS or is_growth(unit):
        return (1,)
    return (-1,) if kind in (Dimension.DATA_RATE, Dimension.FREQUENCY) else ()


def is_latency(metric: str) -> bool:
    """Less of these is never worse, whatever lower limit a test sets as a sanity check."""
    subject = r"(latency|jitter)(\[\d+\])?|(topic|path|node)\[.+\]\.(latency|jitter|callback)"
    return re.fullmatch(rf"({subject})\.(min|mean|max|p[\d.]+)", metric) is not None
