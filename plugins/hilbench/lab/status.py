"""Who holds what, as rows for `hilbench lab status`."""

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import TypedDict

from hilbench.lab.coordinator.requests import Coordinator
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
    claims = coordinator.claims()
    holders = {key: claim for claim in claims if claim.is_held for key in claim.keys}
    rows = []
    for name, place in sorted(coordinator.places.items()):
        tags = [f"{key}={value}" for key, value in sorted(place.tags.items())]
        row = StatusRow(name=name, state="free", owner=None, seconds=None, priority=None, what=tags, note="")
        if claim := holders.get(key_of(name)):
            if place.acquired and Owner.parse(claim.owner):
                claim = replace(claim, since=coordinator.last_sign_of_life(claim.owner))
            state, row["note"] = _life(claim) if place.acquired else ("reserved", "")
            row.update({"state": state, "owner": claim.owner, "seconds": _age(claim)})
        if missing := coordinator.missing_match(place):
            row["note"] = "; ".join(filter(None, [row["note"], f"no exporter offers {missing}"]))
        rows.append(row)
    return rows + [_row(claim, []) for claim in _queue(claims)]


def host_rows() -> list[StatusRow]:
    claims = host_locks.claims()
    held: dict[tuple[str, str], StatusRow] = {}
    for claim in sorted((each for each in claims if each.is_held and each.keys), key=lambda each: each.since):
        row = held.setdefault((claim.title, claim.owner), _row(claim, []))
        row["what"] = sorted({*row["what"], *claim.keys})
    return [*held.values(), *(_row(claim, sorted(claim.keys)) for claim in _queue(claims))]


def _queue(claims: Iterable[LockRequest]) -> list[LockRequest]:
    return sorted((claim for claim in claims if not claim.is_held), key=lambda claim: claim.turn)


def _row(claim: LockRequest, what: list[str]) -> StatusRow:
    state, priority = ("held", None) if claim.is_held else ("waiting", claim.priority)
    return StatusRow(
        name=claim.title,
        state=state,
        owner=claim.owner,
        seconds=_age(claim),
        priority=priority,
        what=what,
        note="",
    )


def _life(claim: LockRequest) -> tuple[str, str]:
    owner = Owner.parse(claim.owner)
    if owner is None:
        return "held", "by hand"
    is_alive = owner.is_alive()
    if is_alive is None:
        is_silent = _age(claim) > SILENCE
        return (
            "held",
            "the run is silent; see `hilbench lab reclaim --help`" if is_silent else "the run is alive",
        )
    return (
        ("held", "the run is alive")
        if is_alive
        else ("abandoned", "the run is dead; `hilbench lab reclaim` frees it")
    )


def _age(claim: LockRequest) -> int:
    return max(0, round(time.time() - claim.since))
