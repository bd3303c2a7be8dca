"""A package or workspace on the host: its files, its hash and its build order."""

import hashlib
import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from xml.etree import ElementTree

from hilbench.errors import InputError
from hilbench.measurement.spelling import suggest

_NEVER = {".git", "__pycache__", ".pytest_cache"}


@dataclass(frozen=True)
class Manifest:
    name: str
    folder: str
    """Relative to the sources."""
    build_type: str
    depends: frozenset[str]
    """What it needs to be built."""
    runs_with: frozenset[str]


@dataclass(frozen=True)
class PackageSources:
    """One package, as it is built."""

    manifest: Manifest
    files: list[Path]
    """Its own, and those that belong to no package: its build may read them."""
    needs: list[str]
    """The other packages of the workspace that its build sees."""


def files_in(root: Path, *, prebuilt: bool) -> list[Path]:
    """Relative paths, through links. colcon marks its own build, install and log folders to be ignored."""

    def walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        if folder.resolve() in above:
            raise InputError(f"{folder} links to a folder that holds it; remove the link")
        for path in sorted(folder.iterdir()):
            if path.is_file():
                yield path.relative_to(root)
            elif path.is_dir() and path.name not in _NEVER and (prebuilt or not _is_ignored(path)):
                yield from walk(path, (*above, folder.resolve()))

    return list(walk(root, ()))


def _is_ignored(folder: Path) -> bool:
    return any((folder / marker).exists() for marker in ("COLCON_IGNORE", "AMENT_IGNORE", "pyvenv.cfg"))


def digest_of(root: Path, files: list[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        mode = b"x" if (root / file).stat().st_mode & 0o100 else b"-"
        digest.update(os.fsencode(file) + b"\0" + mode + hashlib.sha256((root / file).read_bytes()).digest())
    return digest.hexdigest()


def build_order(root: Path, files: list[Path], selection: Collection[str] = ()) -> list[PackageSources]:
    """The selected packages with all that they depend on, or else all packages."""
    manifests = _manifests(root, files)
    if unknown := [name for name in selection if name not in manifests]:
        raise InputError(f"{root} has no package {unknown[0]!r}; {suggest(unknown[0], manifests)}")
    graph = {
        name: sorted(_with_dependencies(manifests[name].depends, manifests))
        for name in sorted(_with_dependencies(selection or manifests, manifests))
    }
    for name, needs in graph.items():
        if name in needs and name not in manifests[name].depends:  # a dependency runs with it
            needs.remove(name)
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        raise InputError(f"packages in {root} depend on each other: {' -> '.join(error.args[1])}") from None
    folders = {Path(manifest.folder): name for name, manifest in manifests.items()}
    owners = {file: next((folders[up] for up in file.parents if up in folders), None) for file in files}
    return [
        PackageSources(manifests[name], [file for file in files if owners[file] in (name, None)], graph[name])
        for name in order
    ]


def _with_dependencies(names: Collection[str], manifests: Mapping[str, Manifest]) -> set[str]:
    found: set[str] = set()
    more = set(names) & manifests.keys()
    while more:
        found |= more
        more = {other for name in more for other in manifests[name].depends | manifests[name].runs_with}
        more = (more & manifests.keys()) - found
    return found


def _manifests(root: Path, files: list[Path]) -> dict[str, Manifest]:
    folders = [file.parent for file in files if file.name == "package.xml"]
    outermost = [folder for folder in folders if not any(other in folder.parents for other in folders)]
    manifests = {manifest.name: manifest for manifest in (_manifest(root, folder) for folder in outermost)}
    if not manifests:
        raise InputError(
            f"{root} holds no package.xml; name a package or a workspace, or pass prebuilt=True for an"
            " install folder"
        )
    if len(manifests) < len(outermost):
        raise InputError(f"two packages in {root} share a name; put a COLCON_IGNORE file in one")
    return manifests


def _manifest(root: Path, folder: Path) -> Manifest:
    path = root / folder / "package.xml"
    try:
        package = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise InputError(f"{path} is not valid XML: {error}") from None

    def named(*tags: str) -> frozenset[str]:
        return frozenset((element.text or "").strip() for element in package if element.tag in tags)

    return Manifest(
        package.findtext("name", "").strip(),
        str(folder),
        package.findtext("export/build_type", "ament_cmake").strip(),
        named("depend", "build_depend", "buildtool_depend", "build_export_depend"),
        named("exec_depend", "run_depend", "buildtool_export_depend"),
    )
