"""How a long measurement is cut into windows."""

import math
from dataclasses import dataclass

from hilbench.errors import InputError
from hilbench.measurement.quantity import Dimension, parse_quantity
from hilbench.workloads.base import SHORTEST_WINDOW, Needs, Workload
from hilbench.workloads.plan import Plan
from hilbench.workloads.site import Site

_SHORTEST_CUT_RUN = 30
_USUAL_WINDOWS = 10
_SHORTEST_USUAL, _LONGEST_USUAL = 10, 60
_LEAD_INS_IN_A_WINDOW = 30
_MOST_WINDOWS = 5000


@dataclass(frozen=True)
class Part:
    """So many windows that are all alike."""

    workload: Workload
    plan: Plan
    count: int


@dataclass(frozen=True)
class Chain:
    parts: tuple[Part, ...]
    can_stop: bool = True
    """A broken maximum can end the run early, which needs a workload whose windows add up."""
    is_continuous: bool = False
    """Its one part's jobs are started once, and run through all the windows. Their count is an estimate."""

    @property
    def count(self) -> int:
        return sum(part.count for part in self.parts)

    def part_of(self, window: int) -> Part:
        """Windows are counted from 1."""
        for part in self.parts:
            window -= part.count
            if window <= 0:
                return part
        raise IndexError("the chain has no such window")

    def seconds_from(self, window: int) -> float:
        """How long that window and those after it are planned to last."""
        if self.is_continuous:
            return self.parts[0].plan.seconds * max(1 - (window - 1) / self.count, 0)
        seconds, last = 0.0, 0
        for part in self.parts:
            last += part.count
            seconds += part.plan.seconds * min(part.count, max(last - window + 1, 0))
        return seconds


def parse_window(text: str) -> float:
    """In seconds."""
    try:
        seconds = parse_quantity(str(text), Dimension.TIME).to("s")
    except InputError as error:
        raise InputError(f"the window: {error}") from None
    if seconds < SHORTEST_WINDOW:
        raise InputError(f"a window of {text} is too short to be checked; give {SHORTEST_WINDOW} s or more")
    return seconds


def cut(board: Site, workload: Workload, plan: Plan, needs: Needs, window: float | None) -> Chain | None:
    """None for a workload that cannot be cut. A short run gives a chain of one window."""
    pieces = workload.split(_count(plan, window or _usual_window(plan, needs)))
    if not pieces or any(job.on is not None for job in plan.jobs):
        return None
    if sum(times for _, times in pieces) == 1:
        return Chain((Part(workload, plan, 1),))
    return Chain(tuple(Part(piece, piece.plan(board, needs), times) for piece, times in pieces))


def uncut(workload: Workload, plan: Plan, window: float | None) -> Chain:
    """For jobs that are started only once. A long run still has windows, if the workload can be read so."""
    count = _count(plan, window or _usual_window(plan, Needs()))
    if count > 1 and plan.apparatus is None and workload.interim():
        return Chain((Part(workload, plan, count),), can_stop=False, is_continuous=True)
    return Chain((Part(workload, plan, 1),), can_stop=False)


def _count(plan: Plan, window: float) -> int:
    return max(min(math.ceil((plan.seconds - plan.lead_in) / window), _MOST_WINDOWS), 1)


def _usual_window(plan: Plan, needs: Needs) -> float:
    """Short enough to show progress, and long enough for the gaps to be slight."""
    if needs.stop_above and not plan.stops_itself and plan.apparatus is None:
        return _SHORTEST_USUAL  # only a window's end shows that a maximum is broken
    if plan.seconds < _SHORTEST_CUT_RUN:
        return math.inf
    if plan.apparatus is not None:  # instruments take longest to start again
        return _LONGEST_USUAL
    shortest = max(_SHORTEST_USUAL, _LEAD_INS_IN_A_WINDOW * plan.lead_in)
    return min(max(plan.seconds / _USUAL_WINDOWS, shortest), _LONGEST_USUAL)
