"""Builds the Debian machine's disk. Its packages are only unpacked, which needs no root and no arm64 host.

`fixtures/debian/root` and the tables here stand in for the packages' install scripts.
"""

import hashlib
import lzma
import os
import re
import secrets
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Sequence
from graphlib import TopologicalSorter
from pathlib import Path

from hilbench.cache import cache_folder
from hilbench.debian.archive import Archive, extract, manifest, matching_files
from hilbench.debian.cache import MANIFEST, replacing
from hilbench.errors import InputError
from hilbench.payloads import payload_files
from hilbench.virtual.qemu import initramfs
from hilbench.virtual.qemu.busybox_image import FIRMWARE, KERNELS

DISK = "disk.img"

_RECIPE = "recipe"
_SECTOR, _PARTITION_START, _PARTITION_SIZE = 512, 1 << 20, 1 << 30
_HOST_TOOLS = {"fakeroot": "fakeroot", "mke2fs": "e2fsprogs", "ssh-keygen": "openssh-client"}
_PACKAGES = (
    *("base-files", "bash", "coreutils", "dash", "diffutils", "findutils", "grep", "gzip", "hostname"),
    *("libc-bin", "login", "mawk", "ncurses-base", "procps", "sed", "tar", "util-linux"),
    *("dbus", "libpam-systemd", "openssh-server", "sudo", "systemd-sysv"),
)
_MODULES = (
    *("virtio", "virtio_ring", "virtio_mmio", "virtio_blk", "virtio_net", "net_failover", "failover"),
    *("ext4", "jbd2", "mbcache", "crc16", "crc32c_generic"),
)
_UNITS = "/lib/systemd/system"
# Each unit that starts costs about a second of emulation.
_MASKED = (
    *("dev-hugepages.mount", "proc-sys-fs-binfmt_misc.automount", "getty-static.service", "getty@.service"),
    *("ldconfig.service", "modprobe@.service", "user@.service"),
    *(
        f"systemd-{name}.service"
        for name in (
            *("journal-catalog-update", "journal-flush", "modules-load", "random-seed", "remount-fs"),
            *("sysusers", "tmpfiles-setup-dev", "update-done", "update-utmp", "update-utmp-runlevel"),
        )
    ),
)
_LINKS = {
    "usr/bin/awk": "mawk",
    "etc/profile": "/usr/share/base-files/profile",
    "etc/ssh/sshd_config": "/usr/share/openssh/sshd_config",
    "etc/systemd/system/multi-user.target.wants/ssh.service": f"{_UNITS}/ssh.service",
    # There is no udev, so the usual getty would wait for its device.
    "etc/systemd/system/getty.target.wants/console-getty.service": f"{_UNITS}/console-getty.service",
    **{f"etc/systemd/system/{unit}": "/dev/null" for unit in _MASKED},
}
_LEFT_OUT = (
    *(f"./usr/share/{name}" for name in ("doc", "info", "locale", "man", "perl")),
    *("*/systemd/system-generators/*", "*/tmpfiles.d/systemd-network.conf", "./etc/update-motd.d/*"),
)


def image_folder() -> Path:
    return cache_folder() / "qemu-debian"


def is_built(folder: Path) -> bool:
    """Whether the image is whole, and made from this version's files."""
    is_whole = all((folder / part).is_file() for part in (FIRMWARE, DISK, _RECIPE))
    return is_whole and (folder / _RECIPE).read_text() == _recipe()


def build_image(archive: Archive, folder: Path) -> None:
    if missing := [package for tool, package in _HOST_TOOLS.items() if not shutil.which(tool, path=_path())]:
        raise InputError(f"the image needs more tools: run `sudo apt-get install {' '.join(missing)}`")
    with replacing(folder) as fresh, tempfile.TemporaryDirectory(dir=fresh.parent) as work:
        kernels = {name: archive.download(package, "linux-image-") for name, package in KERNELS.items()}
        firmware, busybox = archive.download("u-boot-qemu"), archive.download("busybox-static")
        system, root = archive.download_system(_PACKAGES), Path(work, "root")
        _unpack_system(system, root)
        _configure(root)
        early = {"bin/busybox": extract(busybox, "*/bin/busybox"), "init": payload_files("debian")["init"]}
        for name, packages in kernels.items():
            _install_kernel(packages, early, root / "boot" / name)
        _write_disk(root, fresh / DISK)
        (fresh / FIRMWARE).write_bytes(extract(firmware, "*/qemu_arm64/u-boot.bin"))
        (fresh / MANIFEST).write_text(manifest(sum(kernels.values(), firmware + busybox + system)))
        (fresh / _RECIPE).write_text(_recipe())


def _recipe() -> str:
    return hashlib.sha256(
        repr((_PACKAGES, _MODULES, _LINKS, _LEFT_OUT, payload_files("debian"))).encode()
    ).hexdigest()


def _unpack_system(packages: Sequence[Path], root: Path) -> None:
    for name in ("bin", "lib", "sbin"):
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")
    unused = [f"--exclude={pattern}" for pattern in _LEFT_OUT]
    tar = ["tar", "-xp", "--no-same-owner", "--keep-directory-symlink", *unused, "-C", str(root)]
    for package in packages:
        _run(tar, _run(["dpkg-deb", "--fsys-tarfile", str(package)]))


def _configure(root: Path) -> None:
    files = {**payload_files("debian/root"), "etc/machine-id": f"{secrets.token_hex(16)}\n".encode()}
    for name in (*files, *_LINKS):
        for folder in reversed(Path(name).parents):
            (root / folder).mkdir(exist_ok=True)
            (root / folder).chmod(0o755)  # whatever the host's umask
        # A package's link may lead to a file of the host's.
        (root / name).unlink(missing_ok=True)
    for name, content in files.items():
        (root / name).write_bytes(content)
        (root / name).chmod(0o600 if name == "etc/shadow" else 0o644)
    for name, destination in _LINKS.items():
        (root / name).symlink_to(destination)
    _run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", str(root / "etc/ssh/host_key")])


def _install_kernel(packages: Sequence[Path], early: dict[str, bytes], path: Path) -> None:
    """With an initramfs that holds the modules for the disk and the network. Others are left out."""
    modules: dict[str, bytes] = {}
    patterns = ["./boot/vmlinuz-*", *(f"*/{name}.ko*" for name in _MODULES)]
    for name, content in matching_files(packages, patterns):
        if name.startswith("./boot/"):
            path.write_bytes(content)
        else:
            module = Path(name).name.partition(".")[0]
            modules[module] = lzma.decompress(content) if name.endswith(".xz") else content
    needs = {
        name: b",".join(re.findall(rb"\0depends=([\w,-]+)", content)).decode().split(",")
        for name, content in modules.items()
    }
    order = [name for name in TopologicalSorter(needs).static_order() if name in modules]
    files = {f"modules/{number:02d}-{name}.ko": modules[name] for number, name in enumerate(order)}
    path.with_suffix(".initrd").write_bytes(initramfs.pack(("bin", "dev", "modules", "root"), early | files))


def _write_disk(root: Path, disk: Path) -> None:
    """One bootable Linux partition, in which U-Boot finds extlinux.conf."""
    partition = struct.pack("<B3xB3xII", 0x80, 0x83, _PARTITION_START // _SECTOR, _PARTITION_SIZE // _SECTOR)
    disk.write_bytes(bytes(446) + partition.ljust(64, b"\0") + b"\x55\xaa")
    os.truncate(disk, _PARTITION_START + _PARTITION_SIZE)
    # Under fakeroot, every file belongs to root.
    options = ["-q", "-F", "-t", "ext4", "-E", f"offset={_PARTITION_START}", "-d", str(root)]
    _run(["fakeroot", "mke2fs", *options, str(disk), f"{_PARTITION_SIZE >> 10}k"])


def _path() -> str:
    return f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"


def _run(command: Sequence[str], source: bytes = b"") -> bytes:
    environment = {**os.environ, "PATH": _path()}
    done = subprocess.run(command, input=source, env=environment, capture_output=True, check=False)
    if done.returncode != 0:
        said = done.stderr.decode(errors="replace").strip()[-500:]
        raise InputError(f"cannot build the image: {command[0]} said: {said}; is the disk full?")
    return done.stdout
