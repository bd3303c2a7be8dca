import pytest

from hilbench.errors import InvalidMeasurement
from support.tool_outputs import captured, figures, read


def report(*rows, target="'app'", elapsed="2.000000000"):
    lines = [f" Performance counter stats for {target}:", "", *rows, f" {elapsed} seconds time elapsed"]
    return read("perf", "\n".join(lines) + "\n")


@pytest.mark.parametrize(
    ("name", "cpu", "faults"),
    [("perf.txt", 33.24, 16444), ("perf.csv", 36.3, 16445), ("perf.json", 36.12, 16445)],
)
def test_each_layout(name, cpu, faults):
    measurement = read("perf", captured(name))
    assert figures(measurement)["cpu"] == pytest.approx(cpu, abs=0.01)
    assert figures(measurement)["perf.page_faults"] == faults
    assert "perf.cycles" not in measurement.values
    assert "not supported" in measurement.unavailable["perf.cycles"]


def test_intervals_add_up_though_the_process_slept_through_some():
    found = figures(read("perf", captured("perf-interval.txt")))
    assert (found["perf.task_clock"], found["perf.context_switches"]) == (1.12, 1)
    assert found["elapsed"] == 0.351711588


@pytest.mark.parametrize(
    ("clock", "faults", "elapsed"),
    [
        ("1234.50", "1234567", "2.000000000"),
        ("1,234.50", "1,234,567", "2.000000000"),
        ("1.234,50", "1.234.567", "2,000000000"),
        ("1\u202f234,50", "1\u202f234\u202f567", "2,000 +- 0,001"),
        ("1 234,50", "1 234 567", "2,000000000"),
        ("1’234.50", "1’234’567", "2.000000000"),
        ("1,234.50", "12,34,567", "2.000000000"),
    ],
)
def test_every_locale_gives_the_same(clock, faults, elapsed):
    found = figures(report(f"{clock} msec task-clock", f"{faults}   page-faults", elapsed=elapsed))
    assert (found["cpu"], found["perf.page_faults"]) == (61.725, 1234567)


@pytest.mark.parametrize(
    "row",
    ["500.000000 task-clock (msec) # 0.250 CPUs utilized", "500,000,000  task-clock  # 0.250 CPUs utilized"],
)
def test_a_clock_with_no_unit_in_front(row):
    assert figures(report(row))["cpu"] == 25


def test_counts_of_user_mode_alone_do_not_stand_for_the_whole():
    measurement = report(
        "500.00 msec task-clock:u", "0 context-switches:u", "900 cycles:u", "7 cpu_core/branches/u"
    )
    assert figures(measurement) == {
        "perf.task_clock": 500,
        "perf.cycles.user": 900,
        "perf.cpu_core.branches.user": 7,
        "elapsed": 2,
        "cpu": 25,
    }
    assert {"perf.cycles", "perf.context_switches"} < measurement.unavailable.keys()


def test_the_whole_system_has_no_cpu_figure():
    measurement = report("8000.00 msec task-clock # 4.000 CPUs utilized", target="'system wide'")
    assert "number of cores" in measurement.unavailable["cpu"]


def test_scaled_counters_are_named():
    assert "scaled up: cycles" in " ".join(report("5,000 cycles # 1.2 GHz ( +- 0.9% ) (31.50%)").notes)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("<not counted> msec task-clock", "no event has a figure.*<not counted>"),
        ("34.50 msec task-clock # 0.617 CPUs utilized", "contradict each other"),
        ("CPU0   103.24 msec cpu-clock", "split by CPU"),
        ("app: Segmentation fault", "workload failed"),
    ],
)
def test_refusals(row, cause):
    with pytest.raises(InvalidMeasurement, match=cause):
        report(row)


@pytest.mark.parametrize(("name", "figure"), [("perf.csv", "100.00"), ("perf-interval.txt", "1.04")])
def test_a_damaged_first_row_is_not_taken_for_the_workloads_output(name, figure):
    with pytest.raises(InvalidMeasurement, match="the counter is not in a form"):
        read("perf", captured(name).replace(figure, "n/a", 1))
    assert read("perf", "100+0 records out\n" + captured(name)) == read("perf", captured(name))


def test_the_duration_is_checked():
    assert read("perf", captured("perf.txt"), "0.18 s").faults == []
    assert "cut short" in read("perf", captured("perf.txt"), "1 s").faults[0]


def test_a_report_without_its_footer_is_read_only_if_its_lines_are_whole():
    report = " Performance counter stats for 'x':\n\n  2.50 msec task-clock # 0.250 CPUs utilized\n  0 cs:u\n"
    whole = read("perf", report)
    assert (whole.values["cpu"].value, whole.faults) == (25, [])
    assert read("perf", report, "1 s").faults
    assert "truncated" in read("perf", report.removesuffix(":u\n")).faults[0]
