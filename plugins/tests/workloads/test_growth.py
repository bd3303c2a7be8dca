"""`rss.growth` of real programs on a virtual board, and of made-up readings."""

import shlex

import pytest

from hilbench.budget.judge import judge
from hilbench.budget.limit import parse_limit
from hilbench.measurement.measurement import Measurement
from hilbench.workloads import ProcessCost
from hilbench.workloads.cost.growth import with_growth
from hilbench.workloads.outcome import Window
from hilbench.workloads.snapshot import MemoryLook, ProcessMemory, Snapshot
from support.manual import run_example
from support.places import target
from support.workloads import LEAKING


def verdict(measurement, limit="rss.growth < 5 MiB/h"):
    return judge(measurement, [parse_limit(limit, "the test")]).verdict


def test_the_leak_is_found_in_the_process_that_has_it(dut):
    command = f"{shlex.join(LEAKING)} & sleep 600"
    measurement = dut.measure(ProcessCost(command=command, duration="8 s", perf=False)).measurement
    assert verdict(measurement) == verdict(measurement, "process[perl].rss.growth < 1 MB/s") == "fail"
    assert verdict(measurement, "rss.growth < 4 MB/s") == "pass"
    assert verdict(measurement, "process[sleep].rss.growth < 5 MiB/h") == "pass"


def test_a_run_that_is_too_short(dut):
    measurement = dut.measure(ProcessCost(command=LEAKING, duration="1 s", perf=False)).measurement
    assert verdict(measurement) == "invalid"
    assert "too short" in measurement.unavailable["rss.growth"]


def test_the_manuals_example_on_a_running_service(project):
    project.place(flat=target(), leaky=target())
    project.write(
        "conftest.py",
        f"""
        import pytest

        @pytest.fixture(autouse=True)
        def service(board):
            command = {LEAKING!r} if board.name == "leaky" else ["sleep", "600"]
            start = 'cp "$(command -v "$0")" /tmp/robot; setsid /tmp/robot "$@" >/dev/null 2>&1 & sleep 0.5'
            board.run(["sh", "-c", start, *command])
        """,
    )
    run = run_example(project, "process-cost.md", "def test_no_leak")
    assert run.verdicts == {"test_no_leak[flat]": "pass", "test_no_leak[leaky]": "fail"}


def grown(processes, seconds=60, lag=0):
    """`processes` gives each one's parent, bytes and faults at a time. Process 1 is the measured one."""
    looks = tuple(
        MemoryLook(time, {pid: ProcessMemory(up, 0, *rest) for pid, (up, *rest) in processes(time).items()})
        for time in range(seconds)
    )
    empty = Snapshot(0, {}, ())
    return with_growth(Measurement(tool="t"), Window(empty, (), empty, (), looks, lag), {1}, {})


def test_what_a_program_takes_as_it_starts_is_no_leak():
    assert verdict(grown(lambda time: {1: (0, min(time, 10) * 2**20, 0)})) == "pass"


def test_children_that_pile_up_are_a_leak_and_strangers_are_not():
    def piling_up(parent):
        return lambda time: {1: (0, 0, 0)} | {10 + n: (parent, 2**20, 0) for n in range(time)}

    assert (verdict(grown(piling_up(1))), verdict(grown(piling_up(2)))) == ("fail", "pass")


def test_memory_that_shrinks():
    measurement = grown(lambda time: {1: (0, 2**30 - time * 2**20, 0)})
    assert (str(measurement.values["rss.growth"]), verdict(measurement)) == ("-3600 MiB/h", "pass")


@pytest.mark.parametrize(
    ("faults", "seconds", "expected"), [(0, 60, "pass"), (1, 60, "invalid"), (1, 600, "pass")]
)
def test_a_kernel_that_counts_in_batches_may_hide_a_leak_for_a_while(faults, seconds, expected):
    assert verdict(grown(lambda time: {1: (0, 2**20, faults * time)}, seconds, lag=2**18)) == expected
