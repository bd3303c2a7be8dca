"""The statistics: is a figure both really and considerably different from those before it?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

WINDOW = 30
FALSE_ALARM = 0.0003
"""For one metric in one run, under normal noise. Fifty metrics then stay below 2 % together."""
_NOISY = 0.05
"""More noise than this is seldom normal: it has long tails, and runs in a row share their causes."""
_NOISY_FREEDOM, _NOISY_COUNT = 15, 3
_GROSS_FACTOR, _GROSS_DEVIATIONS = 3, 4.5
"""Four runs give so wide an interval that it would let a tenfold change through."""


@dataclass(frozen=True)
class Rule:
    least_change: float = 0.1
    least_runs: int = 4
    scale: float = 0
    """What a change is measured against where the baseline touches zero: the limit."""
    step: float = 0
    """The tool's resolution. One step may be rounding alone."""


@dataclass(frozen=True)
class Baseline:
    """The latest runs, in stretches of one level each. The last gives the level, and all give the noise."""

    rule: Rule
    stretches: tuple[tuple[float, ...], ...] = ((),)

    def plus(self, *values: float) -> "Baseline":
        stretches = [*self.stretches[:-1], (*self.stretches[-1], *values)]
        for _ in range(sum(map(len, stretches)) - WINDOW):
            stretches[:1] = [stretches[0][1:]] if len(stretches[0]) > 1 else []
        return Baseline(self.rule, tuple(stretches))

    def moved_to(self, *values: float) -> "Baseline":
        return Baseline(self.rule, (*filter(None, self.stretches), ())).plus(*values)

    @cached_property
    def runs(self) -> int:
        """Each earlier level costs one."""
        return sum(map(len, self.stretches)) - len(self.stretches) + 1

    @property
    def is_ready(self) -> bool:
        return self.runs >= self.rule.least_runs

    @property
    def level(self) -> float:
        return self._back(self._fit[0])

    @property
    def is_noisy(self) -> bool:
        return self._fit[1] > _NOISY * (1 if self._is_positive else self._size)

    def side(self, value: float) -> int:
        """1 or -1 for a figure far enough above or below the level to matter, otherwise 0."""
        distance = value - self.level
        return 0 if abs(distance) <= self._least_distance else 1 if distance > 0 else -1

    def is_real(self, values: Sequence[float]) -> bool:
        """Whether the mean of figures that lie on one side is outside Student's prediction interval."""
        if self._is_positive and min(values) <= 0:
            return True
        mean = sum(map(self._forth, values)) / len(values)
        distance = mean - self._fit[0]
        return abs(distance) > self._reach(1 if distance > 0 else -1, len(values))

    def threshold(self, side: int) -> float:
        """Beyond this, one figure alone is a change."""
        real = self._back(self._fit[0] + side * self._reach(side, 1))
        return side * max(side * real, side * self.level + self._least_distance)

    def farther(self, value: float, factor: float) -> float:
        """The figure that is so many times as far from the level."""
        if self._is_positive and value <= 0:
            return value
        return self._back(self._fit[0] + factor * (self._forth(value) - self._fit[0]))

    @cached_property
    def _least_distance(self) -> float:
        # The hair keeps the rounding of logarithms from deciding.
        return max(self.rule.least_change * self._size, self.rule.step) * (1 + 1e-9)

    @property
    def _size(self) -> float:
        return abs(self.level) if self._is_positive else max(abs(self.level), self.rule.scale)

    def _reach(self, side: int, count: int) -> float:
        (mean, deviation), freedom = self._fit, self.runs - 1
        if self.is_noisy:
            freedom, count = min(freedom, _NOISY_FREEDOM), min(count, _NOISY_COUNT)
        reach = _quantile(freedom) * deviation * math.sqrt(1 / count + 1 / len(self.stretches[-1]))
        if not self._is_positive:
            return reach
        farthest = math.log((max if side > 0 else min)(self.stretches[-1]))
        gross = abs(farthest - mean) + math.log(_GROSS_FACTOR)
        return min(reach, max(gross, _GROSS_DEVIATIONS * deviation))

    @cached_property
    def _is_positive(self) -> bool:
        """Then noise is taken as a factor, which suits the long upper tail of latencies."""
        return min(map(min, self.stretches)) > 0

    def _forth(self, value: float) -> float:
        return math.log(value) if self._is_positive else value

    def _back(self, value: float) -> float:
        return math.exp(min(value, 700)) if self._is_positive else value

    @cached_property
    def _fit(self) -> tuple[float, float]:
        """The last stretch's mean, and the pooled standard deviation."""
        mean = squares = 0.0
        for stretch in self.stretches:
            values = list(map(math.log, stretch)) if self._is_positive else stretch
            mean = math.fsum(values) / len(values)
            squares += sum((value - mean) * (value - mean) for value in values)
        return mean, math.sqrt(squares / max(self.runs - 1, 1))


@cache
def _quantile(freedom: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - FALSE_ALARM))


def resolution(values: Sequence[float]) -> float:
    """1 for a tool that prints whole numbers."""
    return float(all(value == round(value) for value in values))
