"""All that a trace of a team's nodes shows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from hilbench.measurement.flow.model import Flow, PathFlow
from hilbench.measurement.measurement import Measurement
from hilbench.workloads.ros2.tracing.figures import Figures
from hilbench.workloads.ros2.tracing.following import follow
from hilbench.workloads.ros2.tracing.links import Untold
from hilbench.workloads.ros2.tracing.node_figures import add_callbacks, add_services, add_topics, node_keys
from hilbench.workloads.ros2.tracing.path_figures import add_path
from hilbench.workloads.ros2.tracing.trace import Trace, TraceWindow
from hilbench.workloads.ros2.tracing.zero_copy import proofs_in

Paths = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Findings:
    trace: Trace
    window: TraceWindow
    untraced: Mapping[str, Collection[str]]
    """The nodes that the tracer was not in, each with the topics that it publishes."""

    def added_to(self, measurement: Measurement, paths: Paths) -> Measurement:
        figures, trace, window = Figures(), self.trace, self.window
        keys = node_keys({*(node.name for node in trace.nodes), *self.untraced})
        if trace.flaws:
            why = "; ".join(trace.flaws)
            for name, topics in paths.items():
                _withhold_path(figures, name, topics, why)
            figures.unavailable |= {f"{key}.callback": why for each in keys.values() for key in each}
            figures.unavailable |= {f"service[{call.service}].round_trip": why for call in trace.calls}
            return figures.added_to(measurement).with_notes(f"Warning: the trace gives no figure: {why}.")
        flows = tuple(self._path(figures, name, topics) for name, topics in paths.items())
        add_callbacks(figures, trace, window, keys)
        for node in self.untraced:
            figures.unavailable |= {f"{key}.callback": not_attached(node) for key in keys[node]}
        add_services(figures, trace, window, next(map(not_attached, self.untraced), None))
        topic_flows = add_topics(figures, trace, window, keys)
        for proof in proofs_in(trace, window).values():
            name = f"topic[{proof.topic}].zero_copy.share"
            if proof.unseen:
                figures.unavailable[name] = f"the tracer could not see where {proof.unseen} messages lay"
            else:
                figures.share(name, proof.proven, proof.total)
        return figures.added_to(measurement).replace(flow=Flow(topics=tuple(topic_flows), paths=flows))

    def _path(self, figures: Figures, name: str, topics: Sequence[str]) -> PathFlow:
        try:
            self._require_traced(topics)
            followed = follow(self.trace, topics, self.window)
        except Untold as error:
            _withhold_path(figures, name, topics, str(error))
            figures.notes.append(f"Warning: the path {name} has no figures: {error}.")
            return PathFlow(name=name, topics=tuple(topics))
        figures.notes += [
            f"{self.trace.ties[topic]} messages on {topic} were published at the same moment as another. They"
            " are taken to have left in the order in which their publishing ended."
            for topic in topics[:-1]
            if topic in self.trace.ties
        ]
        return add_path(figures, name, topics, followed)

    def _require_traced(self, topics: Sequence[str]) -> None:
        for node, published in self.untraced.items():
            for topic in (topic for topic in topics if topic in published):
                raise Untold(f"{node} publishes {topic}, but {not_attached(node)}")


def not_attached(node: str) -> str:
    return (
        f"the tracer did not attach to {node}; start it with the other nodes, and see that nothing replaces"
        " its LD_PRELOAD and that it loads rcl as a shared library"
    )


def _withhold_path(figures: Figures, name: str, topics: Sequence[str], why: str) -> None:
    parts = ("latency", "delivery", "transport", "waiting", "processing", "dropped")
    names = ["latency", "sent", "dropped", "dropped.share"]
    names += [f"hop[{topic}].{part}" for topic in topics[:-1] for part in parts]
    figures.unavailable |= {f"path[{name}].{each}": why for each in names}
