"""Which of a node's outputs came of which of its inputs."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from hilbench.errors import InvalidMeasurement
from hilbench.workloads.ros2.tracing.drops import Intake, intakes_of
from hilbench.workloads.ros2.tracing.latest_input import LatestInput
from hilbench.workloads.ros2.tracing.trace import Delivery, Message, Trace, TraceWindow

CALLBACK, LATEST_INPUT, STAMP = "callback", "latest input", "stamp"
_RULES = {
    CALLBACK: "each output is published in the callback of its input",
    LATEST_INPUT: "each output is taken to come of the latest input that the node had handled",
    STAMP: "each output is taken to come of the input whose header stamp it carries",
}


class Untold(InvalidMeasurement):
    """The trace cannot tell a path's figures."""


class NodeLink:
    """One node, from one topic to the next."""

    def __init__(
        self, intake: Intake, topic: str, outputs: list[Message], trace: Trace, window: TraceWindow
    ) -> None:
        self.intake, self.topic, self._window = intake, topic, window
        self.outputs: dict[Message, list[tuple[Delivery, Message]]] = defaultdict(list)
        """By the input."""
        self.rules: set[str] = set()
        self.corrected = 0
        """How many outputs carry the stamp of an older input than the callbacks point to."""
        self._latest = LatestInput(intake, outputs, trace.callbacks)
        self._threads = {delivery.thread for delivery in intake.deliveries}
        self._stamped: dict[int, list[Delivery]] = defaultdict(list)
        for delivery in intake.deliveries:
            self._stamped[delivery.message.stamp].append(delivery)
        self._repeating = {b for a, b in pairwise(intake.deliveries) if a.message.stamp == b.message.stamp}
        self._is_direct = any(_called_for(output, intake) for output in outputs)
        doubts = [
            doubt
            for output in outputs
            if (doubt := self._link(output)) and window.start <= output.time <= window.horizon
        ]
        self._last_used = max((d.start for pairs in self.outputs.values() for d, _ in pairs), default=0)
        self._require_told(doubts)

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

    def _link(self, output: Message) -> str | None:
        """Returns how the output was published, if it may have come of an input, but not of which."""
        source, rule, doubt = self._by_callbacks(output)
        if carrier := self._carrier(output, source, rule):
            if carrier is source:
                doubt = doubt if carrier in self._repeating else None
            elif carrier in self._repeating:
                doubt = "with a stamp that several inputs in a row have"
            else:
                self.corrected += bool(
                    source and carrier.start < source.start and output.time in self._window
                )
                source, rule, doubt = carrier, STAMP, None
        if source is not None and doubt is None:
            self.outputs[source.message].append((source, output))
            if output.time >= self._window.start:
                self.rules.add(rule)
        return doubt

    def _by_callbacks(self, output: Message) -> tuple[Delivery | None, str, str | None]:
        """The input, the rule that points to it, and what speaks against it."""
        if source := _called_for(output, self.intake):
            return source, CALLBACK, None
        if self._is_direct:
            return None, CALLBACK, f"both in the callback of {self.intake.topic} and elsewhere"
        if not output.callback and not self._threads <= {output.thread}:
            return None, LATEST_INPUT, "from a thread of its own"
        source = self._latest.before(output)
        if source is None or source.message in self.outputs:
            return source, LATEST_INPUT, None
        return source, LATEST_INPUT, self._latest.doubt(source, output)

    def _carrier(self, output: Message, source: Delivery | None, rule: str) -> Delivery | None:
        """The input with the output's stamp."""
        if not output.stamp:
            return None
        if source and source.message.stamp == output.stamp:
            return source
        latest = source.start if source and rule == CALLBACK else output.time
        carriers = reversed(self._stamped.get(output.stamp, ()))
        return next((each for each in carriers if each.start <= latest), None)

    def _require_told(self, doubts: list[str]) -> None:
        deliveries = (each for each in self.intake.deliveries if each.start in self._window)
        if not doubts or all(each.message in self.outputs for each in deliveries):
            return
        node, source = self.intake.node.name, self.intake.topic
        raise Untold(
            f"{node} publishes {self.topic} {doubts[0]}, so the trace cannot tell which message on"
            f" {source} led to which. Give each input a header stamp of its own and copy it to the output, or"
            f" end one path at {source} and begin another at {self.topic}"
        )


def _called_for(output: Message, intake: Intake) -> Delivery | None:
    delivery = output.callback.delivery if output.callback else None
    own = delivery and (delivery.subscription.node, delivery.subscription.topic) == (
        intake.node,
        intake.topic,
    )
    return delivery if own else None


def links_between(trace: Trace, source: str, target: str, window: TraceWindow) -> list[NodeLink]:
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
        links.append(NodeLink(intake, target, outputs, trace, window))
    if not links:
        takers = ", ".join(sorted(intake.node.name for intake in intakes)) or "no traced node"
        senders = ", ".join(sorted(node.name for node in publishing)) or "no traced node"
        raise Untold(
            f"no node leads from {source} to {target}: {takers} subscribes to the first, and {senders}"
            " publishes the second. Name every topic of the path, in order"
        )
    return links
