"""Puts a package or workspace on a board, and builds it there at most once."""

import hashlib
import re
import shlex
import tarfile
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.payloads import payload
from hilbench.workloads.ros2.deployment import sources
from hilbench.workloads.ros2.deployment.build_cache import CachedBuild
from hilbench.workloads.ros2.deployment.installation import Installation, read_installation
from hilbench.workloads.site import Site

_INDEX = "share/ament_index/resource_index/packages"
_NO_COMPILER = re.compile(r"No CMAKE_\w+_COMPILER could be found|CMAKE_MAKE_PROGRAM is not set")
_BUILD_TIMEOUT = 3600
_MEMORY_PER_COMPILER = 2**30
_KEPT_ON_BOARD = 12
_FORGET_OLD_BUILDS = (
    f"cd .. && ls -t */whole | tail -n +{_KEPT_ON_BOARD + 1} |"
    ' while read -r old; do rm -f "$old" && rm -rf "${old%/whole}"; done;'
    ' for part in parts/*; do grep -qsx "${part#*/}" */parts || rm -rf "$part/whole" "$part"; done'
)
_LINK_PARTS = (
    'rm -rf "$1"; mkdir -p "$1/install"; cd "$1"; shift; printf "%s\\n" "$@" >parts;'
    ' for part; do cp -alf "../parts/$part/install/." install; done'
)


@dataclass(frozen=True)
class Package:
    """A package or workspace on the board, as `Ros.deploy` returns it."""

    name: str
    """The name of its folder."""
    prefix: str
    """Where it is installed on the board."""
    digest: str
    """The SHA-256 of its files on the host."""
    origin: Literal["built", "board", "cache", "prebuilt"]
    """Where the build came from. `board`: it was there already. `cache`: the host had an earlier build."""
    built: tuple[str, ...] = ()
    """The packages that had to be built this time."""
    cmake_arguments: tuple[str, ...] = ()
    """The CMake arguments that it was built with."""

    @property
    def identity(self) -> str:
        """For a record's notes."""
        built = f", and was built with {shlex.join(self.cmake_arguments)}" if self.cmake_arguments else ""
        return f"workspace {self.name} has the SHA-256 {self.digest}{built}"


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
    site: Site,
    installation: Installation,
    launcher: Callable[[Installation], str],
    root: Path,
    *,
    prebuilt: bool,
    selection: Sequence[str] = (),
    cmake_arguments: Sequence[str] = (),
) -> Package:
    if not root.is_dir():
        raise InputError(f"cannot deploy {root}: there is no such folder")
    for name, words in (("packages", selection), ("cmake_arguments", cmake_arguments)):
        if isinstance(words, str) or not all(isinstance(word, str) for word in words):
            raise InputError(f"{name} must be a list of texts, not {words!r}")
        if words and prebuilt:
            raise InputError(f"{root} is built already, so {name} would have no effect; leave that out")
    files = sources.files_in(root, prebuilt=prebuilt)
    if prebuilt:
        return _copy(site, root, files)
    parts = sources.build_order(root, files, selection)
    cmake_alone = all(part.manifest.build_type in ("ament_cmake", "cmake") for part in parts)
    tool = "cmake" if cmake_alone else "colcon"
    return _Builder(site, installation, launcher, root, tool, tuple(cmake_arguments)).deploy(parts)


def _key(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _is_whole(site: Site, folder: str) -> bool:
    return site.run(f"cd {shlex.quote(folder)} && [ -e whole ] && touch whole", check=False).status == 0


def _finish(site: Site, folder: str) -> None:
    site.run(f"cd {shlex.quote(folder)} && rm -f install.tar && : >whole && {_FORGET_OLD_BUILDS}")


def _copy(site: Site, root: Path, files: list[Path]) -> Package:
    if not any("ament_index" in file.parts for file in files):
        raise InputError(f"{root} is no install folder: it has no share/ament_index; leave out prebuilt=True")
    digest = sources.digest_of(root, files)
    folder = f"{site.workdir}/ros2/{_key(digest)}"
    if _is_whole(site, folder):
        return Package(root.name, f"{folder}/install", digest, "board")
    _send(site, root, files, folder, "install")
    _finish(site, folder)
    return Package(root.name, f"{folder}/install", digest, "prebuilt")


@dataclass(frozen=True)
class _Builder:
    """Each package of a workspace is built into a folder of its own, and those are then linked into one."""

    site: Site
    installation: Installation
    launcher: Callable[[Installation], str]
    root: Path
    tool: str
    cmake_arguments: tuple[str, ...]

    def deploy(self, parts: Sequence[sources.PackageSources]) -> Package:
        script, top = payload("ros2/board/build.sh").read_text(), f"{self.site.workdir}/ros2"
        # Builds hold absolute paths: their own, and the installation's.
        facts = (self.installation.identity, self.installation.setup, top, script, self.tool)
        keys: dict[str, str] = {}
        for part in parts:
            own = sources.digest_of(self.root, part.files)
            keys[part.manifest.name] = _key(own, facts, self.cmake_arguments, [keys[n] for n in part.needs])
        is_workspace = parts[0].manifest.folder != "."
        folder = f"{top}/{_key(keys)}"
        digest = sources.digest_of(self.root, sorted({file for part in parts for file in part.files}))
        package = Package(self.root.name, f"{folder}/install", digest, "board", (), self.cmake_arguments)
        if _is_whole(self.site, folder):
            return package
        folders = {name: f"{top}/parts/{key}" if is_workspace else folder for name, key in keys.items()}
        built = []
        for part in parts:
            name = part.manifest.name
            if is_workspace and _is_whole(self.site, folders[name]):
                continue
            cached = CachedBuild(keys[name], is_part=is_workspace)
            if self._provide(part, script, folders, cached):
                built.append(name)
            self.site.run(f"cd {shlex.quote(folders[name])} && rm -f install.tar && : >whole")
            package = replace(package, origin="built" if built else "cache", built=tuple(built))
        if is_workspace:
            self.site.run(["sh", "-ec", _LINK_PARTS, "link", folder, *keys.values()], timeout=600)
        _finish(self.site, folder)
        return package

    def _provide(
        self, part: sources.PackageSources, script: str, folders: dict[str, str], cached: CachedBuild
    ) -> bool:
        """Whether it had to be built."""
        folder = folders[part.manifest.name]
        with tempfile.TemporaryDirectory() as scratch, cached.turn():
            archive = Path(scratch, "install.tar")
            if cached.restore(archive):
                _unpack(self.site, archive, folder, "install")
                return False
            _send(self.site, self.root, part.files, folder, "src")
            self._build(part.manifest, script, folder, [f"{folders[name]}/install" for name in part.needs])
            self.site.get(f"{folder}/install.tar", archive)
            cached.store(archive)
            return True

    def _build(self, manifest: sources.Manifest, script: str, folder: str, below: Sequence[str]) -> None:
        site, base = self.site, self.installation
        launcher = self.launcher(read_installation(site, base.setup, below) if below else base)
        jobs = min(len(site.cpus), max(2, site.memory // _MEMORY_PER_COMPILER)) or 1
        words = [folder, str(jobs), self.tool, f"./{manifest.folder}", ":".join(below), *self.cmake_arguments]
        done = site.run(
            ["sh", launcher, "sh", "-c", script, "build", *words], timeout=_BUILD_TIMEOUT, check=False
        )
        if done.status == 127 or _NO_COMPILER.search(done.stderr):
            lacking = self.tool if done.status == 127 else "a compiler or make"
            remedy = (
                "name the install folder in the target's option 'ros_prebuilt'"
                if self.root.parent == payload("ros2").resolve()
                else "deploy the install folder with prebuilt=True"
            )
            raise InvalidMeasurement(
                f"{site.name} lacks {lacking}, which {self.root.name} needs; install it there, or build"
                f" elsewhere and {remedy}"
            )
        if done.status:
            log = "\n".join((done.stderr.strip() or done.stdout).splitlines()[-30:])
            subject = self.root.name if manifest.folder == "." else f"{manifest.name} of {self.root.name}"
            raise InvalidMeasurement(f"{subject} does not build on {site.name}:\n{log}")


def _send(site: Site, root: Path, files: Sequence[Path], folder: str, into: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        archive = Path(scratch, "sent.tar")
        with tarfile.open(archive, "w", dereference=True, format=tarfile.GNU_FORMAT) as packed:
            for file in files:
                packed.add(root / file, str(file))
        _unpack(site, archive, folder, into)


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
