"""What a path on a board is, and which file system holds it."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from hilbench.errors import InvalidMeasurement
from hilbench.workloads.site import Site

_IN_MEMORY = ("tmpfs", "ramfs", "rootfs", "devtmpfs")
_LOOK = """
[ -e "$1" ] || exit 1
if [ -d "$1" ]; then echo folder; elif [ -f "$1" ]; then echo file; elif [ -b "$1" ]; then echo device
else echo other; fi
readlink -f "$1" || echo "$1"
cat /proc/mounts
"""


@dataclass(frozen=True)
class Location:
    path: str
    """With its links resolved."""
    kind: str
    """`folder`, `file`, `device` (a block device) or `other`."""
    file_system: str
    source: str
    """The device of that file system."""
    mounted_at: str | None
    """For a device, where it or one of its partitions is mounted."""

    @property
    def is_in_memory(self) -> bool:
        return self.kind != "device" and self.file_system in _IN_MEMORY


def locate(board: Site, path: str) -> Location:
    found = board.run(["sh", "-c", _LOOK, "sh", path], check=False)
    if found.status != 0:
        raise InvalidMeasurement(
            f"there is no {path} on {board.name}; check the name, and that it is mounted"
        )
    kind, real, *table = found.stdout.splitlines()
    mounts = [[_unescaped(word) for word in line.split()[:3]] for line in table if len(line.split()) >= 3]
    # Of two mounts at one place, the later one is seen.
    above = sorted((m for m in mounts if PurePosixPath(real).is_relative_to(m[1])), key=lambda m: len(m[1]))
    source, _, file_system = above[-1] if above else ("", "", "an unknown file system")
    partition = re.escape(real) + (r"(?:p\d+)?" if real[-1].isdigit() else r"\d*")
    mounted_at = next((point for device, point, _ in mounts if re.fullmatch(partition, device)), None)
    return Location(real, kind, file_system, source, mounted_at)


def _unescaped(word: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), word)
