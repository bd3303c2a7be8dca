"""Builds the QEMU machine's firmware, kernels and root file system from Debian's packages."""

import hashlib
from pathlib import Path

from hilbench.cache import cache_folder
from hilbench.debian.archive import Archive, extract, manifest
from hilbench.debian.cache import MANIFEST, replacing
from hilbench.payloads import payload_files
from hilbench.virtual.qemu import initramfs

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
        files = {"bin/busybox": extract(busybox, "*/bin/busybox"), **_own_files()}
        (fresh / DISK / "initrd").write_bytes(initramfs.pack(_FOLDERS, files))
        for name, packages in kernels.items():
            (fresh / DISK / name).write_bytes(extract(packages, "./boot/vmlinuz-*"))
        (fresh / MANIFEST).write_text(manifest(sum(kernels.values(), firmware + busybox)))
        (fresh / _RECIPE).write_text(_recipe())


def _own_files() -> dict[str, bytes]:
    return payload_files("qemu")


def _recipe() -> str:
    return hashlib.sha256(repr((_FOLDERS, _own_files())).encode()).hexdigest()
