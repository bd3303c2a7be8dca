"""Whether a node ran at the priority and on the CPUs that it was given."""

from collections.abc import Iterator

from hilbench.measurement.measurement import Check, Measurement
from hilbench.workloads.outcome import JobOutcome, Window
from hilbench.workloads.ros2.own_nodes.starts import Node
from hilbench.workloads.thread_span import Placement, listed


def with_placement(measurement: Measurement, node: Node, job: JobOutcome, window: Window) -> Measurement:
    """Every thread must keep to the CPUs. A library's threads may choose a priority of their own."""
    seen = list(dict.fromkeys(_placements(job, window)))
    if node.cpus:
        wanted = frozenset(node.cpus)
        strays = [(name, place) for _, name, place in seen if not place.cpus <= wanted]
        detail = f"every thread of {node.label} kept to CPU {listed(wanted)}"
        if strays:
            name, place = strays[0]
            detail = (
                f"the thread {name} of {node.label} could run on CPU {listed(place.cpus)}, not only on"
                f" {listed(wanted)}; the node or something else changes that"
            )
        measurement = measurement.with_checks(Check(name="CPU", passed=not strays, detail=detail))
    if node.priority:
        others = [each for each in seen if each[2][:2] != ("fifo", node.priority)]
        main = [place for thread, _, place in others if thread == job.session]
        detail = f"{node.label} ran at SCHED_FIFO priority {node.priority}"
        if main:
            detail = (
                f"{node.label} ran at {main[0]}, not at SCHED_FIFO priority {node.priority}; the node or"
                " something else changes that"
            )
        elif others:
            threads = ", ".join(dict.fromkeys(f"{name} ({place})" for _, name, place in others))
            measurement = measurement.with_notes(
                f"Warning: {node.label} has threads at another priority: {threads}"
            )
        measurement = measurement.with_checks(Check(name="priority", passed=not main, detail=detail))
    return measurement


def _placements(job: JobOutcome, window: Window) -> Iterator[tuple[int, str, Placement]]:
    for snapshot in window.snapshots:
        for thread in (thread for process in job.processes(snapshot) for thread in process.threads):
            yield thread.id, thread.name, Placement(thread.policy, thread.priority, thread.cpus)
    for span in job.spans(window):
        yield span.thread, span.name, span.placement
