import pytest

from hilbench.workloads import Ptsematest, Signaltest, Sigwaittest, Svsematest

pytestmark = [pytest.mark.hil_systems(), pytest.mark.hil_tune(governor="performance")]


@pytest.mark.hil_duration(smoke="3 s", nightly="125 s", soak="625 s")
def test_signal_round_trip(board, budget, hil_length, cpu, load):
    """How long a signal takes to go round a ring of four threads."""
    loops = {"smoke": 4_000, "nightly": 200_000, "soak": 1_000_000}[hil_length]
    result = board.measure(Signaltest(loops=loops, threads=4, priority=99, cpu=cpu), load=load)
    budget.check(result)


@pytest.mark.hil_duration(smoke="3 s", nightly="200 s", soak="1000 s")
def test_signal_wake_up(board, budget, hil_length, cpu, load):
    """From sending a signal until the thread that waits for it runs."""
    loops = {"smoke": 2_500, "nightly": 200_000, "soak": 1_000_000}[hil_length]
    result = board.measure(Sigwaittest(loops=loops, pairs=2, priority=99, cpu=cpu), load=load)
    budget.check(result)


@pytest.mark.hil_duration(smoke="3 s", nightly="200 s", soak="1000 s")
def test_semaphore_wake_up(board, budget, hil_length, cpu, load):
    """From releasing a System V semaphore until the thread that waits for it runs."""
    loops = {"smoke": 2_500, "nightly": 200_000, "soak": 1_000_000}[hil_length]
    result = board.measure(Svsematest(loops=loops, pairs=2, priority=99, cpu=cpu), load=load)
    budget.check(result)


@pytest.mark.hil_duration(smoke="3 s", nightly="3 min", soak="20 min")
def test_mutex_wake_up(board, budget, hil_length, cpu, load):
    """From unlocking a mutex until the thread that waits for it runs."""
    duration = {"smoke": "3 s", "nightly": "3 min", "soak": "20 min"}[hil_length]
    result = board.measure(Ptsematest(duration=duration, pairs=2, priority=99, cpu=cpu), load=load)
    budget.check(result)
