"""Whether a run's samples are enough to show a share or a percentile, and how firmly they do."""

from hilbench.budget.wording import duration
from hilbench.errors import InvalidMeasurement
from hilbench.measurement import confidence
from hilbench.measurement.names import Metric
from hilbench.measurement.quantity import exactly
from hilbench.measurement.reading import Reading, Samples
from hilbench.measurement.span import Span

NO_BOUND = "no run can bound a share at exactly this value; allow a margin such as < 1 ppm, or drop 'bound'"


def samples_needed(metric: Metric, operator: str, target: Span) -> int:
    """A limit of no sample at all, or of every sample, is one on the maximum or minimum: any run shows it."""
    if metric.quantile is not None:
        above, below = 1 - metric.quantile, metric.quantile
    else:
        above, below = target.low, 1 - target.high
    allowed = {"<": [above], ">": [below], "=": [above, below]}[operator[0]]
    return max((confidence.samples_needed(share) for share in allowed if share > 0), default=1)


def can_be_bounded(metric: Metric, operator: str, target: Span) -> bool:
    if metric.statistic != "share":
        return True
    return {"<": target.low > 0, ">": target.high < 1, "=": False}[operator[0]]


def too_short(count: int, needed: int, per_second: float | None) -> str:
    if per_second:
        remedy = f"run for at least {duration(needed / per_second)}"
    else:
        remedy = f"run at least {-(-needed // max(count, 1))} times as long"
    return f"the run is too short to show this: it takes {needed} samples, not {count}; {remedy}"


def sampling_rate(samples: Samples) -> float | None:
    """Samples a second, less the periods that were missed."""
    if not all(one.interval_us for one in samples.series):
        return None
    return sum(1e6 / (one.interval_us or 1) * one.count / (one.count + one.missed) for one in samples.series)


def bound(metric: Metric, observed: Span, samples: Samples, upper: bool) -> Span | None:
    """The one-sided 95 % bound. None where there are too few samples for one."""
    count = samples.distribution.count
    if metric.quantile is None:
        share = confidence.upper_share if upper else confidence.lower_share
        return Span(share(int(observed.low * count), count), share(int(observed.high * count), count))
    rank = (confidence.upper_rank if upper else confidence.lower_rank)(metric.quantile, count)
    return None if rank is None else samples.distribution.at_rank(rank).times(samples.scale)


def stalled(samples: Samples) -> bool:
    """Whether a series missed more than a tenth of its periods."""
    return any(one.missed * 10 > one.count + one.missed for one in samples.series)


def require_comparable(metric: Metric, reading: Reading) -> None:
    """Raises InvalidMeasurement for a share or percentile that is too weak to hold another against."""
    if (samples := reading.samples) is None:
        return
    if stalled(samples):
        raise InvalidMeasurement("stalls hide over a tenth of the periods; compare latency.max instead")
    if metric.quantile is not None:
        count, needed = samples.distribution.count, samples_needed(metric, "==", reading.span)
        if count < needed:
            raise InvalidMeasurement(too_short(count, needed, sampling_rate(samples)))


def hidden_by_stalls(metric: Metric, operator: str, target: Span, observed: Span, samples: Samples) -> str:
    """Why a limit that holds may do so only because a stall is one sample, however long. Else empty."""
    if not stalled(samples):
        return ""
    if metric.threshold is not None:
        threshold, inclusive = metric.threshold.exact, metric.side in (">=", "<")
    else:
        threshold, inclusive = target.low, operator == "<"
    point, late = Span.at(threshold / samples.scale), ">=" if inclusive else ">"
    missed = sum(one.missed for one in samples.series if Span.at(exactly(one.max)).satisfies(late, point))
    count = samples.distribution.count
    due = count + missed
    if metric.quantile is None:
        added = missed if metric.side.startswith(">") else 0
        share = Span((observed.low * count + added) / due, (observed.high * count + added) / due)
        holds = share.satisfies(operator, target)
    elif (rank := confidence.nearest_rank(metric.quantile, due)) <= count:
        holds = samples.distribution.at_rank(rank).times(samples.scale).satisfies(operator, target)
    else:
        holds = operator.startswith(">")
    if holds:
        return ""
    return (
        f"{missed} of {due} periods were missed in stalls and gave no sample, and the limit does not hold "
        "if they count as late; limit latency.max to judge the stalls, or lengthen the interval"
    )
