"""Finds the message that each take, or each intra-process callback, got."""

from bisect import bisect_right
from collections import deque
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from hilbench.workloads.ros2.tracing.trace import Callback, Delivery, Message, Publisher, Subscription, Thread

# Nanoseconds. A middleware may round its source time.
_ROUNDING = 2


@dataclass(eq=False, slots=True)
class Sending:
    """One call of rcl's publish."""

    message: Message
    began: int
    ended: int


@dataclass(eq=False, slots=True)
class Take:
    thread: Thread
    time: int
    source_time: int
    received: int
    """0 if unknown, and negative if it lies within the take itself."""
    sender: int
    """The same for all that one subscription takes from one publisher."""
    loan: int
    is_polled: bool
    callback: Callback | None = None


class Sendings:
    """Of one topic. The middleware stamps a message during its sending, and a take tells that time."""

    def __init__(self, sendings: Iterable[Sending]) -> None:
        self._all = sorted(sendings, key=lambda each: each.began)
        self._beginnings = [each.began for each in self._all]
        self._latest_end = list(accumulate((each.ended for each in self._all), max))

    def at(self, time: int) -> list[Sending]:
        found, index = [], bisect_right(self._beginnings, time + _ROUNDING)
        while (index := index - 1) >= 0 and self._latest_end[index] >= time - _ROUNDING:
            if self._all[index].ended >= time - _ROUNDING:
                found.append(self._all[index])
        return found


def match_takes(
    subscription: Subscription, takes: Sequence[Take], sendings: Sendings, queued: Container[Message]
) -> int:
    """Adds the deliveries. Returns how many takes fitted several messages, and got the first to be sent.

    rclcpp throws away the middleware's copy of what it `queued` within the process, even if that is dropped.
    """
    fitting = {take: sendings.at(take.source_time) for take in takes}
    senders: dict[int, Publisher] = {
        take.sender: found[0].message.publisher for take, found in fitting.items() if len(found) == 1
    }
    certain = {found[0] for found in fitting.values() if len(found) == 1}
    tells_reception, ties = any(take.received > 0 for take in takes), 0
    for take in sorted(takes, key=lambda each: each.source_time):
        found = fitting[take]
        if len(found) > 1:
            found = [each for each in found if each not in certain]
            found = [each for each in found if each.message.publisher is senders.get(take.sender)] or found
            ties += len(found) > 1
        if not found:
            subscription.unexplained.append(take.time)
            continue
        sending = min(found, key=lambda each: each.ended)
        certain.add(sending)
        if sending.message in queued and take.callback is None:
            continue
        received = abs(take.received) if tells_reception else 0
        delivery = Delivery(
            subscription,
            sending.message,
            take.thread,
            received if sending.began <= received <= take.time else None,
            take.time,
            take.callback,
            loan=take.loan,
            is_polled=take.is_polled,
        )
        _add(delivery)
    return ties


def match_queue(
    subscription: Subscription,
    arrivals: Sequence[tuple[int, Message]],
    callbacks: Sequence[tuple[int, Callback]],
) -> None:
    """Replays rclcpp's intra-process queue, which drops its oldest message when it is full.

    Each arrival has the latest time at which it can have been queued, and each callback the earliest at
    which its message can have left. So in a race, a callback gets the older message.
    """
    coming = deque(sorted(arrivals, key=lambda arrival: arrival[0]))
    queue: deque[tuple[int, Message]] = deque(maxlen=max(subscription.depth, 1))
    for left, callback in sorted(callbacks, key=lambda each: each[0]):
        while coming and (coming[0][0] <= left or (not queue and coming[0][1].time <= callback.start)):
            queue.append(coming.popleft())
        if not queue:
            subscription.unexplained.append(callback.start)
            continue
        arrived, message = queue.popleft()
        start = callback.start
        _add(Delivery(subscription, message, callback.thread, min(arrived, start), start, callback, True))


def _add(delivery: Delivery) -> None:
    delivery.subscription.deliveries.append(delivery)
    if delivery.callback:
        delivery.callback.delivery = delivery
