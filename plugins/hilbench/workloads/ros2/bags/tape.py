"""Reads a rosbag2 bag on the host, and lays its messages out for the player: see tape.h of the probe."""

import hashlib
import struct
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

from hilbench.errors import InputError
from hilbench.measurement.spelling import suggest

if TYPE_CHECKING:
    from rosbags.interfaces import Connection
    from rosbags.rosbag2 import Reader

MOST_TOPICS = 64
_ENTRY = struct.Struct("<qII")
# `ros2 bag record -a` picks these up, and they are no input.
_BOOKKEEPING = ("/rosout", "/parameter_events", "/events/write_split")
_DEPTH = 10
_MOST_LATCHED = 1000
_LONGEST_STEADY_PERIOD = 1_100_000_000
_FOR_EVER = 2**31 - 1


@dataclass
class Track:
    """One topic. Times are nanoseconds of playing."""

    name: str
    type: str
    reliable: bool
    latched: bool
    deadline: int
    count: int = 0
    first: int = 0
    last: int = 0
    bytes: int = 0

    @property
    def period(self) -> int:
        """The mean one, or 0 if it has none."""
        return (self.last - self.first) // max(self.count - 1, 1)

    def words(self) -> list[str]:
        # One publisher stands for all that were recorded, and each of those kept a message of its own.
        depth = min(max(self.count, 1), _MOST_LATCHED) if self.latched else _DEPTH
        return [
            self.name,
            self.type,
            yes_no(self.reliable),
            yes_no(self.latched),
            str(depth),
            str(self.deadline),
        ]


@dataclass(frozen=True)
class Tape:
    tracks: Sequence[Track]
    lap: int
    """Nanoseconds from one start to the next."""
    largest: int
    digest: str

    def main_topic_words(self) -> list[str]:
        """The steady topic with the most data, which keeps its period as the window opens."""
        steady = [track for track in self.tracks if 0 < track.period <= _LONGEST_STEADY_PERIOD]
        if not steady:
            return ["0", "0", "0"]
        main = max(steady, key=lambda track: track.bytes)
        return [str(self.tracks.index(main)), str(main.first), str(main.period)]


def yes_no(flag: bool) -> str:
    return "yes" if flag else "no"


def write_tape(
    bag: Path, topics: Sequence[str], out: IO[bytes], *, skip: int, rate: float, most: int
) -> Tape:
    """Leaves out the bag's first `skip` nanoseconds, and what would play later than `most`."""
    with _opened(bag) as reader:
        chosen = _chosen(bag, reader, topics)
        tracks = {name: _track(bag, connections) for name, connections in chosen.items()}
        numbers = {name: number for number, name in enumerate(tracks)}
        digest, largest, due, origin, is_cut = hashlib.sha256(), 1, 0, None, False
        with closing(reader.messages([each for group in chosen.values() for each in group])) as messages:
            for connection, time, message in messages:
                track = tracks[connection.topic]
                if time >= reader.start_time + skip:
                    origin = time if origin is None else origin
                    # The files of a split bag may overlap a little.
                    due = max(due, round((time - origin) / rate))
                elif not track.latched:
                    continue
                if is_cut := due >= most:
                    break
                track.first, track.last = track.first if track.count else due, due
                track.count += 1
                track.bytes += len(message)
                largest = max(largest, len(message))
                for piece in (_ENTRY.pack(due, numbers[track.name], len(message)), message):
                    out.write(piece)
                    digest.update(piece)
        if not is_cut and not skip:
            _require_whole(bag, chosen, tracks)
    if silent := [name for name in topics if not tracks[name].count] or (origin is None and list(tracks)):
        raise InputError(
            f"the part of {bag} that would be played has no message on {silent[0]}; change skip or duration,"
            " or leave the topic out"
        )
    return Tape(list(tracks.values()), most if is_cut else _lap(tracks), largest, digest.hexdigest())


@contextmanager
def _opened(bag: Path) -> Iterator["Reader"]:
    from rosbags.rosbag2 import Reader, ReaderError

    if not bag.exists():
        raise InputError(f"cannot play {bag}: there is no such file or folder")
    try:
        with Reader(bag.parent if bag.name == "metadata.yaml" else bag) as reader:
            yield reader
    except (ReaderError, FileNotFoundError, PermissionError) as error:
        raise InputError(
            f"cannot read the bag {bag} ({error}); name a rosbag2 folder, or its .mcap or .db3 file."
            " `ros2 bag reindex` repairs one that was cut short, and `git lfs pull` fetches one from Git LFS"
        ) from None


def _chosen(bag: Path, reader: "Reader", topics: Sequence[str]) -> dict[str, list["Connection"]]:
    held = {name: info.connections for name, info in reader.topics.items() if info.msgcount}
    if unknown := [name for name in topics if name not in held]:
        raise InputError(f"{bag} has no message on {unknown[0]}; {suggest(unknown[0], held)}")
    names = topics or [name for name in held if name not in _BOOKKEEPING and "/_" not in name]
    if not 0 < len(names) <= MOST_TOPICS:
        raise InputError(f"{bag} has {len(names)} topics to play; name 1 to {MOST_TOPICS} of them in topics")
    return {name: held[name] for name in names}


def _track(bag: Path, connections: Sequence["Connection"]) -> Track:
    """It offers what every recorded publisher did."""
    name, types = connections[0].topic, {connection.msgtype for connection in connections}
    if len(types) > 1:
        raise InputError(f"{bag} has {name} as {' and '.join(sorted(types))}; leave that topic out")
    offers = [qos for each in connections for qos in getattr(each.ext, "offered_qos_profiles", ())]
    deadlines = [qos.deadline.sec * 10**9 + qos.deadline.nsec for qos in offers]
    has_deadline = bool(offers) and all(0 < deadline < _FOR_EVER * 10**9 for deadline in deadlines)
    return Track(
        name,
        types.pop(),
        reliable=all(qos.reliability.name != "BEST_EFFORT" for qos in offers),
        latched=bool(offers) and all(qos.durability.name == "TRANSIENT_LOCAL" for qos in offers),
        deadline=max(deadlines) if has_deadline else 0,
    )


def _require_whole(bag: Path, chosen: dict[str, list["Connection"]], tracks: dict[str, Track]) -> None:
    for name, connections in chosen.items():
        if (listed := sum(each.msgcount for each in connections)) > tracks[name].count:
            raise InputError(
                f"{bag} lists {listed} messages on {name}, but holds {tracks[name].count}; copy it again, or"
                " repair it with `ros2 bag reindex`"
            )


def _lap(tracks: dict[str, Track]) -> int:
    """The busiest topic keeps its period across the seam."""
    busiest = max(tracks.values(), key=lambda track: track.count)
    whole = busiest.last - busiest.first + busiest.period
    return max(whole, *(track.last + 1000 for track in tracks.values()))
