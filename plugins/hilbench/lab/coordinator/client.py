"""Asks labgrid's coordinator for places and reservations, over a connection that survives a break."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import urlsplit

import grpc  # type: ignore[import-untyped]
from labgrid.remote.client import ClientSession, UserError
from labgrid.remote.common import Place, Reservation, ReservationState, ResourceEntry
from labgrid.remote.generated import labgrid_coordinator_pb2 as messages
from labgrid.remote.generated.labgrid_coordinator_pb2_grpc import CoordinatorStub
from labgrid.util.proxy import proxymanager

from hilbench.lab.ownership.conflicts import BRIEF, LockRequest, Outage, Unavailable, key_of
from hilbench.lab.ownership.identity import endpoints
from hilbench.lab.ownership.owner import Owner
from hilbench.link.labgrid_types import LabgridEnvironment

_T = TypeVar("_T")
_PORT = 20408
_CONNECT_SECONDS = 5
# The coordinator serves one request at a time, and gives an exporter 10 s for each resource.
_REQUEST_SECONDS = 30
_CHANNEL_OPTIONS = [
    # The coordinator knows a client by its TCP connection, which gRPC would share within a process.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
]


class Refused(Unavailable):
    """Asking again would not help."""


def coordinator_address(environment: LabgridEnvironment | None) -> str:
    """By labgrid's rule: the file's option, which --lg-coordinator sets, comes before the variable."""
    default = os.environ.get("LG_COORDINATOR") or f"127.0.0.1:{_PORT}"
    return str(environment.config.get_option("coordinator_address", default)) if environment else default


class _Session(ClientSession):  # type: ignore[misc]
    """It signs on as the run, and is the person for all else, such as their own aliases."""

    signs_on_as: str | None = None

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        self.channel = grpc.aio.insecure_channel(self.address, options=_CHANNEL_OPTIONS)
        self.stub = CoordinatorStub(self.channel)

    def gethostname(self) -> str:
        return self.signs_on_as.partition("/")[0] if self.signs_on_as else str(super().gethostname())

    def getuser(self) -> str:
        return self.signs_on_as.partition("/")[2] if self.signs_on_as else str(super().getuser())


def has_tags(place: Place, tags: Mapping[str, str]) -> bool:
    return tags.items() <= {*place.tags.items(), ("name", place.name)}


class Coordinator:
    """Its event loop has a thread of its own, so news of a place arrives while a measurement runs."""

    def __init__(self, address: str, owner: Owner) -> None:
        self.address = address
        self.owner = owner
        self.loop = asyncio.new_event_loop()
        self._session: Any = None
        self._connecting = asyncio.Lock()
        self._thread = threading.Thread(
            target=self.loop.run_forever, name="hilbench-coordinator", daemon=True
        )
        self._thread.start()

    @cached_property
    def endpoints(self) -> list[str]:
        parts = urlsplit(f"//{self.address}")
        return list(endpoints(str(parts.hostname), parts.port or _PORT))

    def close(self) -> None:
        if self._session is not None:
            with suppress(Exception):
                asyncio.run_coroutine_threadsafe(_end(self._session), self.loop).result(2)
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()

    @property
    def places(self) -> dict[str, Place]:
        """As last heard."""
        return dict(self._session.places) if self._session else {}

    def refresh(self) -> dict[str, Place]:
        """The places as they are now."""
        if not self._call(lambda session: session.sync_with_coordinator(), _CONNECT_SECONDS):
            raise self._unreachable()
        return self.places

    def resource(self, path: tuple[str, ...]) -> ResourceEntry | None:
        """None while its exporter is gone."""
        exporter, group, _, name = path
        entry = self._session.resources.get(exporter, {}).get(group, {}).get(name)
        return entry if entry is not None and "cls" in entry.data else None

    def missing_match(self, place: Place) -> str | None:
        """A pattern of the place for which no exporter offers anything."""

        async def find(session: _Session) -> Any:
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

    def find(self, pattern: str) -> Place:
        """By name, alias or +TOKEN, as labgrid-client does."""

        async def find(session: _Session) -> Any:
            return session.get_place(pattern)

        try:
            return self._call(find)
        except UserError as error:
            raise Refused(
                f"{error} on the coordinator at {self.address}, which has"
                f" {', '.join(sorted(self.places)) or 'no places'}; correct the RemotePlace, or create it"
            ) from None

    def reservations(self) -> list[Reservation]:
        reply = self._request("GetReservations", messages.GetReservationsRequest())
        return [Reservation.from_pb2(each) for each in reply.reservations]

    def lock_requests(self, *, awaited_only: bool = False) -> list[LockRequest]:
        reservations, places = self.reservations(), self.places if awaited_only else self.refresh()
        reserved_for = {reservation.token: reservation.owner for reservation in reservations}
        requests = [
            LockRequest(name, frozenset({key_of(name)}), owner, True, place.changed)
            for name, place in places.items()
            if not awaited_only and (owner := place.acquired or reserved_for.get(place.reservation))
        ]
        for each in (each for each in reservations if each.state is ReservationState.waiting):
            tags = each.filters["main"]
            keys = frozenset(key_of(name) for name, place in places.items() if has_tags(place, tags))
            title = tags.get("name") or " ".join(f"{key}={value}" for key, value in tags.items())
            is_brief = Owner.parse(each.owner) is not None and each.prio % 1 == BRIEF
            requests.append(
                LockRequest(
                    title, keys, each.owner, False, each.created, each.prio, is_brief, "name" not in tags
                )
            )
        return requests

    def reserve(self, tags: Mapping[str, str], priority: float) -> Reservation:
        filters = {"main": messages.Reservation.Filter(filter=tags)}
        request = messages.CreateReservationRequest(filters=filters, prio=priority)
        return Reservation.from_pb2(self._request("CreateReservation", request).reservation)

    def poll(self, token: str) -> Reservation | None:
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

    def _places_once_connected(self) -> dict[str, Place]:
        return self.refresh() if self._session is None or self._session.stopping.is_set() else self.places

    def _request(self, method: str, request: Any) -> Any:
        return self._call(lambda session: getattr(session.stub, method)(request))

    def _call(self, action: Callable[[_Session], Awaitable[_T]], seconds: float = _REQUEST_SECONDS) -> _T:
        """Ctrl-C leaves the request running: the coordinator would drop it half done."""

        async def call() -> _T:
            try:
                return await asyncio.wait_for(action(await self._connected()), seconds)
            except asyncio.TimeoutError:
                raise self._unreachable() from None
            except grpc.aio.AioRpcError as error:
                if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
                    raise self._unreachable() from None
                raise Refused(f"the coordinator at {self.address} says: {error.details()}") from None

        return asyncio.run_coroutine_threadsafe(call(), self.loop).result()

    async def _connected(self) -> Any:
        async with self._connecting:
            if self._session is None or self._session.stopping.is_set():
                old, self._session = self._session, await self._connect()
                if old is not None:
                    await _end(old)
        return self._session

    async def _connect(self) -> _Session:
        try:
            session = _Session(proxymanager.get_grpc_address(self.address, default_port=_PORT), self.loop)
        except Exception as error:
            raise Refused(
                f"{self.address!r} is no coordinator's address ({error}); write HOST:PORT"
            ) from None
        session.signs_on_as = self.owner.name
        try:
            await asyncio.wait_for(session.start(), _CONNECT_SECONDS)
        except Exception:
            await _end(session)
            raise self._unreachable() from None
        session.signs_on_as = None
        return session

    def _unreachable(self) -> Outage:
        return Outage(
            f"the coordinator at {self.address} does not answer",
            "start it, or name yours in LG_COORDINATOR; to try the file without hardware,"
            " run `hilbench virtual up -- pytest ...`, or"
            " `hilbench virtual run -- pytest ...` if a virtual lab is up",
        )


async def _end(session: _Session) -> None:
    with suppress(Exception):
        await session.stop()
    await session.close()
