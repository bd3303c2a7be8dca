"""Makes a bundle: programs in `bin/`, and their loader and libraries in `lib/`."""

import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hilbench.cache import cache_folder
from hilbench.debian.archive import Archive, PackageUnavailable, manifest, unpack
from hilbench.debian.cache import MANIFEST, replacing
from hilbench.debian.elf import closure, read_binary
from hilbench.errors import InputError

PACKAGES = ("rt-tests", "stress", "iperf3", "iputils-ping", "fio")
OPTIONAL_PACKAGES = ("rtla",)
"""Debian has them only for some releases and architectures."""


class Architecture(NamedTuple):
    uname: str
    """A pattern for what `uname -m` prints."""
    runs: tuple[str, ...]
    """The ELF machines that such a kernel may run."""


ARCHITECTURES = {
    "arm64": Architecture("aarch64|arm64", ("EM_AARCH64", "EM_ARM")),
    "armhf": Architecture("armv[78]l", ("EM_ARM", "EM_AARCH64")),
    "amd64": Architecture("x86_64", ("EM_X86_64", "EM_386")),
    "riscv64": Architecture("riscv64", ("EM_RISCV",)),
}


def architecture_of(machine: str) -> str | None:
    """Debian's name for what `uname -m` prints."""
    return next((name for name, each in ARCHITECTURES.items() if re.fullmatch(each.uname, machine)), None)


def default_bundle(architecture: str) -> Path:
    return cache_folder() / f"bundle-{architecture}"


def is_current(folder: Path) -> bool:
    """False for a missing bundle, and for one made before a tool was added."""
    listed = (folder / MANIFEST).read_text().split() if (folder / MANIFEST).is_file() else []
    return set(PACKAGES) <= {name.partition("_")[0] for name in listed}


def build_bundle(archive: Archive, folder: Path) -> None:
    with replacing(folder) as fresh, tempfile.TemporaryDirectory() as unpacked:
        root = Path(unpacked)
        downloads = [archive.download(package) for package in PACKAGES]
        for package in OPTIONAL_PACKAGES:
            with suppress(PackageUnavailable):
                downloads.append(archive.download(package))
        packages = list(dict.fromkeys(file for files in downloads for file in files))
        unpack([files[0] for files in downloads], root / "programs")
        unpack(packages, root / "all")
        libraries = {
            path.name: path
            for pattern in ("usr/lib/*-linux-*/*/*.so.*", "lib/*-linux-*/*", "usr/lib/*-linux-*/*")
            for path in (root / "all").glob(pattern)
            # An absolute link would lead to the host's own file.
            if path.is_file() and path.resolve().is_relative_to(root.resolve())
        }
        (fresh / "bin").mkdir()
        (fresh / "lib").mkdir()
        for program in (*(root / "programs").glob("usr/*bin/*"), *(root / "programs").glob("bin/*")):
            # The scripts among them need Python.
            if not program.is_symlink() and (binary := read_binary(program)):
                found, missing = closure(binary, libraries.get)
                if missing:
                    raise InputError(
                        f"no package brought {', '.join(missing)} for {program.name};"
                        " try --mirror with --suite bookworm"
                    )
                shutil.copy(program, fresh / "bin")
                for name, path in found.items():
                    shutil.copy(path, fresh / "lib" / name)
        (fresh / MANIFEST).write_text(manifest(packages))
