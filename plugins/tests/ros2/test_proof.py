"""The checks on what a process reports, and on what the witness saw of it."""

import pytest

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.measurement import Measurement
from hilbench.workloads.outcome import JobOutcome, Outcome
from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.ros2 import Variant, proof
from hilbench.workloads.ros2.probe_report import Report
from hilbench.workloads.ros2.run_report import read_report
from hilbench.workloads.ros2.stage import Stage

FAST, CYCLONE = "/r/librmw_fastrtps_cpp.so", "/r/librmw_cyclonedds_cpp.so"
SUPPORT = ["/r/librmw_implementation.so", "/r/librmw_dds_common.so", "/r/librmw_fastrtps_shared_cpp.so"]
TCMALLOC = "/usr/lib/libtcmalloc_minimal.so.4.5.10"


def faults_of(variant, *processes, variables=None):
    """Each process is the files that it maps, 4 KiB of each, and its variables."""
    stage = Stage(variant, variant.rmw or "rmw_fastrtps_cpp", "jazzy", variables or {}, [], "", "", None)
    node, witness = stage.job("node", ["node"], background=True), stage.witness()
    lines = []
    for pid, entries in enumerate(processes):
        lines.append(f"@ node {pid} my node")
        lines += [e if "=" in e else f"7f00000-7f01000 r--p 00000000 fe:00 12     {e}" for e in entries]
    seen = JobOutcome(witness, 1, 0, 1, {"stdout": "\n".join(lines).encode()})
    checks = proof.confirm(Outcome(Plan([node, witness], 1), {"witness": seen}, None))
    return [check.detail for check in checks if not check.passed]


def test_support_libraries_are_no_rmw():
    assert faults_of(Variant(allocator="tcmalloc", transport="udp"), [*SUPPORT, FAST, TCMALLOC]) == []


@pytest.mark.parametrize(
    ("variant", "processes", "fault"),
    [
        (Variant(), [[FAST], [CYCLONE]], "(pid 1) ran on rmw_cyclonedds_cpp, not rmw_fastrtps_cpp"),
        (Variant(), [[FAST, CYCLONE]], "ran on rmw_cyclonedds_cpp and rmw_fastrtps_cpp"),
        (Variant(), [SUPPORT], "no process of node was seen with an RMW"),
        (Variant(allocator="tcmalloc"), [[FAST]], "install libtcmalloc_minimal.so.4"),
        (Variant(allocator="libc"), [[FAST, TCMALLOC]], "an allocator of its own"),
        (Variant(transport="udp"), [[FAST, "/dev/shm/fastrtps_1f (deleted)"]], "the transport 'udp'"),
        (Variant(transport="udp"), [[FAST, "/dev/shm/fast_datasharing_01.0f"]], "the transport 'udp'"),
        (Variant(transport="shm"), [[FAST, "/dev/shm/fastrtps_1f"]], "a shared-memory segment of 4096 B"),
        (Variant(rmw="cyclonedds", transport="shm"), [[CYCLONE]], "no shared-memory segment"),
        (Variant(rmw="rmw_zenoh_cpp", transport="udp"), [["/r/librmw_zenoh_cpp.so"]], "cannot choose"),
    ],
)
def test_mappings_that_contradict_the_variant(variant, processes, fault):
    (found,) = faults_of(variant, *processes)
    assert fault in found


def test_a_node_that_was_given_another_configuration():
    processes = [FAST, "CYCLONEDDS_URI=/ours"], [FAST, "CYCLONEDDS_URI=/theirs"]
    (found,) = faults_of(Variant(), *processes, variables={"CYCLONEDDS_URI": "/ours"})
    assert "(pid 1) did not have the variant's CYCLONEDDS_URI" in found


@pytest.mark.parametrize(
    ("variant", "actual", "threads", "passed"),
    [
        (Variant(executor="single"), "rclpy.executors.SingleThreadedExecutor", None, True),
        (Variant(executor="single"), "rclcpp::executors::StaticSingleThreadedExecutor", 1, False),
        (Variant(executor="multi", threads=8), "rclcpp::executors::MultiThreadedExecutor", 8, True),
        (Variant(executor="multi", threads=8), "rclcpp::executors::MultiThreadedExecutor", 2, False),
    ],
)
def test_the_executor_must_be_the_very_one(variant, actual, threads, passed):
    assert [check.passed for check in proof.executor_checks(variant, actual, threads, "it")] == [passed]


def test_zero_copy_without_proof_needs_the_opt_in_and_then_says_so():
    plain, loaned = Measurement(tool="t"), Variant(transport="loaned")
    assert proof.without_proof(plain, Variant(transport="shm"), "why") == plain
    assert "unproven=True" in proof.without_proof(plain, loaned, "why").faults[0]
    accepted = proof.without_proof(plain, loaned.but(unproven=True), "why")
    assert not accepted.faults
    assert "UNPROVEN" in accepted.notes[0]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"stderr": b"Aborted"}, "wrote no report: Aborted"),
        ({"report.json": b'{"complete": tr'}, "is damaged"),
        ({"report.json": b'{"complete": true, "error": null}'}, "lacks a usable value at process"),
        ({"report.json": b'{"complete": false, "error": "stopped by a signal"}'}, "stopped by a signal"),
    ],
)
def test_a_report_that_is_not_whole_is_invalid(files, message):
    with pytest.raises(InvalidMeasurement, match=message):
        read_report(Report, JobOutcome(Job("publisher", ["probe"]), 1, 0, 1, files))
