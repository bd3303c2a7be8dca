"""The real rt-tests programs on a virtual board.

To try another version, let HILBENCH_RT_TESTS name a folder with its programs in bin/.
"""

import os
import shutil
from contextlib import contextmanager

import pytest

from hilbench import InvalidMeasurement
from hilbench.workloads import Cyclictest, Oslat, Pmqtest, Ptsematest, Signaltest, Svsematest
from support.lab import leftovers, open_lab
from support.places import target

OTHER_VERSION = [folder] if (folder := os.environ.get("HILBENCH_RT_TESTS")) else []
PROGRAMS = [f"{folder}/bin" for folder in OTHER_VERSION]


@pytest.fixture(scope="module")
def module_lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab"), dut=target(folders=OTHER_VERSION, path=PROGRAMS)) as lab:
        yield lab


@contextmanager
def board_with_wrapper(tmp_path, tool, script):
    """The board's tool is a shell script around the real one, `$real`."""
    wrapper = tmp_path / "bin" / tool
    wrapper.parent.mkdir()
    real = shutil.which(tool, path=os.pathsep.join([*PROGRAMS, "/usr/bin"]))
    wrapper.write_text(f"#!/bin/sh\nreal={real}\n{script}\n")
    wrapper.chmod(0o755)
    folder = str(wrapper.parent)
    with open_lab(tmp_path, dut=target(folders=[folder, *OTHER_VERSION], path=[folder])) as lab:
        yield lab.take("dut")


def once_running(board, tool, action, seconds=0.5):
    """Acts on the board soon after the tool, `$pid`, has started its threads."""
    find = f"pid=$(grep -lsx {tool} /proc/[0-9]*/comm | cut -d/ -f3)"
    threads = '[ -n "$pid" ] && [ "$(ls /proc/$pid/task | wc -l)" -gt 1 ]'
    board.run(f"(until {find}; {threads}; do sleep 0.1; done; sleep {seconds}; {action}) >/dev/null 2>&1 &")


def check(result, name):
    return next(check.detail for check in result.measurement.checks if name in check.name)


def test_cyclictest_measures_on_each_cpu_with_a_histogram(dut):
    cpus = dut.cpus[:2]
    result = dut.measure(Cyclictest(duration="2 s", interval="2 ms", priority=80, cpu=cpus))
    for series, cpu in zip(result.measurement.latency.series, cpus, strict=True):
        assert 700 < series.count + series.missed < 1200
        assert (series.histogram.buckets, series.interval_us) == (10_000, 2000)
        assert f"SCHED_FIFO priority 80 on CPU {cpu}" in check(result, "priority")
    assert result["latency.min"].exact <= result["latency.p50"].exact <= result["jitter.max"].exact
    assert result.measurement.notes == ()


def test_cyclictest_runs_a_number_of_loops(dut):
    assert dut.measure(Cyclictest(loops=2000, cpu=dut.cpus[0]))["latency.count"].value == 2000


def test_signaltest_counts_its_first_thread_alone(dut):
    result = dut.measure(Signaltest(loops=3200, threads=3, priority=70, cpu=dut.cpus[0]))
    assert result["latency.count"].value == 3200
    assert f"3 x SCHED_FIFO priority 70 on CPU {dut.cpus[0]}" == check(result, "priority")


@pytest.mark.parametrize(
    "workload",
    [
        Svsematest(loops=2000, pairs=2),
        Pmqtest(duration="2 s", pairs=2),
    ],
    ids=lambda workload: workload.tool,
)
def test_pairs_are_pinned_even_to_the_first_cpu(dut, workload):
    result = dut.measure(workload.model_copy(update={"cpu": dut.cpus[0]}))
    first, second = result.measurement.latency.series
    assert (first.priority, second.priority) == (99, 98)
    assert first.count > second.count > 100
    assert check(result, "priority").count(f"on CPU {dut.cpus[0]}") == 2


def test_oslat_spins_on_its_cpu(dut):
    if not dut.has_tool("oslat"):
        pytest.skip("this version of rt-tests has no oslat")
    result = dut.measure(Oslat(duration="2 s"))
    assert result["latency.count"].value > 10_000
    assert result["latency.p50"].to("us") <= 2
    assert check(result, "priority") == f"SCHED_OTHER on CPU {dut.cpus[-1]}"


@pytest.mark.parametrize(
    "workload",
    [Cyclictest(duration="2 s"), Signaltest(loops=3200), Ptsematest(loops=2000)],
    ids=lambda workload: workload.tool,
)
def test_text_is_read_where_the_help_offers_no_json(tmp_path, workload):
    hidden = "json" if workload.tool == "cyclictest" else "json|quiet|affinity"
    script = f'[ "$1" = --help ] || exec $real "$@"\n$real --help | grep -vE -- "--({hidden})"'
    with board_with_wrapper(tmp_path, workload.tool, script) as board:
        result = board.measure(workload)
    assert "--json" not in result.record.commands[workload.tool]
    assert result["latency.count"].value > 1000
    assert result.measurement.notes == ()


def test_the_text_of_a_wide_histogram_may_pass_the_output_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("HILBENCH_MAX_OUTPUT", "1 MiB")
    script = '[ "$1" = --help ] || exec $real "$@"\n$real --help | grep -v -- --json'
    with board_with_wrapper(tmp_path, "cyclictest", script) as board:
        result = board.measure(Cyclictest(duration="1 s", interval="10 ms", threads=2, histogram="100 ms"))
    assert result["latency.count"].value > 100


@pytest.mark.parametrize(
    "workload",
    [
        Cyclictest(duration="20 s"),
        Signaltest(duration="20 s"),
        Pmqtest(loops=20_000),
    ],
    ids=["cyclictest", "signaltest", "pmqtest loops"],
)
def test_sigterm_part_way_is_invalid_although_the_tool_exits_zero(dut, workload):
    once_running(dut, workload.tool, "kill -TERM $pid")
    with pytest.raises(InvalidMeasurement, match="cut short"):
        dut.measure(workload)
    assert leftovers(dut) == []


def test_a_stall_is_a_latency_and_not_an_early_end(dut):
    once_running(dut, "cyclictest", "kill -STOP $pid; sleep 1; kill -CONT $pid")
    result = dut.measure(Cyclictest(duration="4 s"))
    assert result["latency.max"].to("s") > 0.9
    assert result.measurement.latency.series[0].missed > 900


def test_no_samples_is_invalid(dut):
    once_running(dut, "cyclictest", "kill -TERM $pid")
    with pytest.raises(InvalidMeasurement, match="no samples"):
        dut.measure(Cyclictest(duration="20 s", interval="15 s"))
    assert leftovers(dut) == []


def test_a_cpu_that_the_board_lacks(dut):
    with pytest.raises(InvalidMeasurement, match="CPU 4000 does not exist on dut"):
        dut.measure(Cyclictest(cpu=4000))


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ('exec $real "$@" --no-such-option', "option that this version does not know"),
        ('exec $real "$@" -p10', "ran as SCHED_FIFO priority 10 .* not as SCHED_FIFO priority 99"),
        ('exec $real "$@" --policy=rr', "ran as SCHED_RR"),
    ],
    ids=["usage", "priority", "policy"],
)
def test_a_tool_that_does_not_do_as_asked(tmp_path, script, cause):
    with board_with_wrapper(tmp_path, "cyclictest", script) as board:
        with pytest.raises(InvalidMeasurement, match=cause):
            board.measure(Cyclictest(duration="2 s"))
        assert leftovers(board) == []


def test_threads_that_are_moved_to_other_cpus(dut):
    if len(dut.cpus) < 2:
        pytest.skip("needs two CPUs")
    once_running(dut, "cyclictest", f"taskset -apc {dut.cpus[0]} $pid", seconds=0.1)
    with pytest.raises(InvalidMeasurement, match=f"on CPU {dut.cpus[0]}, not as .* on CPU {dut.cpus[1]}"):
        dut.measure(Cyclictest(duration="4 s", cpu=dut.cpus[1]))


def test_a_board_that_refuses_sched_fifo_or_lacks_the_tool(tmp_path, monkeypatch):
    monkeypatch.setenv("HILBENCH_CACHE", str(tmp_path / "cache"))  # a bundle there would supply the tool
    place = target(realtime=False, folders=OTHER_VERSION, path=PROGRAMS)
    with open_lab(tmp_path, dut=place, bare=target(hide=["cyclictest"])) as lab:
        board = lab.take("dut")
        for workload in (Cyclictest(), Signaltest(), Svsematest(), Pmqtest()):
            with pytest.raises(InvalidMeasurement, match=r"SCHED_FIFO.*rtprio"):
                board.measure(workload)
        assert leftovers(board) == []
        with pytest.raises(InvalidMeasurement, match="cyclictest is missing"):
            lab.take("bare").measure(Cyclictest())
