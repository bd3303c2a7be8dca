"""The slope of a figure over time, with an interval that noise, cycles and single steps all widen."""

import math
from collections.abc import Sequence
from itertools import combinations
from statistics import median
from typing import NamedTuple

FEWEST_POINTS = 6
"""With fewer, the 95 % interval would reach the steepest slope between any two."""
_BLOCKS = 10
_NORMAL_95 = 1.96


class Slope(NamedTuple):
    """In the values' unit for each unit of time."""

    slope: float
    low: float
    high: float


def trend(points: Sequence[tuple[float, float]], resolution: float = 0) -> Slope | None:
    """Theil and Sen's estimate and 95 % interval, for times that rise. None for too few points.

    Neighbouring points are not independent, so each tenth of them counts as one, by its median.
    `resolution` is how much the figure can change unseen.
    """
    if len(points) < FEWEST_POINTS:
        return None
    count = min(len(points), _BLOCKS)
    parts = (points[len(points) * n // count : len(points) * (n + 1) // count] for n in range(count))
    blocks = [(median(time for time, _ in part), median(value for _, value in part)) for part in parts]
    slopes = sorted(_slope(*pair) for pair in combinations(blocks, 2))
    spread = _NORMAL_95 * math.sqrt(count * (count - 1) * (2 * count + 5) / 18)
    outside = max(round((len(slopes) - spread) / 2) - 1, 0)
    # The median passes over a single step near either end, which may be the first of a slow staircase.
    overall = _slope(blocks[0], blocks[-1])
    unseen = resolution / (blocks[-1][0] - blocks[0][0])
    return Slope(
        median(slopes), min(slopes[outside], overall) - unseen, max(slopes[-1 - outside], overall) + unseen
    )


def _slope(earlier: tuple[float, float], later: tuple[float, float]) -> float:
    return (later[1] - earlier[1]) / (later[0] - earlier[0])
