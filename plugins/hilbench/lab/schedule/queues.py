"""What each board has still to run, as boards run dry or are set aside."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from hilbench.lab.schedule.shares import (
    SLACK,
    SWITCH_SECONDS,
    PoolSlot,
    Task,
    bundles,
    common_seats,
    length,
    share,
)


class BoardQueues:
    def __init__(self, tasks: Iterable[Task], seats: Mapping[str, PoolSlot], workers: int) -> None:
        self.seats = seats
        self.aside: dict[str, str] = {}
        """Why each of these boards is set aside."""
        self._workers = workers
        self._queues: dict[str, dict[int, Task]] = {name: {} for name in seats}
        self._where: dict[int, str] = {}
        self._latest: dict[str, Task] = {}
        self._worked: dict[str, float] = defaultdict(float)
        self._begun: dict[str | None, int] = {}
        """The first task of each bundle that has begun."""
        self._places: dict[tuple[str, str | None], str] = {}
        """The physical board of each comparison that has had one, by seat and bundle."""
        self._pools: dict[str, list[str]] = defaultdict(list)
        for name, seat in seats.items():
            self._pools[seat.pool].append(name)
        by_pool = defaultdict(list)
        for task in tasks:
            by_pool[seats[task.seats[0]].pool].append(task)
        for pool in by_pool.values():
            self._deal(pool)

    def queue(self, seat: str) -> Iterable[Task]:
        return self._queues[seat].values()

    def first(self, seat: str) -> Task | None:
        return next(iter(self.queue(seat)), None)

    def has_more(self) -> bool:
        return any(self._queues.values())

    def begin(self, task: Task) -> str:
        """Takes it off its board's queue, and returns that board."""
        seat = self._where[task.index]
        self._queues[seat].pop(task.index, None)  # a rerun begins twice
        self._latest[seat] = task
        self._worked[seat] += task.seconds
        if task.bundle is not None:
            self._begun.setdefault(task.bundle, task.index)
        return seat

    def settle(self, task: Task, place: str) -> None:
        """A seat that names tags may be another board each time it is acquired, but a comparison may not."""
        if task.is_compared:
            self._places.setdefault((self._where[task.index], task.bundle), place)

    def place_for(self, task: Task) -> str | None:
        return self._places.get((self._where[task.index], task.bundle)) if task.seats else None

    def put_back(self, task: Task) -> None:
        """It began, but never got its board."""
        seat = self._where[task.index]
        self._queues[seat] = {task.index: task, **self._queues[seat]}
        if self._begun.get(task.bundle) == task.index:
            del self._begun[task.bundle]

    def set_aside(self, seat: str, reason: str) -> None:
        """Its tests go to its siblings. Those that stay have none, or belong to a comparison begun here."""
        self.aside.setdefault(seat, reason)
        moving = [
            replace(task, seats=others)
            for task in self.queue(seat)
            if (others := tuple(each for each in task.seats if each not in self.aside))
            and not (task.is_compared and task.bundle in self._begun)
        ]
        for task in moving:
            del self._queues[seat][task.index]
        if moving:
            self._deal(moving)

    def relieve_a_sibling(self, seat: str) -> None:
        """Moves tests from the busiest sibling that has any to spare, without a boot if it can."""
        pool = self._pools[self.seats[seat].pool]
        waiting = {each: length(self.queue(each)) for each in pool if self._queues[each]}
        busiest = sorted(waiting, key=lambda each: -waiting[each])
        running = {self._latest[seat].system} if seat in self._latest else None
        worthwhile = max(SWITCH_SECONDS, SLACK * self._worked[seat])
        for may_boot in (False, True):
            for sibling in busiest:
                ahead = waiting[sibling] + (self._latest[sibling].seconds if sibling in self._latest else 0)
                is_kindred = not running or any(task.system in running for task in self.queue(sibling))
                if not (ahead > worthwhile if may_boot else is_kindred):
                    continue
                for bundle in sorted(bundles(self.queue(sibling)), key=length, reverse=True):
                    boots = len({task.system for task in bundle} - running) if running else 0
                    pays = not boots or (may_boot and ahead - length(bundle) > boots * worthwhile)
                    if pays and bundle[0].bundle not in self._begun and seat in common_seats(bundle):
                        for task in bundle:
                            del self._queues[sibling][task.index]
                        self._add(seat, bundle)
                        return

    def _deal(self, tasks: Sequence[Task]) -> None:
        pool = self._pools[self.seats[tasks[0].seats[0]].pool]
        booked = {seat: length(self.queue(seat)) for seat in pool}
        for seat, part in share(tasks, self._workers, booked).items():
            self._add(seat, part)

    def _add(self, name: str, tasks: Iterable[Task]) -> None:
        """Each system boots once. Only where boards share the work does the longest test go first."""
        seat = self.seats[name]
        running = [self._latest[name].system] if name in self._latest else []
        rank = {system: number for number, system in enumerate(dict.fromkeys([*running, *seat.systems]))}
        is_shared = self._workers > 1 and len(self._pools[seat.pool]) > 1

        def position(task: Task) -> tuple[int, float, int]:
            return rank.get(task.system, 0), -task.seconds * (is_shared and not task.keeps_order), task.index

        self._queues[name] = {task.index: task for task in sorted([*self.queue(name), *tasks], key=position)}
        self._where.update(dict.fromkeys(self._queues[name], name))
