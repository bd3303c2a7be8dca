"""A hang of two seconds spoils each ROS 2 workload, however little it takes off the mean rate."""

import json
import subprocess
from dataclasses import replace

import pytest

from hilbench.errors import InvalidMeasurement
from hilbench.payloads import payload
from hilbench.workloads.formats.perf_test_log import PerfTestLog, PerfTestRow
from hilbench.workloads.outcome import JobOutcome, Outcome
from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.ros2 import Probe, RclpyExecutor
from hilbench.workloads.ros2.perf_test.silence import every_second
from hilbench.workloads.ros2.topic_rate import TopicRate
from support.ros import needs

FREEZE = (
    "until grep -qs measuring ../*/stdout; do sleep 0.1; done; sleep 0.5;"
    ' pid=$(grep -lsz "^HILBENCH_ROS_JOB=$1$" /proc/[0-9]*/environ | cut -d/ -f3);'
    " kill -STOP $pid; sleep 2; kill -CONT $pid"
)
RECORDING = """
#include <iostream>
#include <thread>
#include "report.hpp"
using namespace pipeline;
int main() {
  Recorder recorder([] {});
  recorder.declare_subscriber(kImu);
  recorder.declare_publisher(kCommand);
  recorder.open_window();
  recorder.received(kImu, wall_ns(), nullptr, false);
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  recorder.publishing(kCommand, wall_ns(), nullptr);
  recorder.end_window(Window::kClosed);
  std::cout << render_report({}, {"", typeid(int), 1}, recorder.recording());
}
"""


@needs("rclpy")
@pytest.mark.parametrize(
    ("kind", "victim"), [(Probe, "publisher"), (Probe, "subscriber"), (RclpyExecutor, "executors")]
)
def test_a_process_that_stands_still_shows_in_its_messages(dut, ros, kind, victim):
    class Frozen(kind):
        def plan(self, board, needs):
            plan = super().plan(board, needs)
            return replace(plan, jobs=[*plan.jobs, Job("freeze", ["sh", "-c", FREEZE, "sh", victim])])

    with pytest.raises(InvalidMeasurement, match=r"was silent for [23]"):
        dut.measure(Frozen(duration="4 s", warm_up="0.1 s", least_rate="1 %"))


@needs("ros2")
def test_the_pipeline_counts_silence_at_both_edges(tmp_path):
    """Its recorder needs a compiler, but no rclcpp."""
    sources = payload("ros2/hilbench_pipeline/src")
    (tmp_path / "main.cpp").write_text(RECORDING)
    files = ["main.cpp", sources / "recorder.cpp", sources / "report.cpp"]
    subprocess.run(
        ["c++", "-std=c++17", "-pthread", f"-I{sources}", *files, "-ldl"], cwd=tmp_path, check=True
    )
    topics = json.loads(subprocess.check_output([tmp_path / "a.out"]))["topics"]
    assert min(topics[name]["longest_silence_ns"] for name in ("imu", "command")) >= 0.2e9


@pytest.mark.parametrize(
    ("rate", "rows", "passed"),
    [
        (100, [(1, 100), (1, 99), (1, 101)], True),
        (100, [(1, 10), (1, 0), (1, 290)], False),
        (100, [(1, 100), (2.4, 240), (1, 100)], False),
        (1, [(1, 1), (1, 0), (1, 2)], True),
        (1, [(1, 1), (1, 0), (1, 0), (1, 3)], False),
    ],
)
def test_perf_test_s_rows(rate, rows, passed):
    log, elapsed = PerfTestLog("json"), 0
    for seconds, count in rows:
        elapsed += seconds
        fields = {field.alias: 0 for field in PerfTestRow.model_fields.values()}
        fields |= {f"latency_{name}": 0.001 if count else None for name in ("min", "mean", "max")}
        fields |= {"experiment_start": elapsed * 1e9, "loop_start": seconds * 1e9, "latency_n": count}
        log.rows.append(PerfTestRow(**fields | {"num_samples_received": count // seconds}))
    assert every_second(log, rate).passed is passed


@pytest.mark.parametrize(
    ("rate", "longest", "messages", "passed"),
    [(100, 0.02, 5990, True), (100, 2.01, 6000, False), (100, 0.02, 5920, False), (0.2, 5.01, 12, True)],
)
def test_a_minute_of_ros2_topic_hz(rate, longest, messages, passed):
    text = (
        f"average rate: {rate:.3f}\n\tmin: 0.001s max: {longest:.3f}s std dev: 0.00100s window: {messages}\n"
    )
    job = JobOutcome(Job("topic-hz", []), 1, 0, 61, {"stdout": text.encode()})
    outcome = Outcome(Plan([], 60), {"topic-hz": job}, None)
    checks = TopicRate(topic="/a", duration="60 s").evaluate(outcome).checks
    assert {check.name: check.passed for check in checks}["no silence"] is passed
