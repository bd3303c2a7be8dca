"""Long measurements on a board: chained by its supervisor, and added up by the host as they come."""

import pytest

from hilbench import BudgetExceeded
from hilbench.experiment import board_checkpoint
from hilbench.workloads import Cyclictest, InterruptLatency, Stress
from hilbench.workloads.interrupts.responder import loaded
from support.lab import leftovers, open_lab, power
from support.places import SERIAL_ONLY, bench, target
from support.traces import TRACING, stand_in_ftrace
from support.workloads import Windowed


@pytest.fixture(scope="module")
def module_lab(tmp_path_factory):
    boards = {
        "dut": target(files=stand_in_ftrace("simulated trace\n")),
        "serial": target(without=SERIAL_ONLY, userland="busybox", tools=["cyclictest"]),
    }
    with open_lab(tmp_path_factory.mktemp("lab"), **boards) as lab:
        yield lab


@pytest.fixture(params=["dut", "serial"])
def either(request, module_lab):
    yield module_lab.take(request.param)
    module_lab.release()


def count_commands(board, monkeypatch):
    commands = []
    for name in ("run", "query", "listen"):
        real = getattr(board.link, name)
        monkeypatch.setattr(
            board.link, name, lambda *args, real=real: commands.append(args[0]) or real(*args)
        )
    return commands


def test_windows_add_up_and_arrive_without_a_command(either, monkeypatch, watcher):
    commands, counts = count_commands(either, monkeypatch), []
    watcher.after = dict.fromkeys([1, 2], lambda: counts.append((len(commands), "follow.sh" in commands[-1])))
    record = either.measure(Windowed(seconds=7), window="3 s").record
    (series,) = record.measurement.latency.series
    assert series.histogram.counts == {10: 270, 51: 10, 52: 10, 53: 10}
    assert [(window.seconds, window.count) for window in record.windows] == [(3, 100), (2, 100), (2, 100)]
    assert [value for _, value in record.measurement.timelines[0].points] == [51, 52, 53]
    assert record.seconds == 7
    assert counts[0] == counts[1] == (counts[0][0], True)
    assert (leftovers(either), board_checkpoint.folders(either)) == ([], [])


def test_one_load_runs_through_every_window_of_cyclictest(dut, monkeypatch):
    monkeypatch.setattr(board_checkpoint, "discard_spent", lambda board: None)
    result = dut.measure(Cyclictest(duration="4 s", interval="10 ms"), load=Stress(cpu=1), window="2 s")
    assert (
        board_checkpoint.read(dut, *board_checkpoint.folders(dut))[1].measurement.latency
        == result.measurement.latency
    )
    assert result["latency.count"].value == sum(window.count for window in result.record.windows) > 200
    assert {"load at work", "policy, priority and CPU", "slight gaps"} <= {
        check.name for check in result.measurement.checks
    }


def test_a_maximum_stops_the_run_at_the_end_of_its_window(either, watcher):
    with pytest.raises(BudgetExceeded, match=r"latency\.max is 52 us, limit < 52 us"):
        either.measure(Windowed(seconds=3600), window="2 s", stop_on="latency.max < 52 us")
    assert (watcher.maxima_seen, watcher.record.measurement.faults) == ([51, 52], [])
    assert (leftovers(either), board_checkpoint.folders(either)) == ([], [])


def test_cyclictest_stops_itself_and_the_trace(dut, watcher):
    with pytest.raises(BudgetExceeded):
        dut.measure(Cyclictest(duration="12 h"), stop_on="latency.max <= 1 us")
    assert watcher.record.seconds < 30
    assert watcher.trace.text == b"simulated trace\n"
    state = dut.run(f"cd {TRACING}; cat tracing_on events/*/*/enable trace_marker").stdout
    assert state.startswith("1\n" + 6 * "0\n" + "hit latency threshold")


def test_interrupt_latency_runs_in_windows_that_the_board_keeps(tmp_path, monkeypatch):
    monkeypatch.setattr(board_checkpoint, "discard_spent", lambda board: None)
    with open_lab(tmp_path, **bench()) as lab:
        with loaded(board := lab.take("dut")):
            result = board.measure(InterruptLatency(edges=4000), window="3 s")
        lab.release()
        power(board).cycle()
        _, collected = board_checkpoint.read(lab.take("dut"), *board_checkpoint.folders(board))
    assert collected.board.boot_id == result.record.board.boot_id != board.fingerprint.boot_id
    assert (collected.windows, collected.measurement) == (result.record.windows, result.measurement)
    first, second = result.record.windows
    assert result["latency.count"].value == first.count + second.count >= 4000
    assert second.gap > 0
