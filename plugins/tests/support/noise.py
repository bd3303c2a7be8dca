"""How often the regression gate is wrong on seeded synthetic histories."""

import random

from hilbench.history.regression.baseline import Rule
from hilbench.history.regression.replay import Replay
from hilbench.history.regression.trend import Point
from hilbench.history.run import Run

METRICS, RUNS, NOISE, STEP = 50, 30, 0.03, 0.2
_RUN = Run()


def replayed(values, worse=1, rule=None):
    replay = Replay(rule or Rule(), {worse})
    for value in values:
        replay.take(Point(_RUN, "", value))
    return replay


def synthetic_rates(suites, runs_each, worse=1, seed=1):
    """The share of runs with a false alarm on any of 50 metrics, and the share of steps caught at once."""
    generator = random.Random(seed)
    alarms = caught = 0
    for _ in range(suites):
        levels = [10 ** generator.uniform(0, 4) for _ in range(METRICS)]
        gates = [
            (level, replayed([level * generator.gauss(1, NOISE) for _ in range(RUNS)], worse))
            for level in levels
        ]
        for _ in range(runs_each):
            figures = [(level * generator.gauss(1, NOISE), gate) for level, gate in gates]
            alarms += any(gate.is_regression(value) for value, gate in figures)
            caught += sum(gate.is_regression(value * (1 + worse * STEP)) for value, gate in figures)
    return alarms / (suites * runs_each), caught / (suites * runs_each * METRICS)
