"""Finds a program on a board or in its tool bundle, and reads its help and version."""

import os
import re
import shlex

from hilbench.board import bundle
from hilbench.board.shell import BoardShell
from hilbench.errors import InvalidMeasurement
from hilbench.workloads.site import Tool


def is_available(board: BoardShell, name: str) -> bool:
    return bool(_which(board, name)) or bundle.offers(board, name)


def locate(board: BoardShell, name: str) -> str:
    path = _which(board, name) or bundle.provide(board, name)
    if not path:
        raise InvalidMeasurement(
            f"{name} is missing: it was not found on the PATH of {board.name}; {bundle.remedy(board)}"
        )
    return path


def describe(board: BoardShell, path: str) -> Tool:
    reply = board.run(
        f'export LC_ALL=C; path={shlex.quote(path)}; usage=$("$path" --help 2>&1)\n'
        'case $usage in *--version*) version=$("$path" --version 2>&1 | sed -n 1p) ;; esac\n'
        'printf "%s\\n" "$version" "$usage"'
    )
    version, _, usage = reply.stdout.partition("\n")
    # rt-tests print theirs only at the top of their help.
    in_help = re.search(r"^\S+ V \d+\.\d+$", usage, re.MULTILINE)
    return Tool(path, usage, in_help[0] if in_help else version.strip())


def _which(board: BoardShell, name: str) -> str:
    return os.fsdecode(board.link.query(shlex.join(["command", "-v", name]), 60).stdout).strip()
