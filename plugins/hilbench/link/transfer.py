"""Files to and from a board, always with a checksum."""

import hashlib
import secrets
import shlex
import shutil
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from hilbench.errors import BoardFault, InputError
from hilbench.link.output_limit import oversized_files
from hilbench.link.protocol import Link, LinkLost
from hilbench.link.text_blocks import checksum

_TIMEOUT = 600
_NO_FOLDER = 3  # as in collect.sh
_PIECE = 4 * 2**20


class FolderGone(BoardFault):
    """The folder to fetch from does not exist."""


def fetch(
    link: Link,
    scripts: str,
    folder: str,
    names: Sequence[str],
    *,
    timeout: float = _TIMEOUT,
    most: int | None = None,
) -> dict[str, bytes]:
    """Those of the named files that exist in the folder. Beyond `most` bytes, raises TooMuchOutput."""
    command = shlex.join(["sh", f"{scripts}/collect.sh", folder, *names])
    reply = link.query(f"most_output={most or ''} {command}", timeout)
    if reply.status != 0:
        kind = FolderGone if reply.status == _NO_FOLDER else BoardFault
        raise kind(f"cannot read from {folder}: {reply.stderr.decode(errors='replace').strip()}")
    return unpack(reply.stdout)


def unpack(output: bytes) -> dict[str, bytes]:
    """What collect.sh printed."""
    head = output[: output.find(b"\n\n")] if b"\n\n" in output else output
    lines = head.decode(errors="surrogateescape").splitlines()
    if lines[0] == "over":
        sizes = (line.split(maxsplit=1) for line in lines[1:-1] or lines[1:])  # without the total
        raise oversized_files({name: int(size) for size, name in sizes})
    count = int(lines[0])
    files, offset = {}, len(head) + 2
    for digest_line, size_line in zip(lines[1 : 1 + count], lines[1 + count :], strict=False):
        digest, name = digest_line[:32], digest_line[34:]
        size = int(size_line.split()[0])
        files[name], offset = output[offset : offset + size], offset + size
        if checksum(files[name]) != digest:
            raise LinkLost(f"{name} changed or was damaged while it was being copied")
    return files


def download(link: Link, remote: str, local: Path) -> None:
    """A large file comes in pieces, so that its size does not matter to the host's memory."""

    def read(command: str) -> bytes:
        reply = link.query(command, _TIMEOUT)
        if reply.status != 0:
            raise BoardFault(f"cannot read {remote}: {reply.stderr.decode(errors='replace').strip()}")
        return reply.stdout

    path = shlex.quote(remote)
    # The kernel's files are small, and dd would take only the first page of one.
    if_small = f"{{ [ $size -gt {_PIECE} ] || cat <{path}; }}"
    first = read(f"size=$(wc -c <{path}) && echo $size && md5sum <{path} && {if_small}")
    size, expected, data = first.split(b"\n", 2)
    digest = hashlib.md5(data, usedforsecurity=False)
    with tempfile.TemporaryFile() as copy:
        copy.write(data)
        while int(size) > max(_PIECE, copy.tell()):
            data = read(f"dd bs={_PIECE} skip={copy.tell() // _PIECE} count=1 <{path}")
            digest.update(data)
            copy.write(data)
            if len(data) < _PIECE:
                break
        if digest.hexdigest().encode() != expected[:32]:
            raise BoardFault(
                f"{remote} changed while it was being copied; stop what writes it, or copy a copy"
            )
        copy.seek(0)
        with (local / PurePosixPath(remote).name if local.is_dir() else local).open("wb") as file:
            shutil.copyfileobj(copy, file)


def upload(link: Link, local: Path, remote: str) -> None:
    """A file lands at `remote`, or inside it if that is a folder. A folder's contents land in `remote`."""
    target = shlex.quote(remote)
    if local.is_dir():
        with tempfile.TemporaryFile() as packed:
            with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as archive:
                for child in sorted(local.iterdir()):
                    archive.add(child, child.name, filter=_anonymous)
            _send(link, packed, remote, f'mkdir -p -- {target} && tar -xmf "$part" -C {target}')
    elif local.is_file():
        if link.query(f"[ -d {target} ]", 60).status == 0 or remote.endswith("/"):
            remote = str(PurePosixPath(remote, local.name))
        mode = local.stat().st_mode & 0o777
        with local.open("rb") as source:
            _send(link, source, remote, f'chmod {mode:o} "$part" && mv -f -- "$part" {shlex.quote(remote)}')
    else:
        raise InputError(f"cannot copy {local} to the board: there is no such file or folder")


def _send(link: Link, source: BinaryIO, remote: str, install: str) -> None:
    """Goes through a temporary file, so that a failed copy leaves the old one whole."""
    source.seek(0)
    digest = hashlib.md5(usedforsecurity=False)
    for block in iter(lambda: source.read(1 << 20), b""):
        digest.update(block)
    source.seek(0)
    folder = PurePosixPath(remote).parent
    part = f"{folder}/.hilbench-{secrets.token_hex(4)}"
    reply = link.query(f"mkdir -p -- {shlex.quote(str(folder))} && : >{shlex.quote(part)}", 60)
    if reply.status == 0:
        try:
            link.write(source, part)
        except BoardFault:
            link.query(f"rm -f -- {shlex.quote(part)}", 10)
            raise
        reply = link.query(
            f"part={shlex.quote(part)}; trap 'rm -f -- \"$part\"' EXIT\n"
            f'case $(md5sum <"$part") in {digest.hexdigest()}*) {install} ;;\n'
            '*) echo "the copy is damaged; is the disk full?" >&2; exit 1 ;; esac',
            _TIMEOUT,
        )
    if reply.status != 0:
        raise BoardFault(f"cannot write {remote}: {reply.complaint}")


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member
