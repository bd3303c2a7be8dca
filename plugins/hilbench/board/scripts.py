"""The board-side scripts, and shell text that writes files."""

import shlex
from collections.abc import Mapping
from functools import cache

from hilbench.link.text_blocks import checksum
from hilbench.payloads import payload


@cache
def sources() -> dict[str, str]:
    return {path.name: path.read_text(encoding="utf-8") for path in sorted(payload("board").glob("*.sh"))}


@cache
def digest() -> str:
    return checksum("".join(sources().values()).encode())


def folder_name() -> str:
    """Named by content, so that two versions of hilbench can share a board."""
    return "scripts-" + digest()[:12]


def writing(files: Mapping[str, str]) -> str:
    """Shell text that writes the files, and exits if it cannot. It starts no process in most shells."""
    return "".join(
        f"printf %s {shlex.quote(text)} >{shlex.quote(path)} || exit\n" for path, text in files.items()
    )
