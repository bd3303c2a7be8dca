"""One place of the coordinator: reserved, acquired, confirmed and released."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from labgrid.remote.common import Place, ReservationState, ResourceEntry

from hilbench.lab.coordinator.client import Coordinator, Refused, has_tags
from hilbench.lab.coordinator.reclaim import reclaim_dead
from hilbench.lab.ownership.conflicts import Busy, Outage
from hilbench.lab.ownership.identity import Described
from hilbench.lab.ownership.owner import describe


class PlaceAcquisition:
    def __init__(
        self,
        coordinator: Coordinator,
        wanted: str | Mapping[str, str],
        priority: float,
        say: Callable[[str], None],
        lender: str = "",
    ) -> None:
        """`wanted` is a place's name, or tags. A place that `lender` holds counts as the person's."""
        self._lender = lender
        self.place: str | None = None
        self.is_borrowed = False
        """The person held it before the run, and will after."""
        self._coordinator = coordinator
        self._wanted = wanted
        self._priority = priority
        self._say = say
        self._token: str | None = None
        self._parked: dict[str, str] = {}
        """Reservations of places that cannot be used, kept so that the coordinator offers others."""
        self._asked_for: str | None = None

    def attempt(self, is_unused: Callable[[str], bool]) -> bool:
        """Gets a place, or keeps its turn in the queue. `is_unused` is asked about the person's own."""
        if self.place is not None:
            return True
        candidates = self._candidates()
        for place in candidates:
            if self._is_the_persons(place) and (isinstance(self._wanted, str) or is_unused(place.name)):
                self._cancel()
                self.place, self.is_borrowed = place.name, True
                return True
            # The coordinator was out of reach when we meant to release it.
            if place.acquired == self._coordinator.owner.name and is_unused(place.name):
                self._coordinator.release(place.name, place.acquired)
        name = self._allocation(candidates)
        if name is None:
            for line in reclaim_dead(self._coordinator, [place.name for place in candidates]):
                self._say(line)
            if any(not place.acquired and not place.reservation for place in candidates):
                self._coordinator.nudge()
            return False
        return self._acquire(name)

    def resources(self) -> list[Described]:
        return [(entry.cls, entry.params) for entry in self._entries() if entry is not None]

    def loss(self) -> str | None:
        """Why the place is no longer ours, by what was last heard."""
        place = self._coordinator.places.get(str(self.place))
        if place is None:
            return f"the place {self.place} was deleted"
        if (
            self._is_the_persons(place)
            if self.is_borrowed
            else place.acquired == self._coordinator.owner.name
        ):
            return None
        if place.acquired:
            return f"{describe(place.acquired)} has taken the place {self.place}"
        return f"the place {self.place} was released by someone else, or the coordinator restarted"

    def is_served(self) -> bool:
        """An exporter that started again knows nothing of our acquisition, and serves no console."""
        return all(entry is not None and entry.acquired == self.place for entry in self._entries())

    def release(self) -> None:
        if self._asked_for is not None:
            self._coordinator.release(self._asked_for, self._coordinator.owner.name)
        self.place, self._asked_for, self.is_borrowed = None, None, False
        self._cancel()

    def _candidates(self) -> list[Place]:
        coordinator, wanted = self._coordinator, self._wanted
        places = coordinator.refresh()
        if isinstance(wanted, str):
            fitting = [coordinator.find(wanted)]
        elif not (fitting := [place for place in places.values() if has_tags(place, wanted)]):
            tags = " ".join(f"{key}={value}" for key, value in wanted.items())
            raise Refused(
                f"no place of the coordinator at {coordinator.address} has the tags {tags};"
                f" give them to one with `labgrid-client -p PLACE set-tags {tags}`"
            )
        # The coordinator would gladly hand out a place with nothing behind it.
        missing = {place.name: coordinator.missing_match(place) for place in fitting}
        if all(missing.values()):
            what = ", ".join(f"{match} for the place {name}" for name, match in missing.items())
            raise Outage(f"no exporter offers {what}", "start labgrid-exporter, or correct the match")
        usable = [place for place in fitting if not missing[place.name]]
        for name in [name for name in self._parked if any(place.name == name for place in usable)]:
            coordinator.cancel(self._parked.pop(name))
        return usable

    def _allocation(self, candidates: list[Place]) -> str | None:
        for token in self._parked.values():
            self._coordinator.poll(token)
        reservation = self._coordinator.poll(self._token) if self._token else None
        if reservation is None or reservation.state in (ReservationState.expired, ReservationState.invalid):
            if self._token:
                self._coordinator.cancel(self._token)
            tags = {"name": candidates[0].name} if isinstance(self._wanted, str) else self._wanted
            reservation = self._coordinator.reserve(tags, self._priority)
            self._token = reservation.token
        name = next(iter(reservation.allocations.get("main", ())), None)
        if name is not None and all(place.name != name for place in candidates):
            self._parked[name], self._token = reservation.token, None
            return self._allocation(candidates)
        return name

    def _acquire(self, name: str) -> bool:
        self._asked_for = name
        try:
            self._coordinator.acquire(name)
        except Refused as refusal:
            # An answer may have been lost on the way.
            place = self._coordinator.refresh().get(name)
            if place is None:
                raise Busy(f"the place {name} was deleted from the coordinator") from None
            if place.acquired != self._coordinator.owner.name:
                raise Busy(f"{refusal}; another place that shares its resources may be held") from None
        self.place = name
        # Kept, it would renew itself for ever after a crash.
        self._cancel()
        self._coordinator.refresh()
        return True

    def _cancel(self) -> None:
        tokens = [token for token in (self._token, *self._parked.values()) if token]
        for token in tokens:
            self._coordinator.cancel(token)
        needs_nudge = self._parked or (tokens and self.place is None)
        self._token, self._parked = None, {}
        if needs_nudge:
            with suppress(Refused):
                self._coordinator.nudge()

    def _is_the_persons(self, place: Place) -> bool:
        is_allowed = self._coordinator.owner.login in {place.acquired, *place.allowed}
        return bool(place.acquired) and (is_allowed or place.acquired == self._lender)

    def _entries(self) -> list[ResourceEntry | None]:
        place = self._coordinator.places.get(str(self.place))
        return [self._coordinator.resource(tuple(path)) for path in place.acquired_resources] if place else []
