"""Invalid results that the nodes under test caused themselves, with the end of their logs."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from hilbench.errors import SoftwareCrash
from hilbench.workloads.outcome import JobOutcome
from hilbench.workloads.ros2 import launch_log
from hilbench.workloads.ros2.own_nodes.graph import Endpoint, Graph, mismatches
from hilbench.workloads.ros2.process_monitor import Sighting

_LINES = 10
_LINE_LENGTH = 300
_LAUNCH_LABEL = re.compile(r"\[[^\s\[\]]+-\d+\] ")
_STOPPED = re.compile(r"\b(KeyboardInterrupt|ExternalShutdownException)$")


class NodeFault(SoftwareCrash):
    """Invalid because a node under test hung, fell behind or cannot be heard. That is no fault of the lab."""


@dataclass(frozen=True)
class Logs:
    jobs: Mapping[str, JobOutcome]
    processes: Collection[Sighting]

    def of(self, ends: Sequence[Endpoint]) -> list[str]:
        """The end of the log of their nodes, or of every job where it is not known which those are."""
        tails = {}
        for process in self.processes:
            nodes = sorted({end.node for end in ends if end.is_in(process)})
            if nodes and process.job in self.jobs:
                job = self.jobs[process.job]
                lines = _before_stop(launch_log.lines_of(job, process.pid)) or _lines(job)
                tails[f"{' and '.join(nodes)} ({process.job})"] = lines
        return [
            _tail(title, lines)
            for title, lines in (tails or {name: _lines(job) for name, job in self.jobs.items()}).items()
        ]


def require_no_node_fault(graph: Graph, failing: Sequence[str], faults: Sequence[str], logs: Logs) -> None:
    """`failing` are the topics that their nodes did not deliver. `faults` are all those of the run."""
    unmatched = list(mismatches(graph, logs.processes))
    if unmatched or failing:
        ends = [each.subscription for each in unmatched]
        ends += [publisher for topic in failing for publisher in graph.publishers_of(topic)]
        # A node may be silent because one that feeds it is.
        feeding = [
            feeder for end in ends for topic in graph.inputs_of(end) for feeder in graph.publishers_of(topic)
        ]
        unpublished = not all(map(graph.publishers_of, failing))
        tails = logs.of([] if unpublished else [*ends, *feeding])
        raise NodeFault("\n".join([*map(str, unmatched), *faults, *tails]))


def _lines(job: JobOutcome) -> list[str]:
    streams = (_before_stop(job.text(stream).splitlines()) for stream in ("stdout", "stderr"))
    return [line for lines in streams for line in lines[-_LINES:]]


def _before_stop(lines: list[str]) -> list[str]:
    """A Python node prints a traceback when hilbench stops it, which would hide its last words."""
    starts: dict[str, int] = {}
    for number, line in enumerate(lines):
        label = found[0] if (found := _LAUNCH_LABEL.match(line)) else ""
        text = line.removeprefix(label)
        if text.endswith("Traceback (most recent call last):"):
            starts[label] = number
        elif label in starts and text[:1].strip():  # the first line with no indent names the exception
            start = starts.pop(label)
            if _STOPPED.search(text):
                return lines[:start]
    return lines


def _tail(title: str, lines: Sequence[str]) -> str:
    if not lines:
        return f"The log of {title} is empty."
    return "\n    ".join(
        [f"The log of {title} ends:", *(line[:_LINE_LENGTH] for line in lines[-2 * _LINES :])]
    )
