"""The interval of a change, against known truths."""

import random

import pytest
from scipy import stats

from hilbench.measurement.change.interval import base_goes_first, paired, unpaired


def noisy(rng, level, count, noise=0.1):
    return [rng.gauss(level, level * noise) for _ in range(count)]


def drifting(rounds, step, factor=1.0):
    """Each measurement is `step` higher than the one before it."""
    sides = [], []
    for index in range(rounds):
        for turn, side in enumerate((0, 1) if base_goes_first(index) else (1, 0)):
            sides[side].append((100 + step * (2 * index + turn)) * (factor if side else 1))
    return sides


def test_each_two_rounds_have_both_orders():
    assert all(base_goes_first(index) != base_goes_first(index + 1) for index in range(0, 200, 2))


@pytest.mark.parametrize("rounds", [4, 7, 10])
def test_a_steady_drift_is_neither_change_nor_noise(rounds):
    found = paired(*drifting(rounds, step=3)).interval()
    assert (found.low, found.estimate, found.high) == (0, 0, 0)


def test_a_change_shows_through_a_drift():
    found = paired(*drifting(10, step=3, factor=1.2)).interval()
    assert (found.low, found.high) == pytest.approx((0.2, 0.2), abs=0.005)


def test_exact_figures_give_an_exact_change():
    found = paired([0.1] * 5, [0.105] * 5).interval()
    assert (found.low, found.high) == (0.05, 0.05)


def test_with_a_steady_base_it_is_students_interval():
    candidate = [11.0, 12.5, 11.8]
    expected = stats.ttest_1samp([value / 10 - 1 for value in candidate], 0).confidence_interval()
    found = paired([10.0] * 3, candidate).interval()
    assert (found.low, found.high) == pytest.approx(tuple(expected))


def test_a_base_that_may_be_zero_bounds_nothing():
    assert not paired([0, 0, 0, 9], [1, 2, 1, 2]).interval().is_bounded


def test_higher_is_positive_below_zero_too():
    assert unpaired([-10, -10], [-8, -8]).interval().estimate == 0.2


def test_one_run_each_shows_no_noise():
    assert unpaired([1], [2]) is None


@pytest.mark.parametrize(
    ("method", "sizes"), [(paired, (2, 2)), (paired, (9, 9)), (unpaired, (3, 8)), (unpaired, (6, 1))]
)
def test_it_holds_the_truth_95_times_in_100(method, sizes):
    rng = random.Random(1)
    found = [method(noisy(rng, 10, sizes[0]), noisy(rng, 11, sizes[1])).interval() for _ in range(1500)]
    assert 0.93 < sum(0.1 in each for each in found) / len(found) < 0.97


def test_looking_after_each_round_keeps_the_risk():
    rng, misses = random.Random(2), {"only": 0, "early": 0}
    for _ in range(300):
        base, candidate = noisy(rng, 10, 30), noisy(rng, 11, 30)
        looks = [paired(base[:count], candidate[:count]) for count in range(2, 31)]
        misses["only"] += any(0.1 not in means.interval() for means in looks)
        misses["early"] += any(0.1 not in means.interval("early") for means in looks) or (
            0.1 not in looks[-1].interval("last")
        )
    assert misses["early"] <= 0.05 * 300 < 0.2 * 300 < misses["only"]


def test_the_count_to_decide_is_the_textbook_sample_size():
    means = unpaired([100.0] * 3, [84.0, 104.0, 124.0])
    assert 0.1 in means.interval()
    enough = (count for count in range(4, 99) if stats.t.ppf(0.975, count - 1) * 20 / count**0.5 < 110 - 104)
    assert means.count_to_decide(0.1) == next(enough)
    assert means.count_to_decide(0.04) is None
