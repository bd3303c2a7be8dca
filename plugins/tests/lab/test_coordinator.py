"""Whole runs against labgrid's own coordinator and exporter."""

import signal

import pytest

from support.coordinator import Services
from support.holding import Runs, entered
from support.stock_board import stock_board, wait_until


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    folder = tmp_path_factory.mktemp("services")
    with stock_board(folder) as stock, Services(stock, folder) as services:
        yield services


@pytest.fixture
def runs(services, tmp_path):
    services.start()
    with Runs(tmp_path, services.enter) as runs:
        runs.place(dut=services.target())
        yield runs


def test_a_signal_releases_the_place_and_cancels_the_reservation(runs):
    first = runs.start("first").reaches_gate()
    second = runs.start("second", HILBENCH_PRIORITY="5").says(f"pid {first.process.pid})")
    assert "of at most 1800 s, at priority 5" in second.output
    assert runs.states() == [[("bench-1", "held"), ("bench-1", "waiting")], [("bench-1", "held")]]

    second.process.send_signal(signal.SIGINT)
    assert second.status() == 2
    first.process.terminate()
    assert first.status() == 2
    assert runs.states() == [[], []]


def test_a_dead_runs_place_is_reclaimed_and_a_stopped_runs_is_not(runs, services):
    holder = runs.start("holder").reaches_gate()
    holder.process.send_signal(signal.SIGSTOP)
    status, output = runs.hilbench("lab", "reclaim", "--silent", "bench-1")
    assert (status, "the run is alive" in output) == (1, True)

    holder.process.kill()
    holder.status()
    # The pool's other place has no exporter, and the coordinator offers that one first.
    runs.place(dut=services.target(None, tags={"board": "bench"}))
    run = runs.run()
    assert (run.status, "reclaimed bench-1 from" in run.output) == (0, True)
    assert entered(runs.folder)[-1] == ("plain", "bench-1")


def test_a_shell_opens_on_the_named_place_of_a_pool(runs, services):
    runs.place(dut=services.target(None, tags={"board": "bench"}))
    status, output = runs.hilbench("shell", "--lg-env=place.yaml")
    assert (status, "choose one board with --hil-board: bench-0, bench-1" in output) == (2, True)
    status, output = runs.hilbench("shell", "--lg-env=place.yaml", "--hil-board=bench-1")
    assert (status, "dut (bench-1) is locked until you leave its shell" in output) == (0, True)
    status, output = runs.hilbench("shell", "--lg-env=place.yaml", "--hil-board=bench-2")
    assert (status, "has no such board" in output) == (2, True)


def test_a_measurement_stops_when_its_place_is_taken_and_the_next_test_gets_it_back(runs, services):
    runs.write(
        "test_gated.py",
        """
        from support.workloads import Scripted

        def test_long(board, budget):
            budget.check(board.measure(Scripted(script="sleep 617", seconds=600)), "latency.max < 1 s")

        def test_next(board):
            pass
        """,
    )
    run = runs.start("run")

    def is_measuring():
        return "sleep\x00617" in services.stock.board.run("cat /proc/[0-9]*/cmdline", check=False).stdout

    wait_until(is_measuring, "it measures")
    runs.labgrid_client("-p", "bench-1", "release", "--kick")
    assert run.status() == 1
    assert not is_measuring()
    assert "dut is no longer this run's alone: the place bench-1 was released by someone else" in run.output
    assert "1 failed, 1 passed" in run.output


def test_a_test_is_invalid_if_the_coordinator_forgot_its_hold(runs, services):
    runs.write("test_next.py", "def test_next(board): pass")
    run = runs.start("run").reaches_gate()
    services.stop("coordinator", "exporter")
    services.start()
    assert run.finish() == 1
    assert "or the coordinator restarted" in run.output
    assert "1 failed, 1 passed" in run.output


def test_status_explains_an_absent_coordinator_without_labgrids_log(runs):
    status, output = runs.hilbench("lab", "status", "-x", "127.0.0.1:1")
    assert (status, "does not answer" in output, "ERROR:root" in output) == (3, True, False)
