"""Puts a package or workspace on a board, and builds it there at most once."""

import hashlib
import re
import shlex
import tarfile
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.payloads import payload
from hilbench.workloads.ros2.deployment import sources
from hilbench.workloads.ros2.deployment.build_cache import CachedBuild
from hilbench.workloads.ros2.deployment.installation import Installation
from hilbench.workloads.site import Site

_INDEX = "share/ament_index/resource_index/packages"
_NO_COMPILER = re.compile(r"No CMAKE_\w+_COMPILER could be found|CMAKE_MAKE_PROGRAM is not set")
_BUILD_TIMEOUT = 3600
_MEMORY_PER_COMPILER = 2**30
_KEPT_ON_BOARD = 12
_FORGET_OLD_BUILDS = (
    f"cd .. && ls -t */whole | tail -n +{_KEPT_ON_BOARD + 1} |"
    ' while read -r old; do rm -f "$old" && rm -rf "${old%/whole}"; done'
)


@dataclass(frozen=True)
class Package:
    """A deployed package or workspace."""

    name: str
    """Its folder's."""
    prefix: str
    """Where it is installed on the board."""
    digest: str
    """The SHA-256 of its files on the host."""
    origin: Literal["built", "board", "cache", "prebuilt"]
    """`board`: it was there already. `cache`: the host had an earlier build."""


def prebuilt_for(site: Site, name: str) -> Path | None:
    """The install folder in the target's option `ros_prebuilt` that holds this package of hilbench's."""
    named = site.options.get("ros_prebuilt")
    if named is None:
        return None
    ours = [manifest.parent.name for manifest in payload("ros2").glob("*/package.xml")]
    top = Path(str(named))
    # Unless it merges them, colcon gives each package a folder of its own.
    held = {
        package: folder
        for package in ours
        for folder in (top / package, top)
        if (folder / _INDEX / package).is_file()
    }
    if not held:
        raise InputError(
            f"the option 'ros_prebuilt' of {site.name} must name an install folder on the"
            f" host that holds {' or '.join(sorted(ours))}, not {str(named)!r}"
        )
    return held.get(name)


def deploy(
    site: Site, installation: Installation, launcher: Callable[[], str], root: Path, *, prebuilt: bool
) -> Package:
    if not root.is_dir():
        raise InputError(f"cannot deploy {root}: there is no such folder")
    files = sources.files_in(root, prebuilt=prebuilt)
    if prebuilt and not any("ament_index" in file.parts for file in files):
        raise InputError(f"{root} is no install folder: it has no share/ament_index; leave out prebuilt=True")
    order = [] if prebuilt else sources.build_order(root, files)
    digest = sources.digest_of(root, files)
    script = payload("ros2/board/build.sh").read_text()
    # Builds hold absolute paths: their own, and the installation's.
    facts = [digest, prebuilt, installation.identity, installation.setup, site.workdir, script]
    key = hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
    folder = f"{site.workdir}/ros2/{key}"

    def package(origin: Literal["built", "board", "cache", "prebuilt"]) -> Package:
        if origin != "board":
            site.run(f"cd {shlex.quote(folder)} && rm -f install.tar && : >whole && {_FORGET_OLD_BUILDS}")
        return Package(root.name, f"{folder}/install", digest, origin)

    if site.run(f"cd {shlex.quote(folder)} && [ -e whole ] && touch whole", check=False).status == 0:
        return package("board")
    cached = CachedBuild(key)
    with tempfile.TemporaryDirectory() as scratch, cached.turn():
        archive = Path(scratch, "install.tar")
        if not prebuilt and cached.restore(archive):
            _unpack(site, archive, folder, "install")
            return package("cache")
        with tarfile.open(archive, "w", dereference=True, format=tarfile.GNU_FORMAT) as packed:
            for file in files:
                packed.add(root / file, str(file))
        _unpack(site, archive, folder, "install" if prebuilt else "src")
        if prebuilt:
            return package("prebuilt")
        _build(site, ["sh", launcher(), "sh", "-c", script, "build", folder], root, order)
        site.get(f"{folder}/install.tar", archive)
        cached.store(archive)
        return package("built")


def _unpack(site: Site, archive: Path, folder: str, into: str) -> None:
    site.run(["rm", "-rf", folder])
    site.put(archive, f"{folder}/sent.tar")
    done = site.run(
        f"cd {shlex.quote(folder)} && mkdir {into} && tar -xomf sent.tar -C {into} && rm sent.tar",
        timeout=600,
        check=False,
    )
    if done.status:
        raise InvalidMeasurement(
            f"cannot unpack in {folder} on {site.name} ({done.stderr.strip()}); is it full?"
        )


def _build(site: Site, command: list[str], root: Path, order: Sequence[sources.Manifest]) -> None:
    cmake_alone = all(manifest.build_type in ("ament_cmake", "cmake") for manifest in order)
    steps = [f"./{manifest.folder}" for manifest in order] if cmake_alone else ["colcon"]
    jobs = min(len(site.cpus), max(2, site.memory // _MEMORY_PER_COMPILER)) or 1
    done = site.run([*command, str(jobs), *steps], timeout=_BUILD_TIMEOUT, check=False)
    log = "\n".join((done.stderr.strip() or done.stdout).splitlines()[-30:])
    if done.status == 127 or _NO_COMPILER.search(done.stderr):
        lacking = "a compiler or make" if done.status != 127 else "cmake" if cmake_alone else "colcon"
        remedy = (
            "name the install folder in the target's option 'ros_prebuilt'"
            if root.parent == payload("ros2").resolve()
            else "deploy the install folder with prebuilt=True"
        )
        raise InvalidMeasurement(
            f"{site.name} lacks {lacking}, which {root.name} needs; install it there, or build elsewhere and"
            f" {remedy}"
        )
    if done.status:
        raise InvalidMeasurement(f"{root.name} does not build on {site.name}:\n{log}")
