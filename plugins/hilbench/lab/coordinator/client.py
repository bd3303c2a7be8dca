"""A connection to labgrid's coordinator under a name of our choosing, made again after a break."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import urlsplit

import grpc  # type: ignore[import-untyped]
from labgrid.remote.client import ClientSession
from labgrid.remote.generated.labgrid_coordinator_pb2_grpc import CoordinatorStub
from labgrid.util.proxy import proxymanager

from hilbench.lab.ownership.conflicts import Outage, Unavailable
from hilbench.lab.ownership.identity import endpoints
from hilbench.lab.ownership.owner import Owner

_T = TypeVar("_T")
_PORT = 20408
CONNECT_SECONDS = 5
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


def coordinator_address(environment: Any) -> str:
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


class Client:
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

    def _request(self, method: str, request: Any) -> Any:
        return self._call(lambda session: getattr(session.stub, method)(request))

    def _call(self, action: Callable[[Any], Awaitable[_T]], seconds: float = _REQUEST_SECONDS) -> _T:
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

    async def _connect(self) -> Any:
        try:
            session = _Session(proxymanager.get_grpc_address(self.address, default_port=_PORT), self.loop)
        except Exception as error:
            raise Refused(
                f"{self.address!r} is no coordinator's address ({error}); write HOST:PORT"
            ) from None
        session.signs_on_as = self.owner.name
        try:
            await asyncio.wait_for(session.start(), CONNECT_SECONDS)
        except Exception:
            await _end(session)
            raise self._unreachable() from None
        session.signs_on_as = None
        return session

    def _unreachable(self) -> Outage:
        return Outage(
            f"the coordinator at {self.address} does not answer; start it, or name yours in LG_COORDINATOR;"
            " to try the file without hardware, run `hilbench virtual up -- pytest ...`, or"
            " `hilbench virtual run -- pytest ...` if a virtual lab is up"
        )


async def _end(session: Any) -> None:
    with suppress(Exception):
        await session.stop()
    await session.close()
