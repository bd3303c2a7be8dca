"""The arithmetic on snapshots."""

from dataclasses import replace

import pytest

from hilbench.errors import InvalidMeasurement
from hilbench.workloads.outcome import Window
from hilbench.workloads.snapshot import Core, Process, Snapshot, Thread
from hilbench.workloads.usage import core_usage, process_usage
from support.tool_outputs import figures


def thread(number, name, cpu, switches=0):
    return Thread(number, name, "S", cpu, 0, "other", 0, frozenset({0}), switches, 0)


def process(pid, cpu, *threads, name="app", parent=1, reaped=0, faults=0, started=5):
    threads = threads or (thread(pid, name, cpu),)
    return Process(pid, name, "S", parent, 10, started, cpu, 0, reaped, faults, 0, 2**20, 2**21, threads)


def usage(*moments, **options):
    """The moments are two seconds apart."""
    first, *during, last = (Snapshot(100 + 2 * n, {}, tuple(each)) for n, each in enumerate(moments))
    return process_usage(Window(first, tuple(during), last), lambda snapshot: snapshot.processes, **options)


def test_totals_and_each_process_and_thread():
    before = process(10, 9, thread(10, "app", 1, 5), thread(11, "io [0]", 8, 5), faults=100)
    after = process(10, 10, thread(10, "app", 1.2, 9), thread(11, "io [0]", 8.8, 6), faults=130)
    measurement = usage([before], [after, process(12, 0.5, parent=10, faults=7)])
    assert figures(measurement) == {
        "cpu": 75,
        "rss.max": 4096,
        "processes": 2,
        "threads": 3,
        "faults.minor": 37,
        "faults.major": 0,
        "switches.voluntary": 5,
        "switches.forced": 0,
        "process[app].cpu": 50,
        "process[app].rss.max": 2048,
        "process[app#2].cpu": 25,
        "process[app#2].rss.max": 2048,
        "thread[io__0_].cpu": 40,
        "thread[app].cpu": 25,
        "thread[app#2].cpu": 10,
    }
    assert measurement.faults == []


def test_a_child_that_no_snapshot_saw_adds_its_time_and_voids_what_it_took_along():
    measurement = usage([process(10, 1, reaped=3)], [process(10, 1, reaped=4.5)])
    assert figures(measurement)["cpu"] == 75
    assert {"rss.max", "faults.minor", "switches.forced"} < measurement.unavailable.keys()
    assert not measurement.values.keys() & measurement.unavailable.keys()


def test_a_child_from_before_counts_only_within_the_window():
    moments = [process(10, 1), process(11, 40, parent=10)], [process(10, 1, reaped=41)]
    assert "children_may_end" in usage(*moments).faults[0]
    measurement = usage(*moments, children_may_end=True)
    assert (figures(measurement)["cpu"], measurement.faults) == (50, [])


def test_a_child_that_nobody_waited_for_voids_the_total():
    measurement = usage([process(10, 1)], [process(10, 1), process(11, 1.5, name="orphan")], [process(10, 1)])
    assert "orphan ended" in measurement.unavailable["cpu"]


def test_threads_that_came_and_went_void_the_switches():
    measurement = usage([process(10, 1)], [process(10, 2, thread(10, "app", 1))])
    assert figures(measurement)["cpu"] == 50
    withheld = {name for name in measurement.unavailable if not name.endswith("rss.growth")}
    assert withheld == {"switches.voluntary", "switches.forced"}


@pytest.mark.parametrize(
    ("after", "cause"),
    [
        ([], "died"),
        ([process(10, 9, started=101)], "died"),
        ([replace(process(10, 1), state="T")], "suspended"),
    ],
)
def test_a_process_that_does_not_last(after, cause):
    assert cause in usage([process(10, 1)], after, children_may_end=True).faults[0]


def test_nothing_to_measure():
    with pytest.raises(InvalidMeasurement, match="no measured process"):
        usage([], [process(10, 1)])


def test_cpu_over_time():
    measurement = usage([process(10, 0)], [process(10, 2)], [process(10, 2.5)])
    assert measurement.timelines[0].points == ((2, 100), (4, 25))


def test_cores():
    before = Snapshot(0, {0: Core(5, 5, 5, 5, 5, 5, 5), 1: Core(0, 0, 0, 0, 0, 0, 0)}, ())
    after = Snapshot(10, {0: Core(6, 7, 7, 6, 5, 9, 5)}, ())
    expected = {"user": 10, "system": 20, "irq": 0, "softirq": 40, "steal": 0, "busy": 70}
    assert core_usage(Window(before, (), after)) == {0: expected}
