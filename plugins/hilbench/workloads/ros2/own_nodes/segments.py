"""Messages that are larger than the shared-memory segment through which Fast DDS sends them."""

from collections.abc import Sequence

from hilbench.measurement.measurement import Check, Measurement
from hilbench.workloads.formats.shapes import Shape, Tally
from hilbench.workloads.ros2.middleware import MIB
from hilbench.workloads.ros2.own_nodes.graph import Graph

# The file is a little larger than the segment in it.
_DEFAULT_SEGMENT = range(512 * 1024, 600 * 1024)


class Fragmented(Shape):
    """The largest message that the observer found in a publisher's segment."""

    gid: str
    message_bytes: Tally
    segment_bytes: Tally


def overflows(graph: Graph | None, fragmented: Sequence[Fragmented]) -> dict[str, Fragmented]:
    """By topic, watched or not."""
    topic_of = {publisher.gid: publisher.topic for publisher in graph.publishers} if graph else {}
    return {
        topic_of[each.gid]: each
        for each in fragmented
        if each.gid in topic_of and each.message_bytes > each.segment_bytes
    }


def with_overflows(measurement: Measurement, graph: Graph, fragmented: Sequence[Fragmented]) -> Measurement:
    """A warning for each, which becomes part of the cause if the measurement is invalid anyway."""
    found = overflows(graph, fragmented)
    texts = [_describe(f"on {topic}", each, _lost(measurement, topic)) for topic, each in found.items()]
    # A full segment loses the publisher's discovery messages too. It may be a stranger's, so look for loss.
    flows = measurement.flow.topics if measurement.flow else ()
    if measurement.faults or any(receiver.dropped for flow in flows for receiver in flow.receivers):
        known = {publisher.gid for publisher in graph.publishers}
        texts += [
            _describe("of a publisher that the observer did not discover", each, 0)
            for each in fragmented
            if each.gid not in known and each.message_bytes > each.segment_bytes
        ]
    if measurement.faults:
        return measurement.with_checks(*(Check(name="segment", passed=False, detail=text) for text in texts))
    return measurement.with_notes(*(f"Warning: {text}." for text in texts))


def _lost(measurement: Measurement, topic: str) -> int:
    """By the observer and the nodes if the topic is watched, or else by the traced nodes."""
    if (watched := measurement.values.get(f"topic[{topic}].lost")) is not None:
        return round(watched.value)
    flows = measurement.flow.topics if measurement.flow else ()
    return sum(receiver.dropped for flow in flows if flow.name == topic for receiver in flow.receivers)


def _describe(whose: str, overflow: Fragmented, lost: int) -> str:
    segment = f"its shared-memory segment of {overflow.segment_bytes // 1024} KiB"
    if overflow.segment_bytes in _DEFAULT_SEGMENT:
        segment = "Fast DDS's default shared-memory segment of 512 KiB"
    effect = (
        f"{lost} were lost" if lost else "they are lost unless each subscriber keeps up with their fragments"
    )
    return (
        f"the messages {whose} have {overflow.message_bytes} B and overflow {segment}, so {effect}. Raise"
        " segment_size in the publisher's Fast DDS profile; to try that here, use"
        f' Variant(transport="shm", size="{overflow.message_bytes // MIB + 1} MiB")'
    )
