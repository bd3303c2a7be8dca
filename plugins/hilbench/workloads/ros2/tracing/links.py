"""Which of a node's outputs came of which of its inputs."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator

from hilbench.errors import InvalidMeasurement
from hilbench.workloads.ros2.tracing.drops import Intake, intakes_of
from hilbench.workloads.ros2.tracing.trace import Delivery, Message, Trace, TraceWindow

CALLBACK, LATEST_INPUT, STAMP = "callback", "latest input", "stamp"
_RULES = {
    CALLBACK: "each output is published in the callback of its input",
    LATEST_INPUT: "each output is taken to come of the latest input that the node had handled",
    STAMP: "each output is taken to come of the input whose header stamp it carries",
}
_NEVER = 2**63


class Untold(InvalidMeasurement):
    """The trace cannot tell a path's figures."""


class Link:
    """One node, from one topic to the next."""

    def __init__(self, intake: Intake, topic: str, outputs: list[Message], window: TraceWindow) -> None:
        self.intake, self.topic, self._window = intake, topic, window
        self.outputs: dict[Message, list[tuple[Delivery, Message]]] = defaultdict(list)
        """By the input."""
        self.rules: set[str] = set()
        self.corrected = 0
        """How many outputs carry the stamp of an older input than the callbacks point to."""
        self._ready = sorted(intake.deliveries, key=_ready_at)
        self._ready_times = [*map(_ready_at, self._ready)]
        self._threads = {delivery.thread for delivery in intake.deliveries}
        self._stamped: dict[int, list[Delivery]] = defaultdict(list)
        for delivery in intake.deliveries:
            self._stamped[delivery.message.stamp].append(delivery)
        self._is_direct = any(_called_for(output, intake) for output in outputs)
        strays = [output for output in outputs if not self._link(output, window) and output.time in window]
        self._last_used = max((d.start for pairs in self.outputs.values() for d, _ in pairs), default=0)
        self._require_told(strays, window)

    def has_dropped(self, delivery: Delivery) -> bool:
        """For an input without an output: whether none will come."""
        if self.rules <= {CALLBACK} and self._is_direct and delivery.callback:
            return self._window.has_ended(delivery.callback)
        return delivery.start < self._last_used

    def describe(self) -> Iterator[str]:
        route = f"{self.intake.node.name} from {self.intake.topic} to {self.topic}"
        for rule in sorted(self.rules - {CALLBACK}):
            yield f"The link in {route} is inferred by the rule '{rule}': {_RULES[rule]}."
        if self.corrected:
            yield (
                f"Warning: header stamps contradict the trace in {route}: {self.corrected} outputs carry the"
                " stamp of an older input than the latest. The node seems to queue its inputs, so the"
                " stamps were followed."
            )

    def _link(self, output: Message, window: TraceWindow) -> bool:
        """False if the output may have come of an input, but not of which."""
        source, rule = _called_for(output, self.intake), CALLBACK
        is_told = source is not None
        if not self._is_direct and (output.callback or self._threads <= {output.thread}):
            source, rule, is_told = self._latest_before(output), LATEST_INPUT, True
        if output.stamp and (source is None or source.message.stamp != output.stamp):
            latest = source.start if source and rule == CALLBACK else output.time
            carriers = reversed(self._stamped.get(output.stamp, ()))
            if carrier := next((each for each in carriers if each.start <= latest), None):
                self.corrected += bool(source and carrier.start < source.start and output.time in window)
                source, rule, is_told = carrier, STAMP, True
        if source is not None:
            self.outputs[source.message].append((source, output))
            if output.time >= window.start:
                self.rules.add(rule)
        return is_told

    def _latest_before(self, output: Message) -> Delivery | None:
        """An input whose callback overlaps the output's may not have been used, so it does not count."""
        index = bisect_right(self._ready_times, output.callback.start if output.callback else output.time)
        latest = self._ready[index - 1] if index else None
        polled = self._ready[index : bisect_right(self._ready_times, output.time)]
        own = [each for each in polled if each.callback is None and each.thread == output.thread]
        return own[-1] if own else latest

    def _require_told(self, strays: list[Message], window: TraceWindow) -> None:
        unused = [d for d in self.intake.deliveries if d.start in window and d.message not in self.outputs]
        if not strays or not unused:
            return
        node, source = self.intake.node.name, self.intake.topic
        how = f"publishes {self.topic} from a thread of its own"
        if self._is_direct:
            how = f"publishes {self.topic} both in the callback of {source} and elsewhere"
        raise Untold(
            f"{node} {how}, so the trace cannot tell which message on {source} led to which. Copy the input's"
            f" header stamp to the output, or end one path at {source} and begin another at {self.topic}"
        )


def _called_for(output: Message, intake: Intake) -> Delivery | None:
    delivery = output.callback.delivery if output.callback else None
    own = delivery and (delivery.subscription.node, delivery.subscription.topic) == (
        intake.node,
        intake.topic,
    )
    return delivery if own else None


def _ready_at(delivery: Delivery) -> int:
    return delivery.taken if delivery.callback is None else delivery.callback.end or _NEVER


def links_between(trace: Trace, source: str, target: str, window: TraceWindow) -> list[Link]:
    messages, links = trace.messages_on(target), []
    publishing = {publisher.node for publisher in trace.publishers_of(target)}
    intakes = intakes_of(trace, source)
    for intake in intakes:
        outputs = [m for m in messages if m.publisher.node is intake.node or _called_for(m, intake)]
        if not outputs and intake.node not in publishing:
            continue
        if unexplained := sum(time in window for time in intake.unexplained):
            raise Untold(
                f"{intake.node.name} took {unexplained} messages from {source} that no traced node published;"
                " start their publisher with the other nodes, or begin the path at a later topic"
            )
        links.append(Link(intake, target, outputs, window))
    if not links:
        takers = ", ".join(sorted(intake.node.name for intake in intakes)) or "no traced node"
        senders = ", ".join(sorted(node.name for node in publishing)) or "no traced node"
        raise Untold(
            f"no node leads from {source} to {target}: {takers} subscribes to the first, and {senders}"
            " publishes the second. Name every topic of the path, in order"
        )
    return links
