"""Zero-copy is proven for a message that lay at one place of one shared file at both ends."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from hilbench.measurement.measurement import Check, Measurement
from hilbench.workloads.ros2.middleware import DISABLE_LOANS, QOS_FROM_XML
from hilbench.workloads.ros2.proof import without_proof
from hilbench.workloads.ros2.tracing.events import NO_LOAN, PRIVATE_MEMORY, UNKNOWN_MEMORY
from hilbench.workloads.ros2.tracing.trace import Delivery, Trace, TraceWindow
from hilbench.workloads.ros2.variant import Variant

CHECK = "zero-copy"
PROVEN, COPIED, INTRA_PROCESS, UNSEEN = "zero-copy", "copied", "intra-process", "loaned, unproven"


def way_of(delivery: Delivery) -> str:
    if delivery.intra_process:
        return INTRA_PROCESS
    places = {delivery.message.loan, delivery.loan}
    if places & {NO_LOAN, PRIVATE_MEMORY}:
        return COPIED
    if UNKNOWN_MEMORY in places:
        return UNSEEN
    return PROVEN if len(places) == 1 else COPIED


def _cause(delivery: Delivery) -> str:
    publisher, subscription = delivery.message.publisher, delivery.subscription
    sender, receiver = publisher.node.name, subscription.node.name
    if delivery.message.loan == NO_LOAN:
        if publisher.node.in_python:
            return f"{sender} runs on rclpy, which cannot loan messages; use rclcpp"
        if publisher.can_loan:
            return f"{sender} published no loan; let it fill a message from borrow_loaned_message()"
        return (
            f"the middleware gives {sender} no loans; the type needs a fixed size, and the RMW shared memory"
        )
    if delivery.loan == NO_LOAN:
        if subscription.node.in_python:
            return f"{receiver} runs on rclpy, which cannot take loans; use rclcpp"
        if subscription.can_loan:
            return f"{receiver} took a copy, though it could take a loan; let an executor take its messages"
        return f"{receiver} took a copy, because its subscription cannot loan; it needs {DISABLE_LOANS}=0"
    return (
        f"{sender} and {receiver} both had loans, but not of the same memory; see that both have"
        f" {QOS_FROM_XML}=1 or their RMW's shared memory, and that /dev/shm has room"
    )


@dataclass(frozen=True)
class Proof:
    """About the messages of one topic that passed the middleware to a traced node."""

    topic: str
    proven: int
    copied: int
    unseen: int
    cause: str
    """The commonest, of those that were copied."""

    @property
    def total(self) -> int:
        return self.proven + self.copied + self.unseen

    @property
    def check(self) -> Check:
        if self.copied:
            detail = f"zero-copy copied {self.copied} of {self.total} messages on {self.topic}: {self.cause}"
            return Check(name=CHECK, passed=False, detail=detail)
        detail = f"all {self.proven} messages on {self.topic} lay in the same shared memory at both ends"
        return Check(name=CHECK, passed=True, detail=detail)


def proofs_in(trace: Trace, window: TraceWindow | None = None) -> dict[str, Proof]:
    proofs = {}
    for topic in trace.topics:
        subscriptions = trace.subscriptions_to(topic)
        deliveries = [
            delivery
            for subscription in subscriptions
            for delivery in subscription.deliveries
            if not delivery.intra_process and (window is None or delivery.message.time in window)
        ]
        if not deliveries:
            continue
        ways = Counter(map(way_of, deliveries))
        causes = Counter(_cause(each) for each in deliveries if way_of(each) == COPIED)
        untraced = sum(
            window is None or time in window for each in subscriptions for time in each.unexplained
        )
        proofs[topic] = Proof(
            topic,
            ways[PROVEN],
            ways[COPIED],
            ways[UNSEEN] + untraced,
            causes.most_common(1)[0][0] if causes else "",
        )
    return proofs


def meant_for_loans(
    trace: Trace, proofs: Mapping[str, Proof], sizes: Mapping[str, float], largest: int | None
) -> set[str]:
    """The topics that must not copy, in a graph where small ones may.

    `sizes` are the bytes of a message on the watched topics, and `largest` is what the variant lays out for.
    """
    loaned = {each.topic for each in trace.publishers if any(m.loan != NO_LOAN for m in each.messages)}
    known = {each.topic: each.type_size for each in trace.publishers if each.can_loan} | dict(sizes)
    if largest is None:
        large = {max(sizes, key=lambda topic: sizes[topic])} if sizes else set()
        # What is watched may only follow from the loaned messages.
        large = {topic for topic in large if all(known.get(other, 0) <= sizes[topic] for other in loaned)}
    else:
        large = {topic for topic, size in known.items() if 2 * size >= largest}
        large = large or proofs.keys() - known.keys()
    return (loaned | large) or set(proofs)


def with_verdict(
    measurement: Measurement, variant: Variant, proofs: Mapping[str, Proof], required: Collection[str]
) -> Measurement:
    seen = [proofs[topic] for topic in sorted(required) if topic in proofs]
    checks = [each.check for each in seen if each.copied or not each.unseen]
    measurement = measurement.with_checks(*checks).with_notes(
        *(
            f"{each.topic} is copied: {each.cause}."
            for each in proofs.values()
            if each.copied and each.topic not in required
        )
    )
    if any(each.copied for each in seen) or (checks and len(checks) == len(required)):
        return measurement
    unseen = sorted(topic for topic in required if topic not in proofs or proofs[topic].unseen)
    why = f"the tracer did not see both ends of {', '.join(unseen) or 'any topic'}"
    return without_proof(measurement, variant, why)
