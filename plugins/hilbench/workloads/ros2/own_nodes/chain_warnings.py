"""What a node between two topics seems to hide from `latency` and `lost`.

Each of these can be the node's design, and only the node knows. So they are warnings, not checks.
"""

from collections.abc import Iterator, Sequence

from hilbench.workloads.ros2.own_nodes.topics import ObserverReport, Topic

_MOSTLY = 0.8
_NOTEWORTHY_SHARE = 0.95
_IN_FLIGHT = 3


def chain_warnings(topics: Sequence[Topic], report: ObserverReport) -> Iterator[str]:
    if report.graph is None:
        return
    watched = {seen.name: seen for seen in report.topics}
    for topic in topics:
        seen = watched[topic.name]
        for publisher in report.graph.publishers_of(topic.name):
            inputs = report.graph.inputs_of(publisher)
            if inputs and topic.latency and seen.fresh_stamps > _MOSTLY * seen.count:
                yield (
                    f"Warning: {publisher.node} seems to re-stamp {topic.name}: the stamps were made as the"
                    f" messages were published. The latency then leaves out the way from {', '.join(inputs)}"
                    " and the node's own work; copy the input's stamp to include them."
                )
            sources = [watched[name] for name in inputs if name in watched and watched[name].stamped]
            source = min(sources, key=lambda each: each.count, default=None)
            # A declared period says which rate is meant.
            if source is None or topic.period or not seen.stamped:
                continue
            if seen.count + (seen.lost or 0) + _IN_FLIGHT < _NOTEWORTHY_SHARE * source.count:
                yield (
                    f"Warning: {publisher.node} seems to drop messages: {source.name} carried {source.count},"
                    f" and {topic.name} only {seen.count}. `lost` does not count what a node takes"
                    f" and then drops; give {topic.name} a period to hold it to its rate."
                )
