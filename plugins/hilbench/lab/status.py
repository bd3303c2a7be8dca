"""Who holds what, as rows for `hilbench lab status`."""

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import TypedDict

from hilbench.lab.coordinator.client import Coordinator
from hilbench.lab.locking import host_locks
from hilbench.lab.ownership.conflicts import SILENCE, LockRequest, key_of
from hilbench.lab.ownership.owner import Owner


class StatusRow(TypedDict):
    name: str
    state: str
    """free, reserved, held, abandoned or waiting."""
    owner: str | None
    seconds: int | None
    """Since it was taken or asked for; for a run's place, since the run's last sign of life."""
    priority: float | None
    what: list[str]
    """A place's tags, or what a host lock covers."""
    note: str


def coordinator_rows(coordinator: Coordinator) -> list[StatusRow]:
    requests = coordinator.lock_requests()
    holders = {key: request for request in requests if request.is_held for key in request.keys}
    rows = []
    for name, place in sorted(coordinator.places.items()):
        tags = [f"{key}={value}" for key, value in sorted(place.tags.items())]
        row = StatusRow(name=name, state="free", owner=None, seconds=None, priority=None, what=tags, note="")
        if request := holders.get(key_of(name)):
            if place.acquired and Owner.parse(request.owner):
                request = replace(request, since=coordinator.last_sign_of_life(request.owner))
            state, row["note"] = _life(request) if place.acquired else ("reserved", "")
            row.update({"state": state, "owner": request.owner, "seconds": _age(request)})
        if missing := coordinator.missing_match(place):
            row["note"] = "; ".join(filter(None, [row["note"], f"no exporter offers {missing}"]))
        rows.append(row)
    return rows + [_row(request, []) for request in _queue(requests)]


def host_rows() -> list[StatusRow]:
    requests = host_locks.requests()
    held: dict[tuple[str, str], StatusRow] = {}
    for request in sorted(
        (each for each in requests if each.is_held and each.keys), key=lambda each: each.since
    ):
        row = held.setdefault((request.title, request.owner), _row(request, []))
        row["what"] = sorted({*row["what"], *request.keys})
    return [*held.values(), *(_row(request, sorted(request.keys)) for request in _queue(requests))]


def _queue(requests: Iterable[LockRequest]) -> list[LockRequest]:
    return sorted((request for request in requests if not request.is_held), key=lambda request: request.turn)


def _row(request: LockRequest, what: list[str]) -> StatusRow:
    state, priority = ("held", None) if request.is_held else ("waiting", request.priority)
    return StatusRow(
        name=request.title,
        state=state,
        owner=request.owner,
        seconds=_age(request),
        priority=priority,
        what=what,
        note="",
    )


def _life(request: LockRequest) -> tuple[str, str]:
    owner = Owner.parse(request.owner)
    if owner is None:
        return "held", "by hand"
    is_alive = owner.is_alive()
    if is_alive is None:
        is_silent = _age(request) > SILENCE
        return (
            "held",
            "the run is silent; see `hilbench lab reclaim --help`" if is_silent else "the run is alive",
        )
    return (
        ("held", "the run is alive")
        if is_alive
        else ("abandoned", "the run is dead; `hilbench lab reclaim` frees it")
    )


def _age(request: LockRequest) -> int:
    return max(0, round(time.time() - request.since))
