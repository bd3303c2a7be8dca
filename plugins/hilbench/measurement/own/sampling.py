"""Turns a list of samples into a distribution."""

import math
from collections import Counter
from collections.abc import Mapping
from decimal import MAX_PREC, Context, Decimal
from fractions import Fraction

from hilbench.measurement.addition import add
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
    histogram = _histogram(steps, finest, is_exact=True)
    series = Series(count=count, min=min(samples), mean=float(mean), max=max(samples), histogram=histogram)
    return Latency(unit=unit, series=(series,))


def joined(earlier: Latency, later: Latency) -> Latency:
    """Of two that `distribution` or this gave, in one unit."""
    parts = [each.series[0].histogram for each in (earlier, later)]
    found = [(part, Decimal(repr(part.width)).adjusted()) for part in parts if part is not None]
    exponent = max([min(its for _, its in found), *(its for part, its in found if not part.exact)])
    steps: Counter[int] = Counter()
    for part, its in found:
        for step, times in part.counts.items():
            steps[step * 10 ** max(its - exponent, 0) // 10 ** max(exponent - its, 0)] += times
    histogram = _histogram(steps, exponent, is_exact=all(part.exact for part, _ in found))
    bare = (each.model_copy(update={"series": (_with(each, None),)}) for each in (earlier, later))
    return Latency(unit=earlier.unit, series=(_with(add(*bare), histogram),))


def _with(samples: Latency, histogram: Histogram | None) -> Series:
    return samples.series[0].model_copy(update={"histogram": histogram})


def _histogram(steps: Mapping[int, int], finest: int, *, is_exact: bool) -> Histogram:
    """`steps` are in units of ten to the power of `finest`."""
    exponent = finest
    # A width of 1 would say that a tool printed whole numbers.
    while len(steps) > MOST_BUCKETS or (exponent == 0 and finest < 0):
        wider: Counter[int] = Counter()
        for step, times in steps.items():
            wider[step // 10] += times
        steps, exponent = wider, exponent + 1
    return Histogram(
        counts=dict(sorted(steps.items())),
        width=10**exponent if exponent >= 0 else float(f"1e{exponent}"),
        exact=is_exact and exponent == finest,
    )
