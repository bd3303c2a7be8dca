"""Every real output of these tools in a corpus gives its manifest's values, or a refusal with the cause."""

import re

import pytest

from hilbench.budget.limit import parse_limit
from hilbench.errors import InvalidMeasurement
from hilbench.measurement.catalogue import some_tool_gives
from hilbench.measurement.metrics import all_metrics
from hilbench.measurement.quantity import parse_quantity
from hilbench.workloads.formats import Hints, read_file
from support.corpus import entries, shown

TOOLS = {"perf stat": "perf", "performance_test": "perf_test", "ros2 topic hz": "ros2"}
TOOLS |= {name: name for name in ("iperf3", "mpstat", "sar", "stress")}
# From the manifest's description of a fault to the words that our refusal must have.
CAUSES = {
    '"end" is empty': "'end' is empty",
    "messages only": "iperf3 reports|no rows of perf_test's results",
    "<not counted>": "no event has a figure.*<not counted>",
    "unknown event": "event syntax error",
    "decimal commas": "decimal commas",
    "no process id": "Problems finding threads",
    "no such process": "Problems finding threads",
    "could not be started": "Workload failed",
    "SIGTERM": "no rows of perf_test's results|the JSON is truncated",
    "no output option": "No output configured",
    "--reliable": "--reliable",
    "load generator": "load generator",
    "--hdd": "reports a failure.*--hdd",
    "since boot": "since boot",
    "publisher-only": "publisher",
}
ONLY_THE_RUNNER_KNOWS = {
    "captured/perf/attach-target-exits.stderr.txt",
    "captured/perf/workload-fails.stderr.txt",
}
# Their figures are right as far as they go, which is not to the end.
UNFINISHED = {"captured/performance_test-2.3.0/log-sigint.json": "cut short"}


def iperf3(expect, _):
    yield "throughput", "bit/s", expect["received_bps"] or expect["received_bps_estimate"], 1e-6
    yield "throughput.sent", "bit/s", expect["sent_bps"], 1e-9
    for number, rate in enumerate(expect.get("stream_received_bps", ())):
        yield f"throughput[{number}]", "bit/s", rate, 1e-9
    for key, name, unit in [
        ("retransmits", "retransmits", ""),
        ("seconds", "elapsed", "s"),
        ("received_bps_reverse", "reverse.throughput", "bit/s"),
        ("packets", "packets", ""),
        ("lost_packets", "lost", ""),
        ("lost_percent", "lost.share", "%"),
        ("jitter_ms", "udp.jitter", "ms"),
    ]:
        if key in expect:
            yield name, unit, expect[key], 1e-9


def perf(expect, measurement):
    if expect["cpus_utilized"] is None or "cpu-clock" in expect["events"]:
        assert "cpu" in measurement.unavailable
    else:
        yield "cpu", "%", 100 * expect["cpus_utilized"], 2e-3
    if expect.get("elapsed_s"):
        yield "elapsed", "s", expect["elapsed_s"], 1e-9

    def name_of(event):
        words = event.removesuffix(":u").replace("cpu-cycles", "cycles").strip("/")
        return "perf." + words.lower().replace("-", "_").replace("/", ".")

    for event, value in expect["events"].items():
        if event in ("context-switches:u", "cpu-migrations:u"):
            assert "always 0" in measurement.unavailable[name_of(event)]
        elif "clock" in event or event == "duration_time":
            yield name_of(event), "ms" if "clock" in event else "ns", value, 1e-9
        else:
            yield name_of(event) + ".user" * event.endswith(":u"), "", value, 0
    for event, reason in expect["unavailable"].items():
        assert reason in measurement.unavailable[name_of(event)]


def perf_test(expect, measurement):
    for name, value in expect["latency_ms"].items():
        yield (
            f"latency.{name}",
            "ms",
            value,
            expect.get("mean_relative_tolerance", 1e-5) * (name == "mean") + 1e-5,
        )
    yield "latency.count", "", expect["samples"], 0 if expect["samples_exact"] else 0.03
    for key, name, unit in [
        ("maxrss_kib", "rss.max", "KiB"),
        ("lost_column_sum", "lost.at_least", ""),
        ("utime_s", "cpu.time.user", "s"),
        ("stime_s", "cpu.time.system", "s"),
    ]:
        if key in expect:
            yield name, unit, expect[key], 1e-9
    if "cpus_utilized" in expect:
        yield "cpu", "%", 100 * expect["cpus_utilized"], 1e-3
    assert ("latency.max" in measurement.unavailable) == ("covers" in expect)
    if "covers" not in expect:
        assert measurement.ranges["lost"].high.value > expect.get("lost_column_sum", 0)


def mpstat(expect, _):
    names = {"usr": "user", "sys": "system", "soft": "softirq", "idle": "idle"}
    for cpu, shares in expect["cpus"].items():
        for column, share in shares.items():
            yield f"{'core' if cpu == 'all' else f'core[{cpu}]'}.{names[column]}", "%", share, 1e-9


def sar(expect, _):
    yield "retransmits.share", "%", expect["retransmit_percent_of_oseg"], 1e-3
    for column, rate in expect["average"].items():
        yield f"tcp.{column.removesuffix('/s')}", "Hz", rate, 1e-9


def ros2(expect, _):
    yield "rate", "Hz", expect["rate_hz"], 0
    yield "window", "", expect["window"], 0
    for key, name in [("min_period_s", "min"), ("max_period_s", "max"), ("stddev_s", "stddev")]:
        yield f"period.{name}", "s", expect[key], 0


EXPECTED = {each.__name__: each for each in (iperf3, perf, perf_test, mpstat, sar, ros2)}


@pytest.mark.parametrize("entry", entries(*TOOLS))
def test_values_or_a_refusal(entry):
    tool = TOOLS[entry.tool]
    if entry.name in ONLY_THE_RUNNER_KNOWS:
        assert any("exit status" in note for note in read_file(tool, entry.path).notes)
    elif error := entry.expect.get("error"):
        cause = next((words for fault, words in CAUSES.items() if fault in error), re.escape(error))
        with pytest.raises(InvalidMeasurement, match=cause):
            read_file(tool, entry.path)
        assert shown(tool, entry) == (3, {})
    else:
        assert_values(entry, tool)


def assert_values(entry, tool):
    measurement = read_file(tool, entry.path)
    found = all_metrics(measurement)
    for name, unit, value, tolerance in EXPECTED[tool](entry.expect, measurement):
        assert found[name].to(unit) == pytest.approx(value, rel=tolerance, abs=1e-12), name
    if entry.name in UNFINISHED:
        assert UNFINISHED[entry.name] in measurement.faults[0]
        assert shown(tool, entry) == (3, {})
    else:
        assert shown(tool, entry) == (0, found)
    for name, figure in found.items():
        assert parse_limit(f"{name} <= {figure}", "here").metric.statistic or some_tool_gives(name)
    assert read_file(tool, entry.path, Hints(duration=parse_quantity("1 h"))).faults
