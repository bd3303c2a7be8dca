"""The trend of a figure over time, on seeded series whose true slope is known."""

import random

import pytest
from scipy.stats import theilslopes

from hilbench.workloads.cost.slope import trend

TIMES = range(100)


def series(shape):
    return [(time, shape(time)) for time in TIMES]


def test_it_agrees_with_scipy_and_is_never_narrower():
    chance = random.Random(1)
    for count in range(6, 11):
        points = [(time, 3 * time + chance.gauss(0, 5)) for time in range(count)]
        ours, theirs = trend(points), theilslopes([value for _, value in points], range(count))
        assert ours.slope == pytest.approx(theirs.slope)
        assert ours.low <= theirs.low_slope + 1e-9
        assert ours.high >= theirs.high_slope - 1e-9


@pytest.mark.parametrize("memory", [0, 0.7])
def test_the_interval_covers_the_true_slope_also_where_noise_lingers(memory):
    chance, covered = random.Random(2), 0
    for _ in range(400):
        noise, points = 0, []
        for time in TIMES:
            noise = memory * noise + chance.gauss(0, 10)
            points.append((time, 2 * time + noise))
        found = trend(points)
        covered += found.low <= 2 <= found.high
    assert covered >= 0.93 * 400


def test_short_peaks_do_not_tilt_it():
    assert trend(series(lambda time: 5000 if time in (3, 50, 97, 99) else 10)) == (0, 0, 0)


@pytest.mark.parametrize("at", [10, 50, 90])
def test_one_step_is_neither_flat_nor_a_leak(at):
    found = trend(series(lambda time: 900 * (time >= at)))
    assert found.low <= 0
    assert found.high >= 10


@pytest.mark.parametrize("period", [7, 20, 33])
def test_a_sawtooth_is_no_leak_but_one_that_rises_is(period):
    level, rising = (trend(series(lambda time, leak=leak: time % period + leak * time)) for leak in (0, 2))
    assert level.low <= 0 <= level.high < rising.low <= 2 <= rising.high


def test_what_the_readings_cannot_show_widens_the_interval():
    assert trend(series(lambda time: 7), resolution=900) == (0, -10, 10)


def test_too_few_points():
    assert trend([(time, time) for time in range(5)]) is None
