"""The 95 % interval of a change: one side's mean over the other's, less one.

Each round, or each run, counts as one value, because the samples within it depend on each other.
The interval is Fieller's, which allows for the noise in both means.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, variance
from typing import Literal

Look = Literal["only", "early", "last"]
"""`only`: the number of values was fixed beforehand. Whoever looks after each value, and stops once the
interval decides, takes `early` looks, and one `last` look when time is up. All of those hold together."""

_RISK = 0.05
_LEAST_FOR_ORDER = 4
MOST_ROUNDS = 100_000


@dataclass(frozen=True)
class Interval:
    """As fractions: 0.2 is 20 % more. Both ends are infinite if the base cannot be told from zero."""

    estimate: float
    low: float
    high: float

    @property
    def is_bounded(self) -> bool:
        return math.isfinite(self.low) and math.isfinite(self.high)

    def __contains__(self, change: float) -> bool:
        return self.low <= change <= self.high


@dataclass(frozen=True)
class Means:
    """The means of two sides, with their variances and their covariance."""

    base: float
    candidate: float
    base_variance: float
    candidate_variance: float
    covariance: float
    count: float
    freedom: float
    """Degrees of freedom."""

    def interval(self, look: Look = "only") -> Interval:
        """The base must not be zero. A change is positive if the candidate is higher."""
        ratio, sign = self.candidate / self.base, math.copysign(1, self.base)
        scale = _critical_value(self.count, self.freedom, look) ** 2 / self.base**2
        ends = [-math.inf, math.inf]
        if math.isfinite(scale) and (firmness := 1 - scale * self.base_variance) > 0:
            # The ratios r at which `candidate - r * base` lies just within its own noise, as steps from ours.
            tilt = scale * (ratio * self.base_variance - self.covariance)
            noise = self.candidate_variance - 2 * ratio * self.covariance + ratio**2 * self.base_variance
            reach = math.sqrt(tilt**2 + firmness * scale * max(noise, 0))
            ends = [ratio + (tilt - reach) / firmness, ratio + (tilt + reach) / firmness]
        # Rounded, or 105 over 100 would come out a little beside 5 %.
        estimate, *changes = (round(sign * (each - 1), 9) + 0.0 for each in (ratio, *ends))
        return Interval(estimate, min(changes), max(changes))

    def differ(self, look: Look = "only") -> bool:
        """Whether the interval leaves zero out. Here the base may be zero."""
        noise = max(self.base_variance + self.candidate_variance - 2 * self.covariance, 0)
        return abs(self.candidate - self.base) > _critical_value(self.count, self.freedom, look) * math.sqrt(
            noise
        )

    def count_to_decide(self, change: float, look: Look = "only") -> int | None:
        """About how many values a side needs to leave `change` out, if the figures stay as they are."""
        counts = range(math.floor(self.count) + 1, MOST_ROUNDS + 1)
        found = bisect_left(counts, True, key=lambda count: change not in self._with(count).interval(look))
        return counts[found] if found < len(counts) else None

    def _with(self, count: int) -> "Means":
        share = self.count / count
        return replace(
            self,
            base_variance=self.base_variance * share,
            candidate_variance=self.candidate_variance * share,
            covariance=self.covariance * share,
            count=count,
            freedom=self.freedom + count - self.count,
        )


def base_goes_first(round_index: int) -> bool:
    """AB BA BA AB BA AB AB BA ...: a steady drift cancels in two rounds, and a curved one in four."""
    return round_index.bit_count() % 2 == 0


def paired(base: Sequence[float], candidate: Sequence[float]) -> Means:
    """From two or more rounds in the order of `base_goes_first`.

    Both orders weigh the same, and what it costs to go second does not count as noise.
    """
    orders: dict[bool, list[tuple[float, float]]] = {}
    for index, pair in enumerate(zip(base, candidate, strict=True)):
        orders.setdefault(len(base) < _LEAST_FOR_ORDER or base_goes_first(index), []).append(pair)
    groups = list(orders.values())
    centres = [(fmean(b for b, _ in group), fmean(c for _, c in group)) for group in groups]
    residuals = [
        (b - centre[0], c - centre[1])
        for group, centre in zip(groups, centres, strict=True)
        for b, c in group
    ]
    freedom = len(base) - len(groups)
    weight = sum(1 / len(group) for group in groups) / len(groups) ** 2 / freedom
    return Means(
        base=fmean(b for b, _ in centres),
        candidate=fmean(c for _, c in centres),
        base_variance=weight * sum(b * b for b, _ in residuals),
        candidate_variance=weight * sum(c * c for _, c in residuals),
        covariance=weight * sum(b * c for b, c in residuals),
        count=len(base),
        freedom=freedom,
    )


def unpaired(base: Sequence[float], candidate: Sequence[float]) -> Means | None:
    """From runs that did not take turns. None for one run each, which shows no noise.

    A side with one run is taken to be as noisy as the other.
    """
    sizes = len(base), len(candidate)
    spreads = [variance(side) if len(side) > 1 else None for side in (base, candidate)]
    known = [spread for spread in spreads if spread is not None]
    if not known:
        return None
    old, new = ((known[0] if s is None else s) / size for s, size in zip(spreads, sizes, strict=True))
    if len(known) == 1 or not old + new:
        freedom = float(sum(sizes) - 2)
    else:  # Welch's
        freedom = (old + new) ** 2 / (old**2 / (sizes[0] - 1) + new**2 / (sizes[1] - 1))
    return Means(fmean(base), fmean(candidate), old, new, 0.0, min(sizes), freedom)


def _critical_value(count: float, freedom: float, look: Look) -> float:
    """How many standard errors an interval reaches. The early looks share one half of the risk."""
    if look == "early":
        return _at_any_time(count, freedom, _RISK / 2)
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - (_RISK if look == "only" else _RISK / 2) / 2))


def _at_any_time(count: float, freedom: float, risk: float) -> float:
    """The t at which the likelihood ratio of a standard normal mixture of effect sizes reaches 1 / risk.

    That ratio is a martingale, so the chance that it ever gets there is at most `risk`.
    """
    shrink = 1 / (1 + count)
    root = (risk**2 * shrink) ** (1 / (freedom + 1))
    return math.sqrt(freedom * (1 - root) / (root - shrink)) if root > shrink else math.inf
