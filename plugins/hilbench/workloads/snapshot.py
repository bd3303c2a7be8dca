"""A board's processes and cores at one moment, from /proc. Times are in seconds."""

from collections.abc import Mapping
from dataclasses import dataclass, field

NAME_LENGTH = 15
"""All that the kernel keeps of a thread's name."""


@dataclass(frozen=True)
class Thread:
    id: int
    name: str
    state: str
    user: float
    system: float
    policy: str
    """`other`, `fifo`, `rr`, ..."""
    priority: int
    """The real-time priority, or 0."""
    cpus: frozenset[int]
    """Where it may run."""
    voluntary_switches: int
    forced_switches: int


@dataclass(frozen=True)
class Process:
    id: int
    name: str
    state: str
    parent: int
    session: int
    started: float
    """Since boot. With the id, it tells a process from a later one that reuses the id."""
    user: float
    system: float
    reaped: float
    """CPU time of the children that it has waited for."""
    minor_faults: int
    major_faults: int
    rss: int
    rss_peak: int
    """Bytes, since the process started."""
    threads: tuple[Thread, ...]
    bytes_read: int | None = None
    """From files, pipes and sockets, since it started. None where the kernel does not count them."""


@dataclass(frozen=True)
class ProcessMemory:
    parent: int
    session: int
    bytes: int
    """Resident or swapped out."""
    faults: int


@dataclass(frozen=True)
class MemoryLook:
    """The memory of the jobs' processes and of the watched ones, with their descendants, by id."""

    uptime: float
    processes: Mapping[int, ProcessMemory]


@dataclass(frozen=True)
class Core:
    user: float
    """Niced time included."""
    system: float
    idle: float
    iowait: float
    irq: float
    softirq: float
    steal: float


@dataclass(frozen=True)
class Snapshot:
    uptime: float
    cores: Mapping[int, Core]
    processes: tuple[Process, ...]
    """Those of the jobs, and those that the plan watches. Zombies are left out."""
    received: Mapping[str, int] = field(default_factory=dict)
    """Bytes that have arrived on each network interface, headers included."""
