"""One view of who holds and who awaits what, be it a host lock or a coordinator's place."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hilbench.errors import BoardFault

BRIEF = 0.5
"""Added to a run's whole priority for a peer or an instrument, which also tells the holder what it is for."""
BEAT = 30
"""Seconds between a holder's signs of life."""
SILENCE = 75
"""Seconds without one, after which it has missed two."""


class Unavailable(BoardFault):
    """The lab could not hand over a board or an instrument, which is no fault of that board's."""


class Outage(Unavailable):
    """The coordinator or an exporter is gone. A restart takes seconds, so it is worth a short wait."""

    def __init__(self, what: str, remedy: str = "") -> None:
        super().__init__(f"{what}; {remedy}" if remedy else what)
        self.what = what


class Busy(Unavailable):
    """It is worth the whole wait, though no holder can be named."""


class LockLost(BoardFault):
    """Someone else may have been using the board."""


@dataclass(frozen=True)
class LockRequest:
    title: str
    keys: frozenset[str]
    """Two requests that share a key are for the same thing."""
    owner: str
    is_held: bool
    """Or else awaited."""
    since: float
    priority: float = 0
    is_brief: bool = False
    """For one test, as a peer or an instrument is."""
    is_for_any: bool = False
    """One of its keys will do."""

    @property
    def turn(self) -> tuple[float, float, str]:
        return -self.priority, self.since, self.owner


@dataclass(frozen=True)
class Loan:
    """A board that another process holds for this run, so that nobody gets it between two runs."""

    lender: str
    target: str
    place: str


def key_of(place: str) -> str:
    return f"coordinator's {place}"


def blockers(requests: Sequence[LockRequest], owner: str) -> list[LockRequest]:
    """What is held of the things that the owner awaits."""
    awaited = {
        key for request in requests if request.owner == owner and not request.is_held for key in request.keys
    }
    return [request for request in requests if request.is_held and request.keys & awaited]


def deadlocked_with(requests: Sequence[LockRequest], owner: str) -> set[str]:
    """Those that the owner waits for, and that in turn wait for it."""
    return {other for other in _awaited(requests, owner) - {owner} if owner in _awaited(requests, other)}


def waiting_for(requests: Iterable[LockRequest], keys: frozenset[str]) -> list[LockRequest]:
    return [request for request in requests if not request.is_held and request.keys & keys]


def _awaited(requests: Sequence[LockRequest], owner: str) -> set[str]:
    found: set[str] = set()
    pending = [owner]
    while pending:
        new = {request.owner for request in blockers(requests, pending.pop())} - found
        found |= new
        pending += new
    return found
