"""Signs that a team's nodes copy, although the variant asks for loans."""

from collections.abc import Collection

from hilbench.measurement.measurement import Check
from hilbench.workloads.ros2 import proof
from hilbench.workloads.ros2.own_nodes.graph import Endpoint
from hilbench.workloads.ros2.own_nodes.topics import ObserverReport
from hilbench.workloads.ros2.process_monitor import Sighting
from hilbench.workloads.ros2.stage import Stage


def signs_of_copying(
    stage: Stage, processes: Collection[Sighting], report: ObserverReport | None
) -> list[Check]:
    """They are sought at the publisher of the largest watched messages, where that can be told."""
    if not proof.expects_loans(stage):
        return []
    who, relevant = "the nodes", list(processes)
    if report and report.graph and report.topics:
        largest = max(report.topics, key=lambda seen: seen.message_size)
        # Watched messages that are much smaller than the variant's only follow from the loaned ones.
        is_loaned = 2 * largest.message_size >= (stage.variant.bytes or float("inf"))
        publishers = report.graph.publishers_of(largest.name)
        if found := [process for process in processes if any(end.is_in(process) for end in publishers)]:
            who = f"{publishers[0].node}, the publisher of {largest.name},"
            relevant = [_only_of(publishers, process) if is_loaned else process for process in found]
    if signs := proof.signs_of_copying(stage, {who: relevant}):
        return signs
    native = [process for process in relevant if not process.uses_rclpy]
    if not native:
        detail = f"zero-copy copied: {who} ran on rclpy, which cannot loan messages; use rclcpp"
        return [Check(name="zero-copy", passed=False, detail=detail)]
    return proof.signs_of_copying(stage, {who: native})


def _only_of(publishers: Collection[Endpoint], process: Sighting) -> Sighting:
    """The process without the shared memory of its other topics. Fast DDS names a segment by its GID."""
    names = set()
    for publisher in publishers:
        gid = bytes.fromhex(publisher.gid)
        names.add(
            f"/dev/shm/fast_datasharing_{gid[:12].hex('.')}_{'.'.join(f'{byte:x}' for byte in gid[12:])}"
        )
    kept = {
        path: n for path, n in process.mappings.items() if path in names or not path.startswith("/dev/shm/")
    }
    return Sighting(process.job, process.pid, process.name, kept)
