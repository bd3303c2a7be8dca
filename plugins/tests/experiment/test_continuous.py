"""Long runs of what must not be restarted: a process's cost, a user's program and iperf3."""

import json
import shlex
import signal
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from hilbench import BoardFault, InvalidMeasurement
from hilbench.errors import SoftwareCrash
from hilbench.experiment import board_checkpoint
from hilbench.workloads import Iperf3, ProcessCost, Program, Stress
from support import vendors
from support.lab import leftovers, open_lab, power
from support.places import SERIAL_ONLY, target
from support.workloads import LEAKING

COOLER = f"{vendors.THERMAL}/cooling_device0/cur_state"


@pytest.fixture(scope="module")
def module_lab(tmp_path_factory):
    boards = {
        "dut": target(
            files=vendors.cooler(0, "cpufreq-cpu0"), options={"peer": "far", "address": "10.77.0.1"}
        ),
        "far": target(options={"address": "10.77.0.2"}),
        "serial": target(without=SERIAL_ONLY, userland="busybox"),
    }
    with open_lab(tmp_path_factory.mktemp("lab"), **boards) as lab:
        yield lab


@pytest.fixture
def kept(dut, monkeypatch):
    """Gives the record that `hilbench collect` would make of the board's copy."""
    monkeypatch.setattr(board_checkpoint, "discard_spent", lambda board: None)
    yield lambda: board_checkpoint.read(dut, *board_checkpoint.folders(dut))[1]
    monkeypatch.undo()
    board_checkpoint.discard_spent(dut)


def test_a_process_runs_once_through_all_the_windows(dut, kept):
    command = f"echo started >>/tmp/starts; exec {shlex.join(LEAKING)}"
    result = dut.measure(ProcessCost(command=command, duration="9 s"), load=Stress(cpu=1), window="3 s")
    windows = result.record.windows
    assert dut.run("cat /tmp/starts").stdout == "started\n"
    assert len(windows) >= 3
    for earlier, later in pairwise(windows):
        assert later.start == pytest.approx(earlier.start + earlier.seconds, abs=0.02)
    assert 1 < result["rss.growth"].to("MB/s") < 4
    assert {"load at work", "full length", "processes alive"} <= {c.name for c in result.measurement.checks}
    collected = kept()
    assert collected.windows == windows
    assert collected.measurement.values["rss.growth"] == result["rss.growth"]
    assert leftovers(dut) == []


def test_a_service_that_dies_ends_the_run_at_once(dut, watcher):
    pid = dut.run("setsid sleep 600 >/dev/null 2>&1 & echo $!").stdout.strip()
    watcher.after = {1: lambda: dut.run(["kill", pid])}
    with pytest.raises(SoftwareCrash, match=r"in window \d of 1800, sleep .* died"):
        dut.measure(ProcessCost(pid=int(pid), duration="1 h", perf=False), window="2 s")
    assert watcher.record.measurement.values["rss.max"].value > 0
    assert (leftovers(dut), board_checkpoint.folders(dut)) == ([], [])


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (f"echo 1 >{COOLER}; sleep 1.5; echo 0 >{COOLER}", "was throttled"),
        ("exit 3", r"failed after [3-9].* \(exit status 3\)"),
        ("echo 'step: soon'", "step has no usable figure"),
        ("exit 0", "cut short"),
    ],
)
def test_what_spoils_a_later_window_spoils_the_run(dut, watcher, mishap, cause):
    program = Program(f"echo step: 1; sleep 3; {mishap}; sleep 3600", duration="1 h", units={"step": "ms"})
    with pytest.raises(InvalidMeasurement, match=cause):
        dut.measure(program, window="2 s")
    dut.run(f"echo 0 >{COOLER}")
    assert watcher.record.windows
    assert watcher.record.measurement.faults
    assert (leftovers(dut), board_checkpoint.folders(dut)) == ([], [])


@pytest.mark.parametrize(("name", "batch"), [("dut", 2000), ("serial", 20)])
def test_no_sample_is_lost_between_windows_and_none_stays_on_the_board(module_lab, name, batch):
    script = f"""
        for round in $(seq 50); do
            seq $((round * {batch} - {batch - 1})) $((round * {batch})) | sed 's/.*/step: & us/'
            seq {2 * batch} | sed 's/^/chatter /' >&2
            sleep 0.1
        done
        echo "errors: $(grep -c chatter stderr)"; echo "pending: $(wc -l <stdout.new)"
        """
    try:
        result = module_lab.take(name).measure(Program(script, duration="5 s", skip_first=5), window="2 s")
    finally:
        module_lab.release()
    count = 50 * batch
    assert [result[f"step.{each}"].value for each in ("count", "min", "max")] == [count - 5, 6, count]
    assert result["step.mean"].value == (6 + count) / 2
    assert result["pending"].value < count
    assert result["errors"].value < 2 * count or name == "serial"


def test_a_program_of_unknown_length_gets_as_many_windows_as_it_needs(dut):
    result = dut.measure(Program("sleep 7; echo 'fps: 30'", usual_time="3 s"), window="2 s")
    assert (result["fps"].value, len(result.record.windows) > 2) == (30, True)


def test_a_power_cut_loses_only_the_open_window(dut, watcher):
    watcher.after = {2: power(dut).cut_power}
    program = Program("while sleep 0.2; do echo 'step: 3 ms'; done", duration="1 h")
    with pytest.raises(BoardFault, match=r"in window 3 of 1800, .*lost power"):
        dut.measure(program, window="2 s")
    assert len(watcher.record.windows) == 2
    assert watcher.record.measurement.distributions["step"].series[0].count > 2


def test_iperf3_keeps_its_connections(dut, kept, watcher):
    watcher.after = {1: power(dut).drop_ssh}
    result = dut.measure(Iperf3(duration="8 s", receivers=2, bitrate="8 Mbit/s"), window="2 s")
    assert len(result.record.windows) >= 4
    assert [peer.name for peer in result.record.peers] == ["far"]
    assert "retransmits" in result.measurement.values
    so_far = kept().measurement.values
    for name in ("throughput", "throughput[1]"):
        assert so_far[name].value == pytest.approx(result[name].value, rel=0.3)
    assert leftovers(dut) == leftovers(dut.peer) == []


def test_progress_is_shown_and_outlives_the_host(project):
    project.write(
        "test_soak.py",
        """
        from hilbench.workloads import ProcessCost

        def test_soak(board, budget):
            budget.check(board.measure(ProcessCost(command="sleep 4000", duration="1 h")), "cpu < 5 %")
        """,
    )
    project.variables["XDG_STATE_HOME"] = str(project.folder)
    options = {"cwd": project.folder, "env": project.environment, "text": True, "stdout": subprocess.PIPE}
    with subprocess.Popen(project.command("--hil-window=2s"), start_new_session=True, **options) as run:
        line = next(line for line in run.stdout if "window 2/1800" in line)
        run.send_signal(signal.SIGINT)
        run.communicate()
    assert "so far cpu 0 %, rss.max " in line
    collected = subprocess.run(
        [Path(sys.executable).with_name("hilbench"), "collect", "--json"], check=True, **options
    )
    (saved,) = json.loads(collected.stdout)["runs"]
    assert len(saved["record"]["windows"]) >= 2
    assert saved["metrics"]["rss.max"]["value"] > 0
