"""Holds what a board runs against what a system's description expects."""

import hashlib
import re
import shlex
import struct
import tempfile
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from hilbench.board.shell import BoardShell
from hilbench.errors import InputError
from hilbench.link import transfer
from hilbench.target.systems import Expectation

_ALGORITHMS = {32: "md5", 64: "sha256"}
_BUILD_ID_NOTE = re.compile(rb"\x04\0\0\0(.{4})\x03\0\0\0GNU\0", re.DOTALL)


def differences(board: BoardShell, expect: Expectation, base: Path | None) -> Iterator[str]:
    """Without `base`, the folder of the place file, only what costs no command is compared."""
    seen = board.fingerprint
    release = seen.kernel.split()[1]
    if expect.realtime not in (None, seen.realtime):
        yield f"its kernel is {'' if seen.realtime else 'not '}PREEMPT_RT ({seen.kernel})"
    if expect.jailhouse != bool(seen.jailhouse):
        yield f"Jailhouse is {'' if seen.jailhouse else 'not '}enabled"
    if expect.release is not None and not fnmatchcase(release, expect.release):
        yield f"its kernel's release is {release}, not {expect.release}"
    if expect.command_line is not None and f" {expect.command_line} " not in f" {seen.command_line} ":
        yield f"its kernel's command line lacks {expect.command_line}"
    if base is None:
        return
    if expect.build_id is not None and (found := _build_id(board)) != expect.build_id.lower():
        yield f"its kernel's build id is {found or 'unknown'}, not {expect.build_id}"
    for path, wanted in expect.files.items():
        digest = _wanted_digest(wanted, base)
        if (found := _digest(board, path, _ALGORITHMS[len(digest)])) != digest:
            yield f"its {path} has the hash {found}, not {digest}" if found else f"it has no {path}"


def _build_id(board: BoardShell) -> str:
    notes = board.link.run("cat /sys/kernel/notes", 30).stdout
    match = _BUILD_ID_NOTE.search(notes)
    return notes[match.end() :][: struct.unpack("<I", match[1])[0]].hex() if match else ""


def _wanted_digest(wanted: str, base: Path) -> str:
    if re.fullmatch("[0-9a-fA-F]+", wanted) and len(wanted) in _ALGORITHMS:
        return wanted.lower()
    try:
        return hashlib.md5((base / wanted).read_bytes(), usedforsecurity=False).hexdigest()
    except OSError as error:
        raise InputError(f"{wanted!r} is no MD5 or SHA-256, and no file on the host: {error}") from None


def _digest(board: BoardShell, path: str, algorithm: str) -> str:
    quoted = shlex.quote(path)
    reply = board.link.run(f"[ -f {quoted} ] || exit 1; {algorithm}sum <{quoted}", 600)
    if reply.status == 127:  # openEuler's BusyBox has no sha256sum
        return _digest_on_host(board, path, algorithm)
    return reply.stdout.decode().partition(" ")[0]


def _digest_on_host(board: BoardShell, path: str, algorithm: str) -> str:
    """The file is copied, since an image may be larger than the limit on a command's output."""
    digest = hashlib.new(algorithm)
    with tempfile.NamedTemporaryFile() as copy:
        transfer.download(board.link, path, Path(copy.name))
        while piece := copy.read(2**20):
            digest.update(piece)
    return digest.hexdigest()
