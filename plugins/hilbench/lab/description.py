"""All that a new board model is written from, as one text that a user can send."""

import platform
import re
from collections.abc import Iterable, Iterator
from importlib.metadata import version

from hilbench.board.board import Board
from hilbench.errors import HilbenchError
from hilbench.link.terminal import LINE_START
from hilbench.payloads import payload
from hilbench.target.passwords import MASK, mask

# The rest of a driver's settings may hold addresses, commands and passwords.
_TELLING_SETTINGS = (
    "speed",
    "txdelay",
    "txchunk",
    "prompt",
    "login_prompt",
    "console_ready",
    "autoboot",
    "interrupt",
)
# The board's own secrets, as on its kernel's command line, are in no place file.
_SECRET = re.compile(
    r"""(?i)((?:pass(?:word|wd|phrase)?|pwd?|secret|token|psk|key)=)(?:"[^"\n]*"|'[^'\n]*'|\S+)"""
)


def describe(board: Board, findings: Iterable[str]) -> str:
    """It also serves a board that could not be reached, whose console may show why."""
    sections = {
        "host": f"hilbench {version('pytest-hilbench')}, labgrid {version('labgrid')}, {platform.platform()}",
        "findings": "\n".join(findings),
        "drivers": _or_why_not(_drivers(board)),
        # After the login come only our own encoded commands, in which no password could be masked.
        "console": board.connection.console_text().partition(LINE_START)[0] or "nothing was heard",
    }
    text = "".join(f"## {title}\n{body}\n\n" for title, body in sections.items())
    text += _or_why_not(_from_the_board(board))
    return _SECRET.sub(rf"\1{MASK}", mask(f"# {board.name}\n\n{text}\n"))


def _drivers(board: Board) -> Iterator[str]:
    for part in (*board.target.resources, *board.target.drivers):
        settings = (f"{name}={getattr(part, name)!r}" for name in _TELLING_SETTINGS if hasattr(part, name))
        yield " ".join((type(part).__name__, *settings))


def _from_the_board(board: Board) -> Iterator[str]:
    if not board.connection.is_connected:
        yield "## board\nit could not be reached"
        return
    script = payload("doctor/describe.sh").read_text(encoding="utf-8")
    yield board.link.run(script, 300).stdout.decode(errors="backslashreplace")


def _or_why_not(lines: Iterator[str]) -> str:
    try:
        return "\n".join(lines)
    except HilbenchError as error:
        return f"not read: {error}"
