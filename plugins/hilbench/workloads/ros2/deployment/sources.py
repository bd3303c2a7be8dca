"""A package or workspace on the host: its files, its hash and its build order."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from xml.etree import ElementTree

from hilbench.errors import InputError

_NEVER = {".git", "__pycache__", ".pytest_cache"}


@dataclass(frozen=True)
class Manifest:
    name: str
    folder: str
    """Relative to the sources."""
    build_type: str
    depends: frozenset[str]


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


def build_order(root: Path, files: list[Path]) -> list[Manifest]:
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
    graph = {name: sorted(manifest.depends & manifests.keys()) for name, manifest in manifests.items()}
    try:
        return [manifests[name] for name in TopologicalSorter(graph).static_order()]
    except CycleError as error:
        raise InputError(f"packages in {root} depend on each other: {' -> '.join(error.args[1])}") from None


def _manifest(root: Path, folder: Path) -> Manifest:
    path = root / folder / "package.xml"
    try:
        package = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise InputError(f"{path} is not valid XML: {error}") from None
    tags = ("depend", "build_depend", "buildtool_depend", "build_export_depend")
    return Manifest(
        package.findtext("name", "").strip(),
        str(folder),
        package.findtext("export/build_type", "ament_cmake").strip(),
        frozenset((element.text or "").strip() for element in package if element.tag in tags),
    )
