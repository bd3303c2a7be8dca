"""Follows each message of a path's first topic to what came of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from hilbench.workloads.ros2.tracing.links import NodeLink, Untold, links_between
from hilbench.workloads.ros2.tracing.trace import Delivery, Message, Trace, TraceWindow

Hop = tuple[Delivery, Message]
"""A message reaches a node, which publishes the next."""
Route = tuple[Hop, ...]


@dataclass(frozen=True)
class DeadEnd:
    link: NodeLink
    position: int
    """Of the hop, in the path."""
    was_taken: bool
    is_final: bool
    """Otherwise something may yet come of it."""


@dataclass(frozen=True)
class Followed:
    """The first-topic messages of the window."""

    links: list[list[NodeLink]]
    routes: list[Route]
    dead_ends: Counter[DeadEnd]


def latency_of(route: Route) -> int:
    return route[-1][1].time - route[0][0].message.time


def follow(trace: Trace, topics: Sequence[str], window: TraceWindow) -> Followed:
    """Raises Untold where the trace cannot tell."""
    for topic in topics:
        if not trace.publishers_of(topic):
            seen = ", ".join(trace.topics) or "none"
            raise Untold(f"no traced node publishes {topic}; check its name. Topics seen: {seen}")
    first = [message for message in trace.messages_on(topics[0]) if message.time in window]
    if not first:
        raise Untold(f"{topics[0]} carried no message within the window")
    links = [links_between(trace, source, target, window) for source, target in pairwise(topics)]
    fates = {message: _fate(message, links, 0) for message in first}
    for message, fate in fates.items():
        if isinstance(fate, DeadEnd) and not fate.is_final:
            count = sum(isinstance(each, DeadEnd) and not each.is_final for each in fates.values())
            raise Untold(_still_under_way(fate, count, window.age(message.time)))
    routes = [fate for fate in fates.values() if not isinstance(fate, DeadEnd)]
    return Followed(links, routes, Counter(fate for fate in fates.values() if isinstance(fate, DeadEnd)))


def _fate(message: Message, links: list[list[NodeLink]], position: int) -> Route | DeadEnd:
    """Of several routes, the one that ended first."""
    if position == len(links):
        return ()
    routes: list[Route] = []
    ends: list[DeadEnd] = []
    for link in links[position]:
        if message not in link.intake.taken:
            ends.append(DeadEnd(link, position, False, link.intake.has_passed(message)))
        elif message not in link.outputs:
            ends.append(DeadEnd(link, position, True, link.has_dropped(link.intake.taken[message])))
        for hop in link.outputs.get(message, ()):
            rest = _fate(hop[1], links, position + 1)
            if isinstance(rest, DeadEnd):
                ends.append(rest)
            else:
                routes.append((hop, *rest))
    if routes:
        return min(routes, key=latency_of)
    return max(ends, key=lambda end: (not end.is_final, end.position, end.was_taken))


def _still_under_way(end: DeadEnd, count: int, age: str) -> str:
    node, topic = end.link.intake.node.name, end.link.intake.topic
    where = (
        f"{node} had published nothing for it" if end.was_taken else f"{node} had not taken it from {topic}"
    )
    if not end.link.intake.taken:
        return (
            f"{node} took no message from {topic}; see that it spins, and that its QoS suits the publisher's"
        )
    return (
        f"{count} messages were still under way when the trace ended, the oldest after {age}: {where}."
        " The node hangs or has fallen behind; if the path is meant to take so long, raise follow_for"
    )
