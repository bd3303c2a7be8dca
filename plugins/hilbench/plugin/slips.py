"""Slips that may have weakened a run. They cross xdist on reports, and no warnings filter hides them."""

import os
import re
from pathlib import Path

import pytest

_PENDING = pytest.StashKey[list[str]]()


def warn(config: pytest.Config, text: str) -> None:
    """For the end of the run. A slip in one test belongs in its tracker instead."""
    config.stash.setdefault(_PENDING, []).append(text)


def take(config: pytest.Config) -> list[str]:
    pending = config.stash.get(_PENDING, [])
    config.stash[_PENDING] = []
    return pending


def origin_of(item: pytest.Item) -> str:
    path, line, _ = item.reportinfo()
    return f"{os.path.relpath(path)}:{(line or 0) + 1}"


def mention(path: Path, pattern: str) -> str | None:
    """The file and first line that has the pattern outside a comment."""
    lines = path.read_text(encoding="utf-8", errors="replace").split("\n") if path.is_file() else []
    found = (number for number, line in enumerate(lines, 1) if re.search(pattern, line.partition("#")[0]))
    return next((f"{os.path.relpath(path)}:{number}" for number in found), None)


def quoted(word: str) -> str:
    """The pattern for a word in Python source."""
    return f"[\"']{re.escape(word)}[\"']"
