"""Holds a measurement against its limits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any

from hilbench.budget import evidence
from hilbench.budget.boot_blame import longest_stage
from hilbench.budget.change import KnownChange, as_quantity, describe
from hilbench.budget.comparison import Comparison
from hilbench.budget.judgement import Finding, Judgement, Verdict
from hilbench.budget.limit import Limit, Relative, bad_limit, require_same
from hilbench.budget.wording import figure
from hilbench.errors import InputError, InvalidMeasurement
from hilbench.measurement.catalogue import COMMON
from hilbench.measurement.flow.blame import blame
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.names import Metric
from hilbench.measurement.quantity import Dimension, Quantity, units_of
from hilbench.measurement.reading import Reading, dimension_in, is_known, names_in, not_in, read
from hilbench.measurement.samples import require_samples
from hilbench.measurement.span import Span
from hilbench.measurement.spelling import nearest, suggest

NO_LIMIT = "no limit applies, so nothing was checked; give a limit, or add an entry to the budget file"


def judge(
    measurement: Measurement,
    limits: Sequence[Limit],
    *,
    baselines: Mapping[str, Measurement] = MappingProxyType({}),
    bound: bool = False,
) -> Judgement:
    """Raises InputError for a limit that is itself wrong, even if the measurement is invalid too."""
    for limit in limits:
        try:
            _check_names(limit, measurement, baselines)
        except InputError as error:
            raise bad_limit(limit, error) from None
    faults = [*faults_of(measurement), *([] if limits else [NO_LIMIT])]
    if faults:
        return Judgement(faults=tuple(faults))
    return Judgement(findings=tuple(_finding(limit, measurement, baselines, bound) for limit in limits))


def faults_of(measurement: Measurement) -> list[str]:
    """Why no figure of this measurement may be used."""
    return require_samples(measurement).faults


def _check_names(limit: Limit, measurement: Measurement, baselines: Mapping[str, Measurement]) -> None:
    def dimension(of: Measurement, metric: Metric) -> Dimension | None:
        given = names_in(of)
        # A run that went wrong may lack a workload's own metrics, so only a near miss is surely a slip.
        if not is_known(of, metric) and (not of.faults or nearest(metric.name, [*COMMON, *given], 0.8)):
            raise not_in(of, metric)
        return dimension_in(of, metric)

    if (changed := limit.metric.changed) is not None:
        if measurement.rounds is None:
            raise InputError("only the result of board.compare has a change; this is a single measurement")
        for side in (measurement.rounds.base, measurement.rounds.candidate):
            dimension(side[-1], changed)
        return
    kind, target = dimension(measurement, limit.metric), limit.target
    if isinstance(target, Quantity):
        if kind is not None and kind is not target.dimension:
            raise InputError(f"{limit.metric.name} is {kind.value}, but {target} is not; {units_of(kind)}")
        return
    if target.baseline is not None and target.baseline not in baselines:
        remedy = suggest(target.baseline, baselines) if baselines else "measure it first, under that name"
        raise InputError(f"there is no measurement named {target.baseline!r}; {remedy}")
    other = dimension(_source(target, measurement, baselines), target.metric)
    require_same(limit.metric.name, kind, target.metric.name, other)


def _source(relative: Relative, own: Measurement, baselines: Mapping[str, Measurement]) -> Measurement:
    return own if relative.baseline is None else baselines[relative.baseline]


def _finding(
    limit: Limit, measurement: Measurement, baselines: Mapping[str, Measurement], bound: bool
) -> Finding:
    condition, name = limit.condition, limit.metric.name
    try:
        if measurement.rounds is not None and limit.metric.changed is not None:
            return _change_finding(limit, KnownChange.of(measurement.rounds, limit.metric.changed))
        reading = read(measurement, limit.metric)
        if isinstance(limit.target, Relative):
            other = _baseline(limit.target, _source(limit.target, measurement, baselines), reading)
            target, unit = other.span, reading.unit
            condition += f" = {figure(target, unit, (reading.span.low, reading.span.high))}"
            reading = replace(reading, doubt=reading.doubt if other.span.is_exact else other.doubt)
        else:
            target, unit = Span.at(limit.target.exact), limit.target.unit
    except InvalidMeasurement as error:
        return _describe(limit, "invalid", f"{name} cannot be held to the limit {condition}: {error}")
    comparison = Comparison(limit, reading, target, unit, bound)
    verdict, remark = comparison.outcome()
    if verdict == "fail":
        cause = blame(measurement.flow, limit.metric, reading.span.low)
        remark = "; ".join(filter(None, (remark, cause, longest_stage(measurement.values, name))))
    return _describe(
        limit,
        verdict,
        f"{name} is {comparison.shown}, limit {condition}: {remark}",
        value=Quantity.from_exact(reading.span.low, reading.unit) if reading.span.is_exact else None,
        shown=comparison.shown,
        headroom=None if verdict == "invalid" else comparison.headroom(verdict == "pass"),
        latency_mark=_latency_mark(limit.metric, Quantity.from_exact(target.low, unit)),
    )


def _change_finding(limit: Limit, known: KnownChange) -> Finding:
    assert isinstance(limit.target, Quantity)
    verdict, remark, headroom = known.outcome(limit.operator, limit.target.exact)
    shown = describe(known.interval, limit.target.exact)
    message = f"{limit.metric.name} is {shown}, limit {limit.condition}: {remark}"
    return _describe(
        limit, verdict, message, value=as_quantity(known.interval), shown=shown, headroom=headroom
    )


def _baseline(relative: Relative, measurement: Measurement, subject: Reading) -> Reading:
    """The other figure, times the factor."""
    try:
        if faults := faults_of(measurement):
            raise InvalidMeasurement("; ".join(faults))
        reading = read(measurement, relative.metric)
        evidence.require_comparable(relative.metric, reading)
    except InvalidMeasurement as error:
        where = (
            f"in the baseline {relative.baseline!r}" if relative.baseline else f"for {relative.metric.name}"
        )
        raise InvalidMeasurement(f"{where}, {error}") from None
    alike = relative.factor == 1 and subject.unrounded is not None
    span = reading.against(subject.span) if alike else reading.unrounded or reading.span
    return replace(reading, span=span.times(relative.factor))


def _latency_mark(metric: Metric, target: Quantity) -> Quantity | None:
    if not metric.is_of_latency:
        return None
    return target if metric.statistic in ("min", "mean", "max", "percentile") else metric.threshold


def _describe(limit: Limit, verdict: Verdict, message: str, **figures: Any) -> Finding:
    return Finding(
        verdict=verdict,
        limit=str(limit),
        metric=limit.metric.name,
        condition=limit.condition,
        origin=limit.origin,
        baseline=limit.baseline,
        relative=isinstance(limit.target, Relative),
        message=" ".join(f"{message} ({limit.origin})".splitlines()),
        **figures,
    )
