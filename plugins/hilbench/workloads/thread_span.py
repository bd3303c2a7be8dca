"""What the supervisor saw of one thread between the snapshots. Times are the board's uptime, in seconds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

TOLERATED_SECONDS = 2
"""A condition that may have been spoiled for this long makes a measurement invalid."""
_SLIGHT_PROGRESS = 5


class Placement(NamedTuple):
    policy: str
    priority: int
    cpus: frozenset[int]

    def __str__(self) -> str:
        priority = f" priority {self.priority}" if self.priority else ""
        return f"SCHED_{self.policy.upper()}{priority} on CPU {listed(self.cpus)}"


@dataclass(frozen=True)
class ThreadSpan:
    """Looks in a row that found a thread in the same state and placement."""

    process: int
    thread: int
    session: int
    name: str
    state: Literal["awake", "stopped", "held"]
    """Stopped by a signal, or held by a debugger or a cgroup's freezer. A sleeping thread counts as awake."""
    placement: Placement
    nice: int
    first: float
    looks: int
    seconds: float
    """From the first look to the last."""
    longest: float
    """How long it may have lasted: from the look before it to the look after it."""
    progress: int
    """Context switches and ticks of CPU time."""
    longest_rest: float
    """How long it may have gone without progress. 0 if it made some between each two looks."""
    resting: float
    """All the time between looks in which it made none."""
    ran_on: frozenset[int]


def settled(spans: Sequence[ThreadSpan]) -> list[ThreadSpan]:
    """Without those that only caught a thread as it started or ended, before or after its work."""
    firsts = {span.thread: span for span in reversed(spans)}
    lasts = {span.thread: span for span in spans}
    return [
        span
        for span in spans
        if span.progress > _SLIGHT_PROGRESS
        or span.longest >= TOLERATED_SECONDS
        or (span is not firsts[span.thread] and span is not lasts[span.thread])
    ]


def listed(cpus: Iterable[int]) -> str:
    return ",".join(map(str, sorted(cpus)))


def parse_cpus(text: str) -> frozenset[int]:
    """From a list such as 0-2,5."""
    spans = [span.partition("-") for span in text.split(",") if span]
    return frozenset(cpu for low, _, high in spans for cpu in range(int(low), int(high or low) + 1))
