"""One way to run ROS 2, as a value that can parametrise a test."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from hilbench.errors import InputError
from hilbench.workloads.settings import Frequency, Positive, Settings, Size, whole

FAST_DDS = "rmw_fastrtps_cpp"
CYCLONE = "rmw_cyclonedds_cpp"
_RMW_OF = {"fastdds": FAST_DDS, "cyclonedds": CYCLONE}
_SHORT_NAME_OF = {rmw: name for name, rmw in _RMW_OF.items()}
_LIBRARY_OF = {"libc": None, "tcmalloc": "libtcmalloc_minimal.so.4", "jemalloc": "libjemalloc.so.2"}
CONFIGURATIONS = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE", "CYCLONEDDS_URI")
_FRAGMENTS = range(1024, 65501)
_ID_FORMS = {
    "threads": "{}threads",
    "depth": "depth{}",
    "subscribers": "{}subs",
    "fragment": "fragment{}",
}


def _rmw(name: str) -> str:
    if not re.fullmatch(r"rmw_[a-z0-9_]+", _RMW_OF.get(name, name)):
        raise InputError(f"{name!r} is no RMW; use {', '.join(_RMW_OF)} or a full name such as rmw_zenoh_cpp")
    return _RMW_OF.get(name, name)


def _allocator(name: str) -> str:
    if name not in _LIBRARY_OF and not re.fullmatch(r"[^\s:]*malloc[^\s:/]*\.so[.0-9]*", name):
        raise InputError(
            f"{name!r} is no allocator; use {', '.join(_LIBRARY_OF)} or a library such as libmimalloc.so.2"
        )
    return name


class Variant(Settings):
    """The middleware settings of a ROS 2 workload.

    A setting that is left out keeps the default of the workload or the middleware. A setting that is given
    must take effect, or the measurement is invalid.
    """

    rmw: Annotated[str, AfterValidator(_rmw)] | None = None
    """`fastdds`, `cyclonedds`, or the full name of any RMW, such as `rmw_zenoh_cpp`."""
    transport: Literal["intra-process", "loaned", "shm", "udp"] | None = None
    """How messages travel. `loaned` is zero-copy through shared memory, and `shm` copies through it."""
    executor: Literal["single", "multi", "static", "events"] | None = None
    """The kind of executor."""
    threads: Positive | None = None
    """How many threads the multi-threaded executor has."""
    allocator: Annotated[str, AfterValidator(_allocator)] | None = None
    """`libc`, `tcmalloc`, `jemalloc`, or a library to preload."""
    reliability: Literal["reliable", "best-effort"] | None = None
    """The QoS reliability at both ends."""
    depth: Positive | None = None
    """The QoS history depth at both ends."""
    size: Size | None = None
    """The size of each message."""
    rate: Frequency | None = None
    """How often a message is published."""
    subscribers: Positive | None = None
    """How many subscribers receive each message."""
    fragment: Size | None = None
    """The largest UDP datagram."""
    env: dict[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], str | None] = {}
    """Variables that replace those which the variant would set. None removes one."""
    unproven: Annotated[bool, Field(strict=True)] = False
    """Accepts zero-copy that can be neither proven nor disproven. Every output then says so."""

    @model_validator(mode="after")
    def _is_consistent(self) -> "Variant":
        if self.threads and self.executor != "multi":
            raise InputError("threads needs executor='multi'")
        if self.fragment and self.transport != "udp":
            raise InputError("fragment needs transport='udp'")
        if self.fragment and whole(self.fragment, "B") not in _FRAGMENTS:
            raise InputError(f"fragment must be from 1024 B to 65500 B, not {self.fragment}")
        if self.fragment and (own := self.env.keys() & CONFIGURATIONS):
            raise InputError(
                f"{own.pop()} in env replaces the file that sets fragment; leave one of them out"
            )
        if self.unproven and self.transport not in ("loaned", "intra-process"):
            raise InputError("unproven needs transport='loaned' or 'intra-process'")
        if self.size:
            whole(self.size, "B")
        return self

    def but(self, **changes: Any) -> "Variant":
        """Returns a copy with `changes` made to its settings, as in `variant.but(size="4 MiB")`."""
        return Variant(**{**self.model_dump(), **changes})

    def require_only(self, *axes: str, by: str) -> None:
        """Refuses a setting that the workload `by` would ignore. The environment's own are always allowed."""
        allowed = {"rmw", "transport", "allocator", "fragment", "env", "unproven", *axes}
        if others := [axis for axis in self.model_dump(exclude_defaults=True) if axis not in allowed]:
            raise InputError(f"{by} cannot set {' or '.join(others)}; leave that out of its variant")

    @property
    def bytes(self) -> int | None:
        return whole(self.size, "B") if self.size else None

    @property
    def preload(self) -> str | None:
        """The allocator's library, unless it is the C library's."""
        return _LIBRARY_OF.get(self.allocator, self.allocator) if self.allocator else None

    def __str__(self) -> str:
        words = []
        for axis, value in self.model_dump(exclude_defaults=True).items():
            if axis == "env":
                words += [f"no-{name}" if text is None else f"{name}={text}" for name, text in value.items()]
            else:
                word = axis if value is True else _SHORT_NAME_OF.get(value, value)
                words.append(_ID_FORMS.get(axis, "{}").format(word))
        return "-".join(words).replace(" ", "") or "default"

    def __hash__(self) -> int:
        return hash(frozenset(str(self).split("-")))

    @property
    def __name__(self) -> str:
        """pytest takes a parameter's id from here."""
        return str(self)
