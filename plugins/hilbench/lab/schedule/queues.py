"""What each board has still to run, as boards run dry or are quarantined."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from hilbench.lab.schedule.shares import (
    SLACK,
    SWITCH_SECONDS,
    PoolSlot,
    Task,
    bundles,
    common_slots,
    length,
    share,
)


class BoardQueues:
    def __init__(self, tasks: Iterable[Task], slots: Mapping[str, PoolSlot], workers: int) -> None:
        self.slots = slots
        self.quarantined: dict[str, str] = {}
        """Why each of these boards is quarantined."""
        self._workers = workers
        self._queues: dict[str, dict[int, Task]] = {name: {} for name in slots}
        self._where: dict[int, str] = {}
        self._latest: dict[str, Task] = {}
        self._worked: dict[str, float] = defaultdict(float)
        self._begun: dict[str | None, int] = {}
        """The first task of each bundle that has begun."""
        self._places: dict[tuple[str, str | None], str] = {}
        """The place of each comparison that has had one, by slot and bundle."""
        self._pools: dict[str, list[str]] = defaultdict(list)
        for name, slot in slots.items():
            self._pools[slot.pool].append(name)
        by_pool = defaultdict(list)
        for task in tasks:
            by_pool[slots[task.slots[0]].pool].append(task)
        for pool in by_pool.values():
            self._distribute(pool)

    def queue(self, slot: str) -> Iterable[Task]:
        return self._queues[slot].values()

    def first(self, slot: str) -> Task | None:
        return next(iter(self.queue(slot)), None)

    def has_more(self) -> bool:
        return any(self._queues.values())

    def begin(self, task: Task) -> str:
        """Takes it off its board's queue, and returns that board."""
        slot = self._where[task.index]
        self._queues[slot].pop(task.index, None)  # a rerun begins twice
        self._latest[slot] = task
        self._worked[slot] += task.seconds
        if task.bundle is not None:
            self._begun.setdefault(task.bundle, task.index)
        return slot

    def settle(self, task: Task, place: str) -> None:
        """A slot that names tags may be another board each time it is acquired, but a comparison may not."""
        if task.is_compared:
            self._places.setdefault((self._where[task.index], task.bundle), place)

    def place_for(self, task: Task) -> str | None:
        return self._places.get((self._where[task.index], task.bundle)) if task.slots else None

    def put_back(self, task: Task) -> None:
        """It began, but never got its board."""
        slot = self._where[task.index]
        self._queues[slot] = {task.index: task, **self._queues[slot]}
        if self._begun.get(task.bundle) == task.index:
            del self._begun[task.bundle]

    def quarantine(self, slot: str, reason: str) -> None:
        """Its tests move within the pool, unless no board is left or their comparison began here."""
        self.quarantined.setdefault(slot, reason)
        moving = [
            replace(task, slots=others)
            for task in self.queue(slot)
            if (others := tuple(each for each in task.slots if each not in self.quarantined))
            and not (task.is_compared and task.bundle in self._begun)
        ]
        for task in moving:
            del self._queues[slot][task.index]
        if moving:
            self._distribute(moving)

    def take_over_tests(self, slot: str) -> None:
        """Moves tests from the pool's busiest slot that has any to spare, without a boot if it can."""
        pool = self._pools[self.slots[slot].pool]
        waiting = {each: length(self.queue(each)) for each in pool if self._queues[each]}
        busiest = sorted(waiting, key=lambda each: -waiting[each])
        running = {self._latest[slot].system} if slot in self._latest else None
        worthwhile = max(SWITCH_SECONDS, SLACK * self._worked[slot])
        for may_boot in (False, True):
            for other in busiest:
                ahead = waiting[other] + (self._latest[other].seconds if other in self._latest else 0)
                shares_a_system = not running or any(task.system in running for task in self.queue(other))
                if not (ahead > worthwhile if may_boot else shares_a_system):
                    continue
                for bundle in sorted(bundles(self.queue(other)), key=length, reverse=True):
                    boots = len({task.system for task in bundle} - running) if running else 0
                    pays = not boots or (may_boot and ahead - length(bundle) > boots * worthwhile)
                    if pays and bundle[0].bundle not in self._begun and slot in common_slots(bundle):
                        for task in bundle:
                            del self._queues[other][task.index]
                        self._add(slot, bundle)
                        return

    def _distribute(self, tasks: Sequence[Task]) -> None:
        pool = self._pools[self.slots[tasks[0].slots[0]].pool]
        booked = {slot: length(self.queue(slot)) for slot in pool}
        for slot, part in share(tasks, self._workers, booked).items():
            self._add(slot, part)

    def _add(self, name: str, tasks: Iterable[Task]) -> None:
        """Each system boots once. Only where boards share the work does the longest test go first."""
        slot = self.slots[name]
        running = [self._latest[name].system] if name in self._latest else []
        rank = {system: number for number, system in enumerate(dict.fromkeys([*running, *slot.systems]))}
        is_shared = self._workers > 1 and len(self._pools[slot.pool]) > 1

        def position(task: Task) -> tuple[int, float, int]:
            longest_first = -task.seconds if is_shared and not task.keeps_order else 0.0
            return rank.get(task.system, 0), longest_first, task.index

        ordered = sorted([*self.queue(name), *tasks], key=position)
        if is_shared:
            ordered = _grouped_by_setup(ordered)
        self._queues[name] = {task.index: task for task in ordered}
        self._where.update(dict.fromkeys(self._queues[name], name))


def _grouped_by_setup(tasks: Iterable[Task]) -> list[Task]:
    """Those that share a set-up move up behind the first of them."""
    groups: dict[object, list[Task]] = defaultdict(list)
    for task in tasks:
        groups[(task.system, task.setup) if task.setup else task.index].append(task)
    return [task for group in groups.values() for task in group]
