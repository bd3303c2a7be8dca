"""Which messages a subscription never took."""

from dataclasses import dataclass

from hilbench.workloads.ros2.tracing.trace import (
    Message,
    Publisher,
    Subscription,
    Trace,
    TracedNode,
    TraceWindow,
)


class Intake:
    """What one node got of one topic, through any of its subscriptions."""

    def __init__(self, subscriptions: list[Subscription]) -> None:
        self.node, self.topic = subscriptions[0].node, subscriptions[0].topic
        self.unexplained = [time for each in subscriptions for time in each.unexplained]
        deliveries = (delivery for each in subscriptions for delivery in each.deliveries)
        self.deliveries = sorted(deliveries, key=lambda delivery: delivery.start)
        self.taken = {delivery.message: delivery for delivery in self.deliveries}
        self._by_subscription = [
            {delivery.message for delivery in each.deliveries} for each in subscriptions if each.deliveries
        ]
        self._newest: dict[Publisher, int] = {}
        for message in self.taken:
            self._newest[message.publisher] = max(message.time, self._newest.get(message.publisher, 0))

    def has_passed(self, message: Message) -> bool:
        """A publisher's messages keep their order, so one that a later one has passed will never come."""
        return message.time < self._newest.get(message.publisher, 0)

    def missed_by_some(self) -> set[Message]:
        """What one of the node's subscriptions took, and another left out between two that it took."""
        missed = set()
        for taken in self._by_subscription:
            times = [message.time for message in taken]
            first, last = min(times), max(times)
            missed |= {message for message in self.taken.keys() - taken if first < message.time < last}
        return missed


def intakes_of(trace: Trace, topic: str) -> list[Intake]:
    by_node: dict[TracedNode, list[Subscription]] = {}
    for subscription in trace.subscriptions_to(topic):
        by_node.setdefault(subscription.node, []).append(subscription)
    return [*map(Intake, by_node.values())]


@dataclass(frozen=True)
class Drops:
    """Of the messages that were published in the window."""

    taken: int
    dropped: int
    overdue: int
    """Neither taken nor known to be dropped."""


def drops_at(intake: Intake, messages: list[Message], window: TraceWindow) -> Drops:
    published = [message for message in messages if message.time in window]
    missed = intake.missed_by_some()
    missing = [message for message in published if message not in intake.taken or message in missed]
    waiting = [message for message in missing if not intake.has_passed(message)]
    overdue = sum(window.is_overdue(message.time) for message in waiting)
    return Drops(len(published) - len(missing), len(missing) - len(waiting), overdue)
