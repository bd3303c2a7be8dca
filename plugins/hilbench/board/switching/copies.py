"""The files that a system's `commands` copy, as far as the commands' text tells."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_PLAIN_PATH = re.compile(r"/[^$`*?\[{~\n]*")
_KEEPS_THE_OLD_FILE = re.compile(r"-[a-zA-Z]*[nb][a-zA-Z]*|--no-clobber|--backup.*")


@dataclass(frozen=True)
class Copy:
    source: str
    destination: str
    overwrites: bool = True
    replaces_a_link: bool = False
    """Where the destination is a symbolic link, `cp` writes through it instead."""


def leading_copies(commands: Sequence[str] | None) -> list[Copy]:
    """Up to the first command of another kind, which may make, mount or save any file."""
    copies = []
    for words in (words for command in commands or () for words in _simple_commands(command)):
        if words != ["sync"]:
            if (copy := _copy(words)) is None:
                break
            copies.append(copy)
    return copies


def sources(copies: Sequence[Copy]) -> list[str]:
    """Those that must exist beforehand."""
    made: set[str] = set()
    needed = []
    for copy in copies:
        if not any(copy.source == path or copy.source.startswith(f"{path.rstrip('/')}/") for path in made):
            needed.append(copy.source)
        made.add(copy.destination)
    return needed


def _simple_commands(command: str) -> Iterator[list[str]]:
    for line in filter(str.strip, command.splitlines()):
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words: list[str] = []
        try:
            tokens = list(lexer)
        except ValueError:
            tokens = [line]
        for token in [*tokens, ";"]:
            if token not in (";", "&&"):
                words.append(token)
            elif words:
                yield words[1:] if words[0] == "sudo" else words
                words = []


def _copy(words: list[str]) -> Copy | None:
    match words:
        case ["cat", source, ">", destination]:
            copy = Copy(source, destination)
        case ["dd", *settings] if all("=" in each for each in settings):
            named = dict(each.split("=", 1) for each in settings)
            copy = Copy(named.get("if", ""), named.get("of", ""))
        case ["cp" | "mv" | "ln" | "install" as program, *options, source, destination] if all(
            re.fullmatch(r"-[^t]*|--[a-su-z].*|\d+", each) for each in options
        ):
            keeps = program != "ln" and any(map(_KEEPS_THE_OLD_FILE.fullmatch, options))
            if program == "ln" and not source.startswith("/"):
                source = f"{destination.rpartition('/')[0]}/{source}"
            copy = Copy(source, destination, overwrites=not keeps, replaces_a_link=program != "cp")
        case _:
            return None
    return copy if _PLAIN_PATH.fullmatch(copy.source) and _PLAIN_PATH.fullmatch(copy.destination) else None
