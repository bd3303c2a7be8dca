"""Packs an initramfs. It is written here, since cpio would take the owner and modes from the host's files."""

import stat
from collections.abc import Iterator, Mapping, Sequence


def pack(folders: Sequence[str], files: Mapping[str, bytes]) -> bytes:
    """Files outside `etc/` may be run."""
    entries = [(name, stat.S_IFDIR | 0o755, b"") for name in folders]
    for name, content in files.items():
        entries.append((name, stat.S_IFREG | (0o644 if name.startswith("etc/") else 0o755), content))
    entries.append(("TRAILER!!!", 0, b""))
    return b"".join(part for inode, entry in enumerate(entries, 1) for part in _newc(inode, *entry))


def _newc(inode: int, name: str, mode: int, content: bytes) -> Iterator[bytes]:
    path = name.encode() + b"\0"
    owner, links, time, devices, check = (0, 0), 1, 0, (0, 0, 0, 0), 0
    fields = (inode, mode, *owner, links, time, len(content), *devices, len(path), check)
    for part in (b"070701" + b"".join(b"%08x" % field for field in fields) + path, content):
        yield part + b"\0" * (-len(part) % 4)
