"""What happened in the traced nodes. Times are nanoseconds of the board's system clock."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hilbench.workloads.ros2.tracing.events import NO_LOAN

Thread = tuple[int, int]
_OF_ROS = ("/rosout", "/parameter_events")


@dataclass(eq=False, slots=True)
class TracedNode:
    name: str
    process: int
    in_python: bool


@dataclass(eq=False, slots=True)
class Publisher:
    node: TracedNode
    topic: str
    can_loan: bool
    stamped: bool
    type_size: int
    """Without what its strings and sequences hold."""
    messages: list["Message"] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Subscription:
    node: TracedNode
    topic: str
    can_loan: bool
    depth: int
    deliveries: list["Delivery"] = field(default_factory=list)
    unexplained: list[int] = field(default_factory=list)
    """When it took a message that no traced publisher sent."""


@dataclass(eq=False, slots=True)
class Timer:
    node: TracedNode | None = None


@dataclass(eq=False, slots=True)
class Callback:
    owner: Subscription | Timer | None
    """None for another kind, such as a service's."""
    thread: Thread
    start: int
    end: int | None = None
    delivery: "Delivery | None" = None
    has_asked: bool = False
    """It sent a request to a service or an action."""


@dataclass(eq=False, slots=True)
class Message:
    publisher: Publisher
    thread: Thread
    time: int
    """When its publishing began."""
    callback: Callback | None
    """The one that published it."""
    stamp: int = 0
    """Its header's. 0 if it has none, or if it never passed rcl."""
    loan: int = NO_LOAN
    is_deferred: bool = False
    """It was published for a service's response, or by a task that the node gave its executor."""


@dataclass(eq=False, slots=True)
class Delivery:
    subscription: Subscription
    message: Message
    thread: Thread
    received: int | None
    """When it reached the subscription's queue, if the middleware tells."""
    taken: int
    callback: Callback | None
    """The one that was called for it. None if the node polls, or its executor cannot be seen."""
    intra_process: bool = False
    loan: int = NO_LOAN
    is_polled: bool = False
    """Another callback took it."""

    @property
    def start(self) -> int:
        return self.callback.start if self.callback else self.taken


@dataclass(eq=False, slots=True)
class Call:
    service: str
    sent: int
    answered: int | None = None


@dataclass(frozen=True)
class TraceWindow:
    start: int
    end: int
    horizon: int
    """Up to here, after the window, all nodes ran and the trace is whole."""
    patience: int
    """What is still under way at the horizon is overdue if it began this much earlier."""

    def __contains__(self, time: int) -> bool:
        return self.start <= time < self.end

    def overlaps(self, callback: Callback) -> bool:
        return callback.start < self.end and (callback.end or self.end) >= self.start

    def is_overdue(self, time: int) -> bool:
        return time < self.end and time <= self.horizon - self.patience

    def hides_longest(self, start: int, durations: Sequence[int]) -> bool:
        """For what began at `start` and never ended: whether the `durations` of the others would mislead."""
        return self.is_overdue(start) or self.horizon - start > max(durations, default=0)

    def has_ended(self, callback: Callback) -> bool:
        """After the horizon, it may be the node's shutdown that ends a callback."""
        return callback.end is not None and callback.end <= self.horizon

    def age(self, time: int) -> str:
        return f"{(self.horizon - time) / 1e9:.3g} s"


@dataclass
class Trace:
    nodes: list[TracedNode] = field(default_factory=list)
    publishers: list[Publisher] = field(default_factory=list)
    subscriptions: list[Subscription] = field(default_factory=list)
    callbacks: list[Callback] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    flaws: list[str] = field(default_factory=list)
    """Why no figure may be taken from it."""
    full_since: int | None = None
    ties: dict[str, int] = field(default_factory=dict)
    """By topic: how many takes fitted several messages that were published at once."""

    @property
    def topics(self) -> list[str]:
        """Those that carried a message, but for ROS 2's own."""
        return sorted({each.topic for each in self.publishers if each.messages} - set(_OF_ROS))

    def publishers_of(self, topic: str) -> list[Publisher]:
        return [each for each in self.publishers if each.topic == topic]

    def subscriptions_to(self, topic: str) -> list[Subscription]:
        return [each for each in self.subscriptions if each.topic == topic]

    def messages_on(self, topic: str) -> list[Message]:
        messages = (message for each in self.publishers_of(topic) for message in each.messages)
        return sorted(messages, key=lambda message: message.time)
