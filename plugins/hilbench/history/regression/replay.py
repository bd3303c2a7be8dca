"""Builds a metric's baseline by going through its runs in order, judging each as if it were the latest."""

from collections.abc import Collection

from hilbench.history.regression.baseline import WINDOW, Baseline, Rule
from hilbench.history.regression.trend import Point

_SPIKE_MEMORY = 2 * WINDOW
_SPIKE_MARGIN = 1.5
_LASTING = 3
"""So many runs in a row are no spike."""


class Replay:
    """Runs that stand out wait in a streak, outside the baseline, until a run that does not ends it.

    So a regression never becomes its own baseline, whether or not its runs were gated.
    """

    def __init__(self, rule: Rule, worse: Collection[int]) -> None:
        """`worse` holds 1 if higher is worse, -1 if lower is, or both."""
        self.baseline = Baseline(rule)
        self.last_good: Point | None = None
        self._worse = worse
        self._streak: list[Point] = []
        self._side = 0
        self._taken = 0
        self._spikes: list[tuple[int, int, float]] = []
        self._offers: list[tuple[int, Point]] = []

    def take(self, point: Point) -> None:
        """The next valid run of the baseline branch."""
        self._taken += 1
        if point.accepted is not None:
            self._move_to(point)
            return
        self.adopt_offer(point.value)
        side = self.baseline.side(point.value) if self.baseline.is_ready else 0
        if side != self._side:
            self._end_streak()
        self._side = side
        if side:
            self._streak.append(point)
            self._adopt_improvement()
        elif not point.regressed:
            self.baseline, self.last_good = self.baseline.plus(point.value), point

    def offer(self, point: Point) -> None:
        """A run that was accepted on another branch. It counts once a run reaches its level."""
        self._offers.append((self._taken, point))

    def adopt_offer(self, value: float, branch: str | None = None) -> None:
        """With `branch`, only what was accepted there. An offer that is not merged in time lapses."""
        for taken, point in reversed(self._offers if self.baseline.is_ready else []):
            is_open = self._taken - taken <= WINDOW if branch is None else branch == point.run.branch
            is_nearer = abs(value - point.value) < abs(value - self.baseline.level)
            if is_open and is_nearer and self.baseline.side(value):
                moved = self.baseline.moved_to(point.value)
                if not (moved.side(value) and moved.is_real([value])):
                    self._offers.remove((taken, point))
                    self._move_to(point)
                    return

    def is_regression(self, value: float) -> bool:
        """On its own, or with the streak that it continues: that finds a step which noise hid at first."""
        side = self.baseline.side(value)
        if side not in self._worse:
            return False
        streak = self._streak if side == self._side else []
        # An earlier run that was worse still is no evidence against this one.
        together = [value, *(side * min(side * point.value, side * value) for point in streak)]
        spike = self._spike_height(side)
        if spike is not None and side * value <= side * spike:
            return len(together) >= _LASTING and self.baseline.is_real(together)
        return self.baseline.is_real([value]) or self.baseline.is_real(together)

    def threshold(self, side: int) -> float:
        """Beyond this, one figure alone is a regression."""
        edges = (self.baseline.threshold(side), self._spike_height(side))
        return side * max(side * edge for edge in edges if edge is not None)

    def _adopt_improvement(self) -> None:
        lasts = self._side not in self._worse and len(self._streak) >= self.baseline.rule.least_runs
        if lasts and self.baseline.is_real([point.value for point in self._streak]):
            self._move_to(*self._streak)

    def _end_streak(self) -> None:
        noise = [p.value for p in self._streak if not p.regressed and not self.baseline.is_real([p.value])]
        outliers = [point.value for point in self._streak if self.baseline.is_real([point.value])]
        if len(outliers) == 1:
            self._spikes.append((self._taken, self._side, outliers[0]))
        self.baseline, self._streak = self.baseline.plus(*noise), []

    def _spike_height(self, side: int) -> float | None:
        """How far one run may stray, where lone spikes keep coming back, as with a maximum.

        They stay out of the baseline, where they would hide a small step that lasts. The highest does not
        count, since it may have been a regression that was fixed at once.
        """
        recent = [v for taken, s, v in self._spikes if s == side and self._taken - taken <= _SPIKE_MEMORY]
        if len(recent) < (2 if self.baseline.is_noisy else 3):
            return None
        return self.baseline.farther(sorted(recent, reverse=side > 0)[1], _SPIKE_MARGIN)

    def _move_to(self, *points: Point) -> None:
        self.baseline = self.baseline.moved_to(*(point.value for point in points))
        self.last_good, self._streak, self._side, self._spikes = points[-1], [], 0, []
