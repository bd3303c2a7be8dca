"""What limits ask of a run, known before it starts."""

from collections.abc import Sequence

from hilbench.budget import evidence
from hilbench.budget.limit import Limit
from hilbench.errors import InvalidMeasurement
from hilbench.measurement.distribution import no_distribution
from hilbench.measurement.quantity import Dimension, Quantity
from hilbench.measurement.span import Span


def reach(limits: Sequence[Limit]) -> Quantity | None:
    """The largest latency that a histogram must have a bucket for. It has to end above this."""
    marks = [limit.metric.threshold or limit.target for limit in limits if limit.metric.needs_distribution]
    marks += filter(None, (limit.metric.changed.threshold for limit in limits if limit.metric.changed))
    times = [mark for mark in marks if isinstance(mark, Quantity) and mark.dimension is Dimension.TIME]
    return max(times, key=lambda mark: mark.exact, default=None)


def preflight(
    limits: Sequence[Limit],
    *,
    samples: Sequence[int] | None,
    seconds: float,
    distribution: bool,
    bound: bool = False,
) -> None:
    """Raises InvalidMeasurement for a run that cannot pass. `samples` is what each series will take."""
    problems = [
        f"{limit} cannot be shown by this run, so it was not started: {problem} ({limit.origin})"
        for limit in limits
        if (problem := _problem(limit, samples, seconds, distribution, bound))
    ]
    if problems:
        raise InvalidMeasurement("\n".join(problems))


def _problem(
    limit: Limit, samples: Sequence[int] | None, seconds: float, histogram: bool, bound: bool
) -> str:
    metric, index = limit.metric, limit.metric.series
    if samples is not None and index is not None and index >= len(samples):
        return f"there is no latency[{index}]: the run has {len(samples)} series, counted from 0"
    if not metric.needs_distribution or not metric.is_of_latency:
        return ""
    if not histogram:
        return no_distribution("the workload", verb="gives")
    if isinstance(limit.target, Quantity):
        target = Span.at(limit.target.exact)
    elif metric.quantile is not None:
        target = Span.at(0)  # what a percentile needs does not depend on its target
    else:
        return ""
    if bound and not evidence.can_be_bounded(metric, limit.operator, target):
        return evidence.NO_BOUND
    if samples is None:
        return ""
    count = sum(samples) if index is None else samples[index]
    needed = evidence.samples_needed(metric, limit.operator, target)
    return evidence.too_short(count, needed, count / seconds if seconds else None) if count < needed else ""
