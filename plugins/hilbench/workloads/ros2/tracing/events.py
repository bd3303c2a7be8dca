"""The collector's file, as `events.h` of the package hilbench_tracer lays it out."""

import struct
from collections.abc import Iterator
from enum import IntEnum, auto
from typing import NamedTuple

from hilbench.errors import InvalidMeasurement

LAYOUT = struct.Struct("<qq4qIHH")
CAN_LOAN, STAMPED = 1, 2
NO_LOAN, PRIVATE_MEMORY, UNKNOWN_MEMORY = 0, 1, 2


class Kind(IntEnum):
    PROCESS = 1
    LOST = auto()
    CLOCK_STEP = auto()
    FULL = auto()
    TEXT = auto()
    NODE = auto()
    NODE_CLOCK = auto()
    PUBLISHER = auto()
    SUBSCRIPTION = auto()
    CLIENT = auto()
    CPP_SUBSCRIPTION = auto()
    CPP_CALLBACK = auto()
    CPP_TIMER_CALLBACK = auto()
    CPP_TIMER_NODE = auto()
    PUBLISH = auto()
    TAKE = auto()
    ENQUEUE = auto()
    CALLBACK_START = auto()
    CALLBACK_END = auto()
    PYTHON_TIMER = auto()
    PYTHON_HANDLER = auto()
    REQUEST = auto()
    RESPONSE = auto()


class Event(NamedTuple):
    time: int
    handle: int
    first: int
    second: int
    third: int
    fourth: int
    thread: int
    kind: int
    process: int

    @property
    def text(self) -> bytes:
        return struct.pack("<4q", self.first, self.second, self.third, self.fourth).rstrip(b"\0")


def events_in(data: bytes) -> Iterator[Event]:
    """Each process's events are in their order."""
    if len(data) % LAYOUT.size:
        raise InvalidMeasurement("the trace is cut off; is the board's disk full?")
    return map(Event._make, LAYOUT.iter_unpack(data))


def stamp_of(word: int) -> int:
    """Nanoseconds, from the first eight bytes of a message that begins with a stamp."""
    seconds, nanoseconds = struct.unpack("<iI", struct.pack("<q", word))
    return int(seconds * 10**9 + nanoseconds)
