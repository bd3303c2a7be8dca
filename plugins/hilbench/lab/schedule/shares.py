"""Shares each pool's tests among its boards: the longest first, with few changes of system."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

SWITCH_SECONDS = 60.0
"""What a boot into another system is taken to cost."""
SLACK = 0.03
"""A board may get this much more than its share if that saves a boot."""


@dataclass(frozen=True)
class Task:
    """One test, as the schedule sees it."""

    index: int
    """Its position in the collection."""
    seconds: float = 0.0
    slots: tuple[str, ...] = ()
    """The boards that could run it; none for a test that needs no board."""
    system: str | None = None
    bundle: str | None = None
    """Tests that share it run on one board, or without a board, in one worker."""
    is_compared: bool = False
    """Once its bundle has begun, it is invalid rather than moved to another board."""
    needs_peer: bool = False
    keeps_order: bool = False
    setup: str = ""
    """Tests that share it follow each other on a board, which is then set up once."""


@dataclass(frozen=True)
class PoolSlot:
    """One board, as the schedule sees it."""

    pool: str
    systems: tuple[str | None, ...] = ()
    """In the order in which they should boot."""
    peer: str | None = None


def bundles(tasks: Iterable[Task]) -> list[list[Task]]:
    found: dict[object, list[Task]] = defaultdict(list)
    for task in tasks:
        found[task.index if task.bundle is None else task.bundle].append(task)
    return list(found.values())


def length(tasks: Iterable[Task]) -> float:
    return sum(task.seconds for task in tasks)


def common_slots(bundle: Sequence[Task]) -> tuple[str, ...]:
    slots = bundle[0].slots
    for task in bundle[1:]:
        slots = slots if task.slots == slots else tuple(slot for slot in slots if slot in task.slots)
    return slots


def share(tasks: Sequence[Task], most_slots: int, booked: Mapping[str, float]) -> dict[str, list[Task]]:
    """One pool's tasks by slot, on at most `most_slots` if they allow it. `booked` is work already given."""
    slots = list(dict.fromkeys(slot for choice in dict.fromkeys(t.slots for t in tasks) for slot in choice))
    whole = [part for each in bundles(tasks) for part in ([each] if common_slots(each) else _apart(each))]
    whole.sort(key=lambda bundle: (len(common_slots(bundle)) > 1, -length(bundle)))
    loads = {slot: booked[slot] for slot in slots}
    # A slot that some test cannot do without is in use anyway.
    needed = {choice[0] for bundle in whole if len(choice := common_slots(bundle)) == 1}
    in_use = sorted(slots, key=lambda slot: slot not in needed)[: max(most_slots, len(needed))]
    fair = (1 + SLACK) * (length(tasks) + sum(loads[slot] for slot in in_use)) / max(len(in_use), 1)
    systems = _home_systems(whole, in_use)
    shares: dict[str, list[Task]] = {slot: [] for slot in slots}
    usable: dict[tuple[str, ...], Sequence[str]] = {}
    for bundle in whole:
        able, wanted, seconds = common_slots(bundle), {task.system for task in bundle}, length(bundle)
        if able not in usable:
            usable[able] = [slot for slot in in_use if slot in able] or able
        best = min(usable[able], key=loads.__getitem__)
        if not wanted <= systems[best]:
            ready = [slot for slot in usable[able] if wanted <= systems[slot]]
            other = min(ready, key=loads.__getitem__, default=best)
            boot = SWITCH_SECONDS if shares[best] else 0.0
            if loads[other] + seconds <= fair or loads[other] <= loads[best] + boot:
                best = other
        if not shares[best]:
            systems[best] = set()
        loads[best] += seconds + SWITCH_SECONDS * (len(wanted - systems[best]) - (not shares[best]))
        systems[best] |= wanted
        shares[best] += bundle
    return shares


def _apart(bundle: Sequence[Task]) -> list[list[Task]]:
    """No board can run all of it."""
    parts: dict[tuple[str, ...], list[Task]] = defaultdict(list)
    for task in bundle:
        parts[task.slots].append(task)
    return list(parts.values())


def _home_systems(whole: Iterable[Sequence[Task]], slots: Iterable[str]) -> dict[str, set[str | None]]:
    """Divides the slots among the systems, in proportion to their work."""
    work: dict[frozenset[str | None], float] = defaultdict(float)
    for bundle in whole:
        work[frozenset(task.system for task in bundle)] += length(bundle)
    assigned: Counter[frozenset[str | None]] = Counter()
    homes: dict[str, set[str | None]] = defaultdict(set)
    for slot in slots:
        neediest = max(work, key=lambda systems: work[systems] / (assigned[systems] + 0.5))
        assigned[neediest] += 1
        homes[slot] = set(neediest)
    return homes
