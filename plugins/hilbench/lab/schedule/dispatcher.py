"""Gives each worker its next test when it asks for one, and the boards for it."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from hilbench.lab.schedule.queues import BoardQueues
from hilbench.lab.schedule.shares import PoolSlot, Task, bundles, length


class Order(NamedTuple):
    task: Task
    slot: str | None
    needs: frozenset[str]
    """The targets that no other test may use meanwhile."""


class Dispatcher:
    """A worker stays with one board while that has tests left. An order waits until `starters` names it."""

    def __init__(self, tasks: Sequence[Task], slots: Mapping[str, PoolSlot], workers: int) -> None:
        self.queues = BoardQueues((task for task in tasks if task.slots), slots, workers)
        self.orders: dict[str, Order] = {}
        self._waiting: list[str] = []
        self._in_use: dict[str, frozenset[str]] = {}
        self._driven: dict[str, str] = {}
        self._boardless = deque(bundles(task for task in tasks if not task.slots))
        self._own: dict[str, deque[Task]] = defaultdict(deque)

    def give(self, worker: str, tasks: Iterable[Task]) -> None:
        """Tests without a board, for this worker alone."""
        self._own[worker].extend(tasks)

    def add(self, task: Task) -> None:
        """A test without a board, for any worker."""
        self._boardless.appendleft([task])

    def advance(self, worker: str) -> Order | None:
        """Its last order is done. None means that the worker can go."""
        self.finish(worker)
        task = self._next_on_a_board(worker)
        if task is None and not self._own[worker] and self._boardless:
            self.give(worker, self._boardless.popleft())
        if task is None and self._own[worker]:
            task = self._own[worker].popleft()
        return None if task is None else self._order(worker, task)

    def starters(self) -> list[str]:
        """The workers whose orders may start now. Each gets all that it needs or nothing, and in its turn."""
        for worker in list(self._waiting):
            if self.orders[worker].needs and self.orders[worker].slot in self.queues.quarantined:
                self.move(worker, "")  # it was quarantined while this order waited
        taken = set().union(*self._in_use.values())
        ready = []
        for worker in self._waiting:
            needs = self.orders[worker].needs
            if taken.isdisjoint(needs):
                ready.append(worker)
                self._in_use[worker] = needs
            taken |= needs
        self._waiting = [worker for worker in self._waiting if worker not in self._in_use]
        return ready

    def finish(self, worker: str) -> Order | None:
        self._in_use.pop(worker, None)
        if worker in self._waiting:
            self._waiting.remove(worker)
        return self.orders.pop(worker, None)

    def move(self, worker: str, reason: str) -> Order:
        """Its board is quarantined before the test could begin. The new order is for another, if any."""
        task, slot, _ = self.orders[worker]
        self.finish(worker)
        self.queues.put_back(task)
        self.queues.quarantine(str(slot), reason)
        return self._order(worker, task)

    def likely_next(self, worker: str) -> Task | None:
        on_its_board = self.queues.first(self._driven[worker]) if worker in self._driven else None
        others = self._own[worker] or (self._boardless[0] if self._boardless else [])
        return on_its_board or next(iter(others), None)

    def remove(self, worker: str, *, has_begun: bool) -> None:
        """What it had not begun is left to the others."""
        order = self.finish(worker)
        if order and not has_begun:
            if order.slot is None:
                self._own[worker].appendleft(order.task)
            else:
                self.queues.put_back(order.task)
                if order.slot in self.queues.quarantined:
                    self.queues.quarantine(order.slot, "")
        if left := self._own.pop(worker, None):
            self._boardless.appendleft(list(left))
        self._driven.pop(worker, None)

    def has_more(self) -> bool:
        return bool(self._boardless) or any(self._own.values()) or self.queues.has_more()

    def remaining(self) -> list[Task]:
        queues = [*map(self.queues.queue, self.queues.slots), *self._boardless, *self._own.values()]
        return [task for queue in queues for task in queue]

    def _next_on_a_board(self, worker: str) -> Task | None:
        slot = self._driven.pop(worker, None)
        if slot is None or self.queues.first(slot) is None:
            slot = self._find_work(None if slot in self.queues.quarantined else slot)
        if slot is None:
            return None
        self._driven[worker] = slot
        return self.queues.first(slot)

    def _find_work(self, own: str | None) -> str | None:
        """A board that is up already is better than another of its pool, which would have to boot."""
        queues, driven = self.queues, set(self._driven.values())
        free = [slot for slot in queues.slots if slot not in driven]
        if waiting := [slot for slot in free if queues.first(slot)]:
            busiest = max(waiting, key=lambda slot: length(queues.queue(slot)))
            if own is not None and queues.slots[own].pool == queues.slots[busiest].pool:
                return self._first_to_take_over([own]) or busiest
            return busiest
        spares: dict[str, str] = {}
        for slot in [own, *free] if own else free:
            if slot not in queues.quarantined:
                spares.setdefault(queues.slots[slot].pool, slot)
        return self._first_to_take_over(spares.values())

    def _first_to_take_over(self, slots: Iterable[str]) -> str | None:
        if not self.queues.has_more():
            return None
        for slot in slots:
            self.queues.take_over_tests(slot)
            if self.queues.first(slot):
                return slot
        return None

    def _order(self, worker: str, task: Task) -> Order:
        slot = self.queues.begin(task) if task.slots else None
        needs = []
        if slot is not None and slot not in self.queues.quarantined:
            peer = self.queues.slots[slot].peer
            needs = [slot, peer] if peer and task.needs_peer else [slot]
        self.orders[worker] = Order(task, slot, frozenset(needs))
        self._waiting.append(worker)
        return self.orders[worker]
