"""Frees the coordinator's places that dead runs left behind. An acquisition never expires."""

import time
from collections.abc import Collection, Iterator

from hilbench.lab.coordinator.client import Coordinator
from hilbench.lab.ownership.conflicts import SILENCE
from hilbench.lab.ownership.owner import Owner, describe, is_dead


def reclaim_dead(coordinator: Coordinator, names: Collection[str]) -> list[str]:
    """Only from runs that this host can prove dead. Returns what was done."""
    done = []
    for name, place in coordinator.places.items():
        if name in names and (holder := place.acquired) and is_dead(holder):
            coordinator.release(name, holder)
            done.append(f"reclaimed {name} from {describe(holder)}, which has ended")
    abandoned = [each for each in coordinator.reservations() if is_dead(each.owner)]
    for reservation in abandoned:
        coordinator.cancel(reservation.token)
        done.append(f"cancelled a reservation of {describe(reservation.owner)}, which has ended")
    if abandoned:
        coordinator.nudge()
    return done


def reclaim_silent(coordinator: Coordinator, names: Collection[str]) -> Iterator[str]:
    """From runs on other hosts, if they give no sign of life while we watch."""
    suspects = {
        name: (place.acquired, coordinator.last_sign_of_life(place.acquired))
        for name, place in coordinator.refresh().items()
        if name in names and (owner := Owner.parse(place.acquired or "")) and owner.is_alive() is None
    }
    if suspects:
        yield f"watching {', '.join(suspects)} for a sign of life, for up to {SILENCE} s"
    deadline = time.monotonic() + SILENCE
    while suspects and time.monotonic() < deadline:
        time.sleep(0.5)
        coordinator.refresh()
        suspects = {
            name: (holder, seen)
            for name, (holder, seen) in suspects.items()
            if coordinator.last_sign_of_life(holder) == seen
        }
    for name, (holder, _) in suspects.items():
        coordinator.release(name, holder)
        yield f"reclaimed {name} from {describe(holder)}, which stayed silent"
