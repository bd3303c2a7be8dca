"""Turns the tracer's events into messages, deliveries and callbacks."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from hilbench.errors import InvalidMeasurement
from hilbench.workloads.ros2.tracing.events import CAN_LOAN, STAMPED, Event, Kind, stamp_of
from hilbench.workloads.ros2.tracing.matching import Sending, Sendings, Take, match_queue, match_takes
from hilbench.workloads.ros2.tracing.trace import (
    Call,
    Callback,
    Message,
    Publisher,
    Subscription,
    Timer,
    Trace,
    TracedNode,
)


@dataclass
class _ThreadState:
    text: bytes = b""
    stack: list[tuple[int, Callback]] = field(default_factory=list)
    """rclcpp's open callbacks."""
    due: tuple[Subscription | Timer, Take | None] | None = None
    """Whose callback comes next, and for what."""
    queued: Message | None = None
    """The last that it published within the process."""
    queued_for: set[Subscription] = field(default_factory=set)
    has_response: bool = False
    """A service's response is the last thing that it took."""

    @property
    def callback(self) -> Callback | None:
        return self.stack[-1][1] if self.stack else None

    def name(self) -> str:
        text, self.text = self.text, b""
        return text.decode(errors="backslashreplace")


@dataclass
class _Traffic:
    """What is matched once all processes are read."""

    sendings: dict[str, list[Sending]] = field(default_factory=lambda: defaultdict(list))
    takes: dict[Subscription, list[Take]] = field(default_factory=lambda: defaultdict(list))
    arrivals: dict[Subscription, list[tuple[int, Message]]] = field(default_factory=lambda: defaultdict(list))
    dequeued: dict[Subscription, list[tuple[int, Callback]]] = field(
        default_factory=lambda: defaultdict(list)
    )


class _ProcessReplay:
    """One method for each kind of event. A handle means what was last defined at its address."""

    def __init__(self, trace: Trace, traffic: _Traffic, pid: int) -> None:
        self._trace, self._traffic, self.pid = trace, traffic, pid
        self._threads: dict[int, _ThreadState] = defaultdict(_ThreadState)
        self.nodes: dict[int, TracedNode] = {}
        self._clocks: dict[int, TracedNode] = {}
        self._publishers: dict[int, Publisher] = {}
        self._subscriptions: dict[int, Subscription] = {}
        self._clients: dict[int, str] = {}
        self._objects: dict[int, Subscription] = {}
        self._queues: dict[int, Subscription] = {}
        self._timers: dict[int, Timer] = defaultdict(Timer)
        self._owners: dict[int, int | Timer] = {}
        self._handlers: dict[int, Callback] = {}
        self._calls: dict[tuple[int, int], Call] = {}
        self._early_answers: dict[tuple[int, int], int] = {}

    def text(self, event: Event) -> None:
        self._threads[event.thread].text += event.text

    def node(self, event: Event) -> None:
        node = TracedNode(self._threads[event.thread].name(), event.process, bool(event.first))
        self.nodes[event.handle] = node
        self._trace.nodes.append(node)

    def node_clock(self, event: Event) -> None:
        self._clocks[event.handle] = self.nodes[event.first]

    def publisher(self, event: Event) -> None:
        can_loan, stamped = bool(event.fourth & CAN_LOAN), bool(event.fourth & STAMPED)
        topic = self._threads[event.thread].name()
        # rcl makes the publisher of a node's log before the node is whole.
        if node := self.nodes.get(event.second):
            self._publishers[event.handle] = Publisher(node, topic, can_loan, stamped, event.third)
            self._trace.publishers.append(self._publishers[event.handle])

    def subscription(self, event: Event) -> None:
        topic, can_loan = self._threads[event.thread].name(), bool(event.fourth & CAN_LOAN)
        self._subscriptions[event.handle] = Subscription(
            self.nodes[event.second], topic, can_loan, event.third
        )
        self._trace.subscriptions.append(self._subscriptions[event.handle])

    def client(self, event: Event) -> None:
        self._clients[event.handle] = self._threads[event.thread].name()
        self._calls = {key: call for key, call in self._calls.items() if key[0] != event.handle}

    def cpp_subscription(self, event: Event) -> None:
        self._objects[event.handle] = self._subscriptions[event.first]
        if event.second:
            self._queues[event.second] = self._subscriptions[event.first]

    def cpp_callback(self, event: Event) -> None:
        self._owners[event.handle] = event.first

    def cpp_timer_callback(self, event: Event) -> None:
        self._owners[event.handle] = self._timers[event.first] = Timer()

    def cpp_timer_node(self, event: Event) -> None:
        self._timers[event.handle].node = self.nodes.get(event.first)

    def publish(self, event: Event) -> None:
        if (publisher := self._publishers.get(event.handle)) is None:
            return
        message = self._threads[event.thread].queued
        if message is None or (message.publisher, message.time) != (publisher, event.third):
            message = self._message(event, publisher, event.first, self._handlers.get(event.third))
            message.is_deferred |= publisher.node.in_python and bool(event.third) and not message.callback
        message.stamp, message.loan = stamp_of(event.second) if publisher.stamped else 0, event.fourth
        self._traffic.sendings[publisher.topic].append(Sending(message, event.first, event.time))

    def enqueue(self, event: Event) -> None:
        subscription, publisher = self._queues.get(event.handle), self._publishers.get(event.first)
        if subscription is None or publisher is None or subscription.topic != publisher.topic:
            return
        thread = self._threads[event.thread]
        if thread.queued is None or (thread.queued.publisher, thread.queued.time) != (
            publisher,
            event.second,
        ):
            thread.queued, thread.queued_for = self._message(event, publisher, event.second, None), set()
        # An executor triggers a queue again while it holds something.
        if subscription not in thread.queued_for:
            thread.queued_for.add(subscription)
            self._traffic.arrivals[subscription].append((event.time, thread.queued))

    def _message(self, event: Event, publisher: Publisher, time: int, handler: Callback | None) -> Message:
        thread = self._threads[event.thread]
        callback = handler or thread.callback
        if callback and isinstance(callback.owner, Timer):
            callback.owner.node = callback.owner.node or publisher.node
        message = Message(publisher, (event.process, event.thread), time, callback)
        message.is_deferred = thread.has_response and not callback
        publisher.messages.append(message)
        return message

    def take(self, event: Event) -> None:
        subscription, thread = self._subscriptions[event.handle], self._threads[event.thread]
        where = event.process, event.thread
        take = Take(
            where, event.time, event.first, event.second, event.third, event.fourth, bool(thread.stack)
        )
        self._traffic.takes[subscription].append(take)
        thread.due, thread.has_response = (subscription, take), False

    def callback_start(self, event: Event) -> None:
        thread, known = self._threads[event.thread], self._owners.get(event.handle)
        owner = self._objects.get(known) if isinstance(known, int) else known
        callback = self._callback(event, owner)
        thread.stack.append((event.handle, callback))
        if event.first and isinstance(owner, Subscription):
            self._traffic.dequeued[owner].append((event.second, callback))
        elif thread.due and thread.due[0] is owner and (take := thread.due[1]):
            take.callback = callback
        thread.due, thread.has_response = None, False

    def callback_end(self, event: Event) -> None:
        stack = self._threads[event.thread].stack
        # One that an exception ended lies above it.
        while any(handle == event.handle for handle, _ in stack):
            stack.pop()[1].end = event.time

    def python_timer(self, event: Event) -> None:
        timer = self._timers[event.handle]
        timer.node = self._clocks.get(event.first) or timer.node
        self._threads[event.thread].due = timer, None

    def python_handler(self, event: Event) -> None:
        thread = self._threads[event.thread]
        due, thread.due = thread.due, None
        if event.handle in self._handlers:
            self._handlers.pop(event.handle).end = event.time
        elif due:
            self._handlers[event.handle] = callback = self._callback(event, due[0])
            if due[1]:
                due[1].callback = callback

    def _callback(self, event: Event, owner: Subscription | Timer | None) -> Callback:
        self._trace.callbacks.append(Callback(owner, (event.process, event.thread), event.time))
        return self._trace.callbacks[-1]

    def request(self, event: Event) -> None:
        key = event.handle, event.first
        self._calls[key] = Call(self._clients[event.handle], event.second, self._early_answers.pop(key, None))
        self._trace.calls.append(self._calls[key])
        if callback := self._handlers.get(event.third) or self._threads[event.thread].callback:
            callback.has_asked = True

    def response(self, event: Event) -> None:
        self._threads[event.thread].has_response = True
        if call := self._calls.get((event.handle, event.first)):
            call.answered = call.answered or event.time
        else:  # another thread took it before the sender got to tell of its request
            self._early_answers.setdefault((event.handle, event.first), event.time)


_METHODS: dict[int, Callable[[_ProcessReplay, Event], None]] = {
    kind: getattr(_ProcessReplay, kind.name.lower()) for kind in Kind if kind >= Kind.TEXT
}


def replay(events: Iterable[Event], *, since: int = 0) -> Trace:
    """A step of the clock before `since` does no harm."""
    trace, traffic = Trace(), _Traffic()
    processes: dict[int, _ProcessReplay] = {}
    lost: dict[int, int] = defaultdict(int)
    unknown = 0
    for event in events:
        if method := _METHODS.get(event.kind):
            try:
                method(processes[event.process], event)
            except KeyError:
                unknown += 1
        elif event.kind == Kind.PROCESS:
            processes[event.process] = _ProcessReplay(trace, traffic, event.handle)
        elif event.kind == Kind.LOST:
            lost[event.process] += event.handle
        elif event.kind == Kind.FULL:
            trace.full_since = event.time
        elif event.kind != Kind.CLOCK_STEP:
            raise InvalidMeasurement("the trace is of another version of hilbench_tracer; build that again")
        elif max(event.time, event.time - event.first) >= since:
            trace.flaws.append(
                f"the board's clock was stepped by {event.first / 1e9:.3g} s while it was traced;"
                " let it be set before the run, or only slewed"
            )
    trace.flaws += [_lost_events(processes[number], count) for number, count in lost.items()]
    if unknown and not lost:
        trace.flaws.append(f"the tracer did not see the making of what {unknown} events are about")
    _match(trace, traffic)
    return trace


def _lost_events(process: _ProcessReplay, count: int) -> str:
    names = ", ".join(node.name for node in process.nodes.values()) or f"the process {process.pid}"
    return (
        f"the tracer lost {count} events of {names}, whose buffer was full; leave the collector some CPU"
        " time, or raise HILBENCH_TRACE_EVENTS (16384) in the variant's env"
    )


def _match(trace: Trace, traffic: _Traffic) -> None:
    for subscription, callbacks in traffic.dequeued.items():
        match_queue(subscription, traffic.arrivals[subscription], callbacks)
    sendings = {topic: Sendings(each) for topic, each in traffic.sendings.items()}
    for subscription, takes in traffic.takes.items():
        queued = {message for _, message in traffic.arrivals.get(subscription, ())}
        if ties := match_takes(subscription, takes, sendings.get(subscription.topic, Sendings(())), queued):
            trace.ties[subscription.topic] = trace.ties.get(subscription.topic, 0) + ties
    for subscription in trace.subscriptions:
        subscription.deliveries.sort(key=lambda delivery: delivery.start)
