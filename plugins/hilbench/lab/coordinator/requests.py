"""What a run asks of labgrid's coordinator: places, their resources, and reservations."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from labgrid.remote.client import UserError
from labgrid.remote.common import Reservation, ReservationState
from labgrid.remote.generated import labgrid_coordinator_pb2 as messages

from hilbench.lab.coordinator.client import CONNECT_SECONDS, Client, Refused
from hilbench.lab.ownership.conflicts import BRIEF, LockRequest, key_of
from hilbench.lab.ownership.owner import Owner


def has_tags(place: Any, tags: Mapping[str, str]) -> bool:
    return tags.items() <= {*place.tags.items(), ("name", place.name)}


class Coordinator(Client):
    @property
    def places(self) -> dict[str, Any]:
        """As last heard."""
        return dict(self._session.places) if self._session else {}

    def refresh(self) -> dict[str, Any]:
        """The places as they are now."""
        if not self._call(lambda session: session.sync_with_coordinator(), CONNECT_SECONDS):
            raise self._unreachable()
        return self.places

    def resource(self, path: tuple[str, ...]) -> Any:
        """None while its exporter is gone."""
        exporter, group, _, name = path
        entry = self._session.resources.get(exporter, {}).get(group, {}).get(name)
        return entry if entry is not None and "cls" in entry.data else None

    def missing_match(self, place: Any) -> str | None:
        """A pattern of the place for which no exporter offers anything."""

        async def find(session: Any) -> Any:
            return place.unmatched(
                [
                    (exporter, group, entry.cls, name)
                    for exporter, groups in session.resources.items()
                    for group, entries in groups.items()
                    for name, entry in entries.items()
                    if "cls" in entry.data
                ]
            )

        return None if (match := self._call(find)) is None else repr(match)

    def find(self, pattern: str) -> Any:
        """By name, alias or +TOKEN, as labgrid-client does."""

        async def find(session: Any) -> Any:
            return session.get_place(pattern)

        try:
            return self._call(find)
        except UserError as error:
            raise Refused(
                f"{error} on the coordinator at {self.address}, which has"
                f" {', '.join(sorted(self.places)) or 'no places'}; correct the RemotePlace, or create it"
            ) from None

    def reservations(self) -> list[Any]:
        reply = self._request("GetReservations", messages.GetReservationsRequest())
        return [Reservation.from_pb2(each) for each in reply.reservations]

    def claims(self, *, awaited_only: bool = False) -> list[LockRequest]:
        reservations, places = self.reservations(), self.places if awaited_only else self.refresh()
        reserved_for = {reservation.token: reservation.owner for reservation in reservations}
        claims = [
            LockRequest(name, frozenset({key_of(name)}), owner, True, place.changed)
            for name, place in places.items()
            if not awaited_only and (owner := place.acquired or reserved_for.get(place.reservation))
        ]
        for each in (each for each in reservations if each.state is ReservationState.waiting):
            tags = each.filters["main"]
            keys = frozenset(key_of(name) for name, place in places.items() if has_tags(place, tags))
            title = tags.get("name") or " ".join(f"{key}={value}" for key, value in tags.items())
            is_brief = Owner.parse(each.owner) is not None and each.prio % 1 == BRIEF
            claims.append(
                LockRequest(
                    title, keys, each.owner, False, each.created, each.prio, is_brief, "name" not in tags
                )
            )
        return claims

    def reserve(self, tags: Mapping[str, str], priority: float) -> Any:
        filters = {"main": messages.Reservation.Filter(filter=tags)}
        request = messages.CreateReservationRequest(filters=filters, prio=priority)
        return Reservation.from_pb2(self._request("CreateReservation", request).reservation)

    def poll(self, token: str) -> Any:
        """It keeps the reservation alive. None if the coordinator has forgotten it."""
        with suppress(Refused):
            reply = self._request("PollReservation", messages.PollReservationRequest(token=token))
            return Reservation.from_pb2(reply.reservation)
        return None

    def cancel(self, token: str) -> None:
        with suppress(Refused):
            self._request("CancelReservation", messages.CancelReservationRequest(token=token))

    def nudge(self) -> None:
        """A place whose reservation was cancelled is offered only at the next change, or after 15 s."""
        self.cancel(self.reserve({"name": ""}, 0).token)

    def acquire(self, place: str) -> None:
        self._request("AcquirePlace", messages.AcquirePlaceRequest(placename=place))

    def release(self, place: str, holder: str) -> None:
        """The coordinator ignores it unless that is still who holds the place."""
        with suppress(Refused):
            self._request("ReleasePlace", messages.ReleasePlaceRequest(placename=place, fromuser=holder))

    def release_all(self) -> None:
        """By our name, which also finds what an interrupted request left."""
        if self._session is None:
            return
        self.refresh()
        # This one waits its turn behind any request that is still running.
        tokens = [each.token for each in self.reservations() if each.owner == self.owner.name]
        for token in tokens:
            self.cancel(token)
        for name, place in self.refresh().items():
            if place.acquired == self.owner.name:
                self.release(name, self.owner.name)
        if tokens:
            self.nudge()

    def show_life(self) -> None:
        """It renews one place's time of change, which other hosts can see, and allows nobody new."""
        me = self.owner.name
        ours = [name for name, place in self._places_once_connected().items() if place.acquired == me]
        if ours:
            with suppress(Refused):
                self._request("AllowPlace", messages.AllowPlaceRequest(placename=ours[0], user=me))

    def last_sign_of_life(self, holder: str) -> float:
        """By the coordinator's clock."""
        return max((place.changed for place in self.places.values() if place.acquired == holder), default=0.0)

    def _places_once_connected(self) -> dict[str, Any]:
        return self.refresh() if self._session is None or self._session.stopping.is_set() else self.places
