"""Each node's callbacks and drops, and each service's round trip."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from hilbench.measurement.flow.model import Receiver, TopicFlow
from hilbench.measurement.measurement import Range
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.ros2.tracing import zero_copy
from hilbench.workloads.ros2.tracing.drops import Drops, Intake, drops_at, intakes_of
from hilbench.workloads.ros2.tracing.figures import Figures, percent_of
from hilbench.workloads.ros2.tracing.trace import Call, Trace, TracedNode, TraceWindow

_UNSEEN = (
    "the tracer cannot see where the callbacks of {} for {} end: it needs rclpy's single- or multi-threaded"
    " executor, or a typed subscription of an rclcpp that was built with its tracepoints"
)


def node_keys(names: Iterable[str]) -> dict[str, list[str]]:
    """A node goes by its full name, and also without its namespace where no other has that name."""
    short = {name: name.rpartition("/")[2] for name in names}
    counts = Counter(short.values())
    return {
        name: [f"node[{key}]" for key in ([last, name] if counts[last] == 1 else [name])]
        for name, last in short.items()
    }


def add_callbacks(figures: Figures, trace: Trace, window: TraceWindow, keys: dict[str, list[str]]) -> None:
    times: dict[str, list[int]] = defaultdict(list)
    unfinished: dict[str, int] = {}
    doubts = {
        subscription.node.name: _UNSEEN.format(subscription.node.name, subscription.topic)
        for subscription in trace.subscriptions
        if any(not (d.callback or d.is_polled) and d.taken in window for d in subscription.deliveries)
    }
    neighbours: dict[int, list[TracedNode]] = defaultdict(list)
    for node in trace.nodes:
        neighbours[node.process].append(node)
    for callback in (c for c in trace.callbacks if c.owner and window.overlaps(c)):
        owner = callback.owner and callback.owner.node
        nodes = [owner] if owner else neighbours[callback.thread[0]]
        for node in nodes:
            if len(nodes) > 1:
                doubts[node.name] = (
                    f"the process of {node.name} has several nodes, and a timer that cannot be told to be of"
                    " one; give the timer its node's clock"
                )
            elif callback.end is None or (
                window.is_overdue(callback.start) and not window.has_ended(callback)
            ):
                unfinished[node.name] = min(callback.start, unfinished.get(node.name, callback.start))
            else:
                times[node.name].append(callback.end - callback.start)
    for name, start in unfinished.items():
        if window.hides_longest(start, times[name]):
            doubts[name] = (
                f"a callback of {name} was still running after {window.age(start)}, when the trace ended;"
                " it hangs, or else set trace=True and raise follow_for"
            )
    for name in {node.name for node in trace.nodes}:
        otherwise = doubts.get(name, f"no callback of {name} was seen within the window")
        for key in keys[name]:
            figures.times(f"{key}.callback", [] if name in doubts else times[name], otherwise)


def add_topics(
    figures: Figures, trace: Trace, window: TraceWindow, keys: dict[str, list[str]]
) -> list[TopicFlow]:
    flows = []
    for topic in trace.topics:
        messages, receivers = trace.messages_on(topic), []
        published = [message for message in messages if message.time in window]
        if not published:
            continue
        for intake in intakes_of(trace, topic):
            drops = drops_at(intake, messages, window)
            for key in keys[intake.node.name]:
                _add_drops(figures, f"{key}.subscription[{topic}]", intake, drops, window)
            ways = {zero_copy.way_of(each) for each in intake.deliveries if each.message.time in window}
            transport = " and ".join(sorted(ways)) or "nothing taken"
            receivers.append(
                Receiver(
                    node=intake.node.name,
                    taken=drops.taken,
                    dropped=drops.dropped,
                    transport=transport,
                    overdue=drops.overdue if intake.taken else 0,
                )
            )
        flows.append(
            TopicFlow(
                name=topic,
                publishers=tuple(sorted({message.publisher.node.name for message in published})),
                rate=round(len(published) * 1e9 / (window.end - window.start), 3),
                receivers=tuple(receivers),
            )
        )
    return flows


def _add_drops(figures: Figures, name: str, intake: Intake, drops: Drops, window: TraceWindow) -> None:
    total = drops.taken + drops.dropped + drops.overdue
    if not total or any(time in window for time in intake.unexplained):
        why = f"{intake.node.name} took messages from {intake.topic} that no traced node published"
        for suffix in ("dropped", "dropped.share"):
            figures.unavailable[f"{name}.{suffix}"] = why if total else f"{intake.topic} carried too little"
    elif drops.overdue:
        why = (
            f"{intake.node.name} had neither taken nor dropped {drops.overdue} messages when the trace ended"
        )
        ends = drops.dropped, drops.dropped + drops.overdue
        figures.ranges[f"{name}.dropped"] = Range(
            low=Quantity(value=ends[0]), high=Quantity(value=ends[1]), reason=why
        )
        low, high = (percent_of(end, total) for end in ends)
        figures.ranges[f"{name}.dropped.share"] = Range(low=low, high=high, reason=why)
    else:
        figures.values[f"{name}.dropped"] = Quantity(value=drops.dropped)
        figures.share(f"{name}.dropped.share", drops.dropped, total)


def add_services(figures: Figures, trace: Trace, window: TraceWindow, doubt: str | None) -> None:
    """`doubt` says why some calls may be missing."""
    calls: dict[str, list[Call]] = defaultdict(list)
    for call in trace.calls:
        if call.sent in window:
            calls[call.service].append(call)
    for service, made in calls.items():
        name = f"service[{service}]"
        times, why = [call.answered - call.sent for call in made if call.answered], doubt
        longest = [max(times)] if times else []
        unanswered = [c for c in made if c.answered is None and window.hides_longest(c.sent, longest)]
        if unanswered:
            why = (
                f"{len(unanswered)} of {len(made)} calls of {service} had no response when the trace ended,"
                f" the first after {window.age(unanswered[0].sent)}; the server hangs, or raise follow_for"
            )
        figures.times(f"{name}.round_trip", [] if why else times, why or f"no call of {service} was answered")
        if doubt:
            figures.unavailable[f"{name}.unanswered"] = doubt
        else:
            figures.values[f"{name}.unanswered"] = Quantity(value=len(unanswered))
