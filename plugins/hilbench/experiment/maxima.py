"""The limits at which a measurement can stop early: once broken, they stay broken."""

import math
from collections.abc import Sequence

from hilbench.budget.limit import Limit, parse_limit
from hilbench.errors import InputError
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.quantity import Quantity
from hilbench.measurement.reading import counted_series


def is_maximum(limit: Limit) -> bool:
    is_ceiling = limit.operator in ("<", "<=") and isinstance(limit.target, Quantity)
    return is_ceiling and limit.metric.is_of_latency and limit.metric.statistic in ("max", "jitter")


def worst_sample(measurement: Measurement) -> float:
    """In microseconds."""
    latency = measurement.latency
    assert latency is not None
    return Quantity(value=max(one.max for one in counted_series(latency, None)), unit=latency.unit).to("us")


def parse_maximum(text: str) -> Limit:
    limit = parse_limit(text, "stop_on")
    if not is_maximum(limit):
        raise InputError(
            f"stop_on: only a maximum is broken for good before the run ends, and {text!r} is not one;"
            " give a limit such as 'latency.max < 200 us'"
        )
    return limit


def highest_allowed(maxima: Sequence[Limit], *, periodic: bool) -> int | None:
    """In whole microseconds. A sample above it breaks a limit, whichever thread takes it."""
    allowed = []
    for limit in maxima:
        if limit.metric.series is None and (periodic or limit.metric.statistic == "max"):
            assert isinstance(limit.target, Quantity)
            target = limit.target.exact * 10**6
            allowed.append(math.ceil(target) - 1 if limit.operator == "<" else math.floor(target))
    # To the tools, 0 means no limit, and they count in 32 bits.
    return min(max(min(allowed), 1), 2**31 - 2) if allowed else None
