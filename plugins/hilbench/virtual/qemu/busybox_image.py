"""Builds the QEMU machine's firmware, kernels and root file system from Debian's packages."""

import hashlib
import stat
from collections.abc import Iterator
from pathlib import Path

from hilbench.cache import cache_folder
from hilbench.debian.archive import Archive, extract, manifest
from hilbench.debian.cache import MANIFEST, replacing
from hilbench.payloads import payload

ARCHITECTURE = "arm64"
KERNELS = {"standard": "linux-image-arm64", "rt": "linux-image-rt-arm64"}
FIRMWARE = "u-boot.bin"
DISK = "disk"
"""A folder that U-Boot sees as a FAT partition."""

_RECIPE = "recipe"
_FOLDERS = ("bin", "dev", "etc", "proc", "root", "sbin", "sys", "tmp", "usr", "usr/bin", "usr/sbin", "var")


def image_folder() -> Path:
    return cache_folder() / "qemu"


def is_built(folder: Path) -> bool:
    """Whether the image is whole, and made from this version's files."""
    parts = (FIRMWARE, _RECIPE, *(f"{DISK}/{name}" for name in ("initrd", *KERNELS)))
    return all((folder / part).is_file() for part in parts) and (folder / _RECIPE).read_text() == _recipe()


def build_image(archive: Archive, folder: Path) -> None:
    with replacing(folder) as fresh:
        kernels = {name: archive.download(package, "linux-image-") for name, package in KERNELS.items()}
        firmware, busybox = archive.download("u-boot-qemu"), archive.download("busybox-static")
        (fresh / FIRMWARE).write_bytes(extract(firmware, "*/qemu_arm64/u-boot.bin"))
        (fresh / DISK).mkdir()
        (fresh / DISK / "initrd").write_bytes(_initramfs(extract(busybox, "*/bin/busybox")))
        for name, packages in kernels.items():
            (fresh / DISK / name).write_bytes(extract(packages, "./boot/vmlinuz-*"))
        (fresh / MANIFEST).write_text(manifest(sum(kernels.values(), firmware + busybox)))
        (fresh / _RECIPE).write_text(_recipe())


def _own_files() -> dict[str, bytes]:
    root = payload("qemu")
    return {
        str(path.relative_to(root)): path.read_bytes() for path in sorted(root.rglob("*")) if path.is_file()
    }


def _recipe() -> str:
    return hashlib.sha256(repr((_FOLDERS, _own_files())).encode()).hexdigest()


def _initramfs(busybox: bytes) -> bytes:
    """Written here, since cpio would take the owner and modes from the host's files."""
    entries = [(name, stat.S_IFDIR | 0o755, b"") for name in _FOLDERS]
    for name, content in {"bin/busybox": busybox, **_own_files()}.items():
        entries.append((name, stat.S_IFREG | (0o644 if name.startswith("etc/") else 0o755), content))
    entries.append(("TRAILER!!!", 0, b""))
    return b"".join(part for inode, entry in enumerate(entries, 1) for part in _newc(inode, *entry))


def _newc(inode: int, name: str, mode: int, content: bytes) -> Iterator[bytes]:
    path = name.encode() + b"\0"
    owner, links, time, devices, check = (0, 0), 1, 0, (0, 0, 0, 0), 0
    fields = (inode, mode, *owner, links, time, len(content), *devices, len(path), check)
    for part in (b"070701" + b"".join(b"%08x" % field for field in fields) + path, content):
        yield part + b"\0" * (-len(part) % 4)
