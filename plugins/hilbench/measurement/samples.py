"""Whether a measurement rests on any sample at all."""

import re

from hilbench.measurement.measurement import Check, Measurement

SAMPLES = "samples taken"
_COUNT = re.compile(r"(?:(.+)\.)?(?:count|samples)")


def require_samples(measurement: Measurement) -> Measurement:
    """With a broken check if it has none, unless another already says why."""
    if measurement.faults or not _is_empty(measurement):
        return measurement
    detail = f"{measurement.tool} took no samples; measure again"
    return measurement.with_checks(Check(name=SAMPLES, passed=False, detail=detail))


def _is_empty(measurement: Measurement) -> bool:
    if measurement.latency is not None:
        return not any(series.count > 0 and not series.excluded for series in measurement.latency.series)
    names = [*measurement.values, *measurement.ranges]
    if measurement.distributions and not names:
        return not any(one.count > 0 for each in measurement.distributions.values() for one in each.series)
    counts = (_COUNT.fullmatch(name) for name, figure in measurement.values.items() if figure.value <= 0)
    for count in filter(None, counts):
        # A count of something else, as in errors.count, may well be 0.
        others = [name for name in names if name != count[0]]
        if count[0] == "samples" or (count[1] or "").partition("[")[0] == "latency":
            return True
        if others and all(name.startswith(f"{count[1] or 'latency'}.") for name in others):
            return True
    return False
