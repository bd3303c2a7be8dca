"""The QEMU machines, for the folders of tests that boot them."""

import platform
import shutil
import subprocess
import sys

import pytest

from support.project import CHECKOUT


@pytest.fixture(scope="session")
def qemu_place():
    """places/qemu.yaml, with its image built."""
    build_image()
    return CHECKOUT / "places" / "qemu.yaml"


@pytest.fixture(scope="session")
def debian_place():
    build_image("--debian")
    return CHECKOUT / "places" / "debian.yaml"


def build_image(*options):
    """Only a host that has no way to Debian's kernels skips."""
    command = [sys.executable, "-m", "hilbench.cli", "qemu", "build", *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    is_debian = platform.freedesktop_os_release()["ID"] == "debian"
    if not is_debian and ("--mirror URL" in done.stderr or not shutil.which("apt-get")):
        pytest.skip("the QEMU image needs apt and Debian's packages: name a Debian mirror in HILBENCH_MIRROR")
    assert done.returncode == 0, done.stderr
