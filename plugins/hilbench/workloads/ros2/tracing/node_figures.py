"""Each node's callbacks and drops, and each service's round trip."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from hilbench.measurement.flow.model import Receiver, TopicFlow
from hilbench.measurement.measurement import Range
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.ros2.tracing import zero_copy
from hilbench.workloads.ros2.tracing.drops import Drops, Intake, drops_at, intakes_of
from hilbench.workloads.ros2.tracing.figures import Figures, percent_of
from hilbench.workloads.ros2.tracing.trace import Call, Callback, Trace, TracedNode, TraceWindow

_UNSEEN = (
    "the tracer cannot see where the callbacks of {} end: it needs rclpy's single- or multi-threaded"
    " executor, or an rclcpp that was built with its tracepoints"
)


def node_keys(names: Iterable[str]) -> dict[str, list[str]]:
    """A node goes by its full name, and also without its namespace where no other has that name."""
    short = {name: name.rpartition("/")[2] for name in names}
    counts = Counter(short.values())
    return {
        name: [f"node[{key}]" for key in [last] * (counts[last] == 1) + [name]]
        for name, last in short.items()
    }


def add_callbacks(figures: Figures, trace: Trace, window: TraceWindow, keys: dict[str, list[str]]) -> None:
    callbacks: dict[str, list[Callback]] = defaultdict(list)
    doubts: dict[str, str] = {}
    neighbours: dict[int, list[TracedNode]] = defaultdict(list)
    for node in trace.nodes:
        neighbours[node.process].append(node)
    for callback in trace.callbacks:
        if (
            callback.owner is None
            or callback.start >= window.end
            or (callback.end or window.end) < window.start
        ):
            continue
        nodes = [callback.owner.node] if callback.owner.node else neighbours[callback.thread[0]]
        for node in nodes:
            if len(nodes) > 1:
                doubts[node.name] = (
                    f"the process of {node.name} has several nodes, and a timer that cannot be told to be of"
                    " one; give the timer its node's clock"
                )
            elif window.is_overdue(callback.start) and not window.has_ended(callback):
                doubts[node.name] = (
                    f"a callback of {node.name} was still running after {window.age(callback.start)}, when"
                    " the trace ended; it hangs, or else raise follow_for"
                )
            elif callback.end is not None:
                callbacks[node.name].append(callback)
    for name in {node.name for node in trace.nodes}:
        times = [] if name in doubts else [(each.end or 0) - each.start for each in callbacks[name]]
        is_busy = any(each.deliveries for each in trace.subscriptions if each.node.name == name)
        is_seen = any(
            each.owner and each.owner.node and each.owner.node.name == name for each in trace.callbacks
        )
        idle = f"no callback of {name} was seen within the window"
        for key in keys[name]:
            otherwise = doubts.get(name, _UNSEEN.format(name) if is_busy and not is_seen else idle)
            figures.times(f"{key}.callback", times, otherwise)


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
                Receiver(node=intake.node.name, taken=drops.taken, dropped=drops.dropped, transport=transport)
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
        unanswered = [call for call in made if call.answered is None and window.is_overdue(call.sent)]
        times, why = [call.answered - call.sent for call in made if call.answered], doubt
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
