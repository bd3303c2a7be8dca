"""What a path on a board is, which storage lies under it, and what uses that storage."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from hilbench.errors import InvalidMeasurement
from hilbench.workloads.site import Site

_IN_MEMORY = re.compile(r"(?:tmpfs|ramfs|rootfs|devtmpfs) on .*|(?:.* on )?/dev/z?ram\d+")
_LOOK = """
[ -e "$1" ] || exit 1
if [ -d "$1" ]; then echo folder; elif [ -f "$1" ]; then echo file; elif [ -b "$1" ]; then echo device
else echo other; fi
real=$(readlink -f "$1") || real=$1
printf '%s\\n' "$real"
name=${real##*/}
for part in "/sys/class/block/$name" "/sys/class/block/$name/$name"*; do
    if [ -b "$1" ] && [ -f "$part/dev" ]; then echo part "$(cat "$part/dev")" $(ls "$part/holders"); fi
done
sed 's/^/swap /' /proc/swaps 2>/dev/null
sed 's/^/mount /' /proc/self/mountinfo
"""


@dataclass(frozen=True)
class Location:
    path: str
    """With its links resolved."""
    kind: str
    """`folder`, `file`, `device` (a block device) or `other`."""
    storage: str
    """The device, or the file system and its device."""
    holds: str | None
    """What the kernel keeps in it or in one of its partitions, such as a mounted file system."""

    @property
    def is_in_memory(self) -> bool:
        return bool(_IN_MEMORY.fullmatch(self.storage))


class _Mount(NamedTuple):
    number: str
    """Of its device, as MAJOR:MINOR. Only this shows which device `/dev/root` is."""
    point: str
    file_system: str
    source: str
    options: str


def locate(board: Site, path: str) -> Location:
    found = board.run(["sh", "-c", _LOOK, "sh", path], check=False)
    if found.status != 0:
        raise InvalidMeasurement(
            f"there is no {path} on {board.name}; check the name, and that it is mounted"
        )
    kind, real, *lines = found.stdout.splitlines()
    rows = [[_unescaped(word) for word in line.split(" ")] for line in lines if line.startswith("mount ")]
    mounts = [_Mount(row[3], row[5], *row[-3:]) for row in rows]
    storage = real if kind == "device" else _storage(real, mounts)
    return Location(real, kind, storage, next(_uses(real, lines, mounts), None))


def _storage(path: str, mounts: Sequence[_Mount]) -> str:
    # Of two mounts at one place, the later one is seen.
    above = sorted((m for m in mounts if PurePosixPath(path).is_relative_to(m.point)), key=_depth)
    if not above:
        return "an unknown file system"
    mount = above[-1]
    # New files of an overlay go to its upper folder, which is in memory on many read-only images.
    if upper := re.search(r"(?:^|,)upperdir=([^,]+)", mount.options):
        others = [m for m in mounts if m is not mount and m.point != "/"]
        if any(PurePosixPath(upper[1]).is_relative_to(m.point) for m in others):
            return _storage(upper[1], others)
    return f"{mount.file_system} on {mount.source}"


def _depth(mount: _Mount) -> int:
    return len(mount.point)


def _uses(path: str, lines: Sequence[str], mounts: Sequence[_Mount]) -> Iterator[str]:
    partition = re.compile(re.escape(path) + (r"(?:p\d+)?" if path[-1].isdigit() else r"\d*"))
    parts = [line.split()[1:] for line in lines if line.startswith("part ")]
    for mount in mounts:
        if partition.fullmatch(mount.source) or any(mount.number == number for number, *_ in parts):
            yield f"the file system at {mount.point}"
    if any(partition.fullmatch(_unescaped(line.split()[1])) for line in lines if line.startswith("swap ")):
        yield "the board's swap"
    for _, *holders in parts:
        yield from (f"the volume {holder}" for holder in holders)


def _unescaped(word: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), word)
