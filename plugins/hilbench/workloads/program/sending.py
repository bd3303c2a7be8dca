"""Sends a program or a folder to the board, unless the board has those very bytes already."""

import hashlib
import os
import re
import shlex
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from hilbench.errors import InputError
from hilbench.workloads.site import Site

_VERSIONS_KEPT = 3
"""Of one name, so that a base and a candidate can take turns. The work folder may well be in memory."""
_CHECK_SECONDS = 600


@dataclass(frozen=True)
class Sent:
    name: str
    folder: str
    """On the board."""
    entries: tuple[str, ...]
    """The names directly in it."""
    version: str
    """A digest of the content."""


def send(board: Site, source: Path) -> Sent:
    """A single file is made executable, as a CI artifact often loses that."""
    from hilbench.workloads.ros2.deployment.sources import files_in  # ROS 2 support is slow to import

    name = source.absolute().name
    try:
        if source.is_dir():
            root, files = source, files_in(source, prebuilt=True)
        else:
            root, files = source.parent, [Path(source.name)]
        listing = b"".join(sorted(_md5(root / file) + b"  ./" + os.fsencode(file) + b"\n" for file in files))
        programs = [file for file in files if root != source or (root / file).stat().st_mode & 0o100]
    except OSError as error:
        raise InputError(
            f"cannot send {Path(error.filename or source).absolute()}: {error.strerror}; build it first, and"
            " give its path from the folder in which pytest runs"
        ) from None
    if not files:
        raise InputError(f"cannot send {source}: the folder has no files; build them first")
    version = hashlib.sha256(listing + b"\0".join(map(os.fsencode, programs))).hexdigest()[:16]
    home = f"{board.workdir}/programs/{re.sub(r'[^A-Za-z0-9_-]', '_', name)}"
    folder = f"{home}/{version}"
    if not _is_there(board, home, version, listing):
        with tempfile.TemporaryDirectory() as staged:
            for file in files:
                (copy := Path(staged, file)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(root / file, copy)
                copy.chmod(0o755 if file in programs else 0o644)
            # A board without tar can still take a single file.
            board.put(staged if root == source else Path(staged, source.name), f"{folder}/")
    return Sent(name, folder, tuple(dict.fromkeys(file.parts[0] for file in files)), version)


def _is_there(board: Site, home: str, version: str, listing: bytes) -> bool:
    """Reads the copy back, as a run may have written into it. If it differs, makes room for a new one."""
    script = f"""
        mkdir -p {shlex.quote(home)} && cd {shlex.quote(home)} || exit
        case $(cd {version} && find . ! -type d -exec md5sum {{}} + | LC_ALL=C sort | md5sum) in
        {hashlib.md5(listing, usedforsecurity=False).hexdigest()}*) touch {version}; echo there ;;
        *) rm -rf {version} && rm -rf $(ls -t | sed '1,{_VERSIONS_KEPT - 1}d') ;;
        esac"""
    return board.run(script, timeout=_CHECK_SECONDS).stdout.strip() == "there"


def _md5(path: Path) -> bytes:
    digest = hashlib.md5(usedforsecurity=False)
    with path.open("rb") as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            digest.update(block)
    return digest.hexdigest().encode()
