import pytest

from hilbench.workloads import Cyclictest

pytestmark = [pytest.mark.hil_systems(), pytest.mark.hil_tune(governor="performance")]


@pytest.mark.hil_duration(smoke="3 s", nightly="10 min", soak="12 h")
def test_scheduling_jitter(board, budget, hil_length, cpu, load):
    """How late a real-time thread wakes from a 1 ms sleep, under load."""
    duration = {"smoke": "3 s", "nightly": "10 min", "soak": "12 h"}[hil_length]
    result = board.measure(Cyclictest(duration=duration, interval="1 ms", priority=99, cpu=cpu), load=load)
    budget.check(result)
