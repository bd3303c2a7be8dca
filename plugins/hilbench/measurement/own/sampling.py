"""Turns a list of samples into a distribution."""

import math
from collections import Counter
from collections.abc import Mapping
from decimal import MAX_PREC, Context, Decimal
from fractions import Fraction

from hilbench.measurement.latency import Histogram, Latency, Series

MOST_BUCKETS = 50_000
"""With more different values than this, the buckets are widened, and a percentile is a narrow range."""
_UNROUNDED = Context(prec=MAX_PREC)


def distribution(samples: Mapping[int | float, int], unit: str) -> Latency:
    """`samples` says how often each value was seen. There is at least one."""
    written = {_UNROUNDED.normalize(Decimal(repr(value))): times for value, times in samples.items()}
    finest = max(min(int(value.as_tuple().exponent) for value in written), -300)
    steps = {math.floor(_UNROUNDED.scaleb(value, -finest)): times for value, times in written.items()}
    count = sum(steps.values())
    mean = Fraction(sum(step * times for step, times in steps.items()), count) * Fraction(10) ** finest
    exponent = finest
    # A width of 1 would say that a tool printed whole numbers.
    while len(steps) > MOST_BUCKETS or (exponent == 0 and finest < 0):
        wider: Counter[int] = Counter()
        for step, times in steps.items():
            wider[step // 10] += times
        steps, exponent = wider, exponent + 1
    histogram = Histogram(
        counts=dict(sorted(steps.items())),
        width=10**exponent if exponent >= 0 else float(f"1e{exponent}"),
        exact=exponent == finest,
    )
    series = Series(count=count, min=min(samples), mean=float(mean), max=max(samples), histogram=histogram)
    return Latency(unit=unit, series=(series,))
