"""Cross-compiles kernel modules with clang, for the very kernels of the QEMU image."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from hilbench.cache import cache_folder
from hilbench.debian.archive import DEBIAN_KEYRING, Mirror, open_archive, unpack
from hilbench.debian.cache import MANIFEST, cache_lock, replacing
from hilbench.virtual.qemu.busybox_image import ARCHITECTURE, image_folder

# The host's nm reads any ELF file, which spares the llvm package.
TOOLS = ["LLVM=1", "CC=clang", "NM=nm"]
# Debian configured these kernels for GCC, and these two settings bring flags that clang rejects.
FOR_CLANG = ["CONFIG_CC_IS_GCC=", "CONFIG_INIT_STACK_ALL_ZERO="]
# Debug information would only lengthen the upload.
FLAGS = ["KCFLAGS=-g0 -Werror -Wno-unknown-warning-option", "CONFIG_DEBUG_INFO_BTF_MODULES="]


def image_releases():
    """`uname -r` by system."""
    releases = re.findall(r"^linux-image-(\d[^_]*)_", (image_folder() / MANIFEST).read_text(), re.MULTILINE)
    return {"rt" if "-rt-" in release else "standard": release for release in releases}


def fetch_headers(releases, folder=None):
    """The folder that holds `linux-headers-RELEASE` for each. They are downloaded once."""
    folder = folder or cache_folder() / "qemu-headers"
    with cache_lock():
        if not all((folder / f"usr/src/linux-headers-{release}").is_dir() for release in releases):
            with replacing(folder) as fresh:
                _download(releases, fresh)
                (fresh / MANIFEST).write_text("".join(f"linux-headers-{each}\n" for each in releases))
    return folder / "usr/src"


def _download(releases, folder):
    mirror = None
    if url := os.environ.get("HILBENCH_MIRROR"):
        keyring = Path(os.environ.get("HILBENCH_KEYRING", DEBIAN_KEYRING))
        mirror = Mirror(url, os.environ.get("HILBENCH_SUITE", "bookworm"), keyring)
    with open_archive(ARCHITECTURE, mirror, print) as archive:
        for release in releases:
            unpack(archive.download(f"linux-headers-{release}", "linux-headers-"), folder)
    # Kbuild's own programs run on this host.
    scripts = folder / f"usr/src/linux-headers-{releases[0]}/scripts"
    tools = re.search(r"linux-kbuild-[^/]+", str(scripts.readlink()))[0]
    host = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    with open_archive(host, mirror, print) as archive:
        unpack(archive.download(tools, "linux-kbuild-"), folder)


def build_module(source, headers, folder):
    """Warnings are errors."""
    shutil.copytree(source, folder)
    # Debian's Makefile is one line, which includes the real one from where apt would have put it.
    common = re.search(r"linux-headers-[^/]+", (headers / "Makefile").read_text())[0]
    command = ["make", "-C", headers, "-f", headers.parent / common / "Makefile", f"M={folder}", "ARCH=arm64"]
    done = subprocess.run([*command, *TOOLS, *FOR_CLANG, *FLAGS], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    (module,) = folder.glob("*.ko")
    return module
