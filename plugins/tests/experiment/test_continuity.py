"""What a gap between two looks means."""

import pytest

from hilbench.experiment.continuity import whole_window_watched
from hilbench.extend import Latency, Series
from hilbench.supervisor.watch import Watch


@pytest.mark.parametrize(
    ("gap", "delay", "was_stopped", "worst", "periodic", "state"),
    [
        (1.9, 0, False, 0, False, "held"),
        (2.6, 0, False, 0, False, "broken"),
        (0.5, 2.6, False, 0, False, "not observable"),
        (0.5, 2.6, True, 0, False, "broken"),
        (0.5, 11, False, 0, False, "broken"),
        (2.6, 0, False, 0, True, "not observable"),
        (2.6, 0, True, 0, True, "broken"),
        (11, 0, False, 0, True, "broken"),
        (11, 0, False, 10.5, True, "held"),
        (3, 0, True, 2.5, True, "broken"),
    ],
)
def test_a_gap(gap, delay, was_stopped, worst, periodic, state):
    watch = Watch((), (), 9, gap, delay, 0, was_stopped)
    latency = Latency(unit="us", series=(Series(count=9, min=0, mean=0, max=worst * 1e6),))
    check = whole_window_watched(watch, latency, periodic=periodic)
    assert {True: "held", False: "broken", None: "not observable"}[getattr(check, "passed", None)] == state
