"""The pipeline's reports, and the pipeline itself where there is rclcpp."""

import pytest

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.measurement.metrics import metric
from hilbench.workloads.ros2 import Pipeline, Variant
from hilbench.workloads.ros2.pipeline_report import TOPICS, PipelineReport, read_pipeline
from support.lab import leftovers
from support.ros import needs


def read(intra=True, asked=True, imu=None, window=None, negative=0):
    """Ten seconds at the full rates, but for the changes."""
    topics = {}
    for name in TOPICS:
        rate = 200 if name in ("imu", "command") else 20
        received = None if name == "command" else 10 * rate
        same = received and received * intra
        topics[name] = {"rate_hz": rate, "published": 10 * rate, "received": received, "same_address": same}
    topics["imu"] |= imu or {}
    latency = {"count": 200, "min_us": 72.5, "mean_us": 120, "max_us": 905, "negative": negative}
    report = PipelineReport(
        format="hilbench_pipeline/1",
        nodes=["control"],
        executor="",
        threads=1,
        malloc=None,
        window={"state": "closed", "seconds": 10, "clock_step_us": 0.1, **(window or {})},
        topics=topics,
        latency=latency
        | {"bucket_us": 10, "limit_us": 10**6, "overflows": 0, "histogram": {70: 190, 900: 10}},
    )
    return read_pipeline([report], intra_process=asked, least_rate="95 %")


def test_a_whole_run_gives_its_figures():
    measurement = read(imu={"published": 1940, "received": 1940, "same_address": 1940})
    assert measurement.faults == []
    assert metric(measurement, "rate.share").to("%") == 97
    assert metric(measurement, "topic[plan].rate").to("Hz") == 20
    assert metric(measurement, "share(latency >= 900 us)").to("%") == 5


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"intra": False}, "intra-process delivery copied: 0 of 200"),
        ({"imu": {"same_address": 1999}}, "intra-process delivery copied: 1999 of 2000 messages on imu"),
        ({"asked": False}, "messages bypassed the middleware"),
        ({"imu": {"published": 1800, "received": 1800, "same_address": 1800}}, "imu carried 180 of 200"),
        ({"imu": {"published": 2200}}, "imu delivered 2000 of 2200"),
        ({"imu": {"longest_silence_ns": 2 * 10**9}}, "imu was silent for 2 s"),
        ({"negative": 1}, "clock was set"),
        ({"window": {"clock_step_us": -1e6}}, "clock was set"),
    ],
)
def test_a_rung_that_did_other_work_is_invalid(changes, fault):
    (found,) = read(**changes).faults
    assert fault in found


def test_a_window_that_was_not_closed_gives_no_figures():
    with pytest.raises(InvalidMeasurement, match="window of control was cut short"):
        read(window={"state": "cut_short"})


@pytest.mark.parametrize(
    "settings",
    [
        {"variant": Variant(transport="intra-process"), "processes": 5},
        {"variant": Variant(transport="loaned")},
        {"variant": Variant(rate="5 Hz")},
        {"processes": 2},
    ],
)
def test_what_the_pipeline_cannot_do_is_refused(settings):
    with pytest.raises(InputError, match="Pipeline: "):
        Pipeline(**settings)


@needs("rclcpp")
def test_intra_process_delivery_is_proven(dut, ros):
    variant = Variant(transport="intra-process", executor="multi", threads=3)
    result = dut.measure(Pipeline(variant=variant, duration="2 s", least_rate="10 %"))
    details = " ".join(check.detail for check in result.measurement.checks)
    assert "arrived at the address that they were sent from" in details
    assert "MultiThreadedExecutor with 3 threads" in details
    assert leftovers(dut) == []


@needs("rclcpp")
def test_five_processes_are_each_measured(dut, ros):
    variant = Variant(transport="shm")
    result = dut.measure(Pipeline(variant=variant, processes=5, duration="2 s", least_rate="10 %"))
    names = ("camera", "imu", "perception", "planning", "control")
    total = sum(result[f"process[{name}].cpu"].to("%") for name in names)
    assert 0 < total == pytest.approx(result["cpu"].to("%"), abs=0.01)


@needs("rclcpp")
def test_a_preload_that_is_missing_is_invalid(dut, ros):
    with pytest.raises(InvalidMeasurement, match="allocated with libc, not libnomalloc"):
        dut.measure(Pipeline(variant=Variant(allocator="libnomalloc.so.1"), duration="1 s"))
