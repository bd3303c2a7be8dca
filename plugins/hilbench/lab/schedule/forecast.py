"""Plays a schedule through, to tell how long it takes."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from hilbench.lab.schedule.dispatcher import Dispatcher
from hilbench.lab.schedule.shares import SWITCH_SECONDS, PoolSlot, Task


@dataclass
class Share:
    """What one board does."""

    tasks: list[Task] = field(default_factory=list)
    switches: int = 0


@dataclass
class Forecast:
    seconds: float
    shares: dict[str, Share]


def forecast(
    tasks: Sequence[Task],
    slots: Mapping[str, PoolSlot],
    workers: int,
    seconds_of: Callable[[Task], float] = attrgetter("seconds"),
) -> Forecast:
    """`seconds_of` tells how long a task turns out to take."""
    dispatcher = Dispatcher(tasks, slots, workers)
    shares: dict[str, Share] = defaultdict(Share)
    clock, ends = 0.0, [(0.0, f"{number:09}") for number in range(workers)]
    while ends:
        clock, worker = heapq.heappop(ends)
        if dispatcher.advance(worker) is None:
            dispatcher.remove(worker, has_begun=True)
        for starter in dispatcher.starters():
            task, slot, _ = dispatcher.orders[starter]
            switches = False
            if slot is not None:
                share = shares[slot]
                switches = bool(share.tasks) and share.tasks[-1].system != task.system
                share.switches += switches
                share.tasks.append(task)
            heapq.heappush(ends, (clock + seconds_of(task) + (SWITCH_SECONDS if switches else 0), starter))
    return Forecast(clock, {name: shares[name] for name in slots if name in shares})
