"""Counts, columns and wrapped lines for a terminal."""

import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import zip_longest

UNLIMITED = sys.maxsize
_NARROWEST = 40
_GAP = "  "
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_ESCAPE = re.compile(r"\\\\|\\u([0-9a-f]{4})|\\U(000[0-9a-f]{5})")
# The spaces in `44.6 us` and `latency >= 5 ms`.
_WITHIN_FIGURE = re.compile(r"(?<=\d) (?=[^\W\d]|[%°])|(?<=[<>=]) (?=[-+\d])|(?<=\S) (?=[<>=]=? [-+\d])")
_NO_BREAK = "\u00a0"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def printable(text: str) -> str:
    """One line that cannot steer a terminal."""
    return _CONTROL.sub("?", text)


def escaped(parameter: str) -> str:
    """As pytest writes it in a test's id."""
    return parameter.encode("unicode_escape").decode()


def unescaped(test: str) -> str:
    r"""A test's name for a reader: pytest writes the parameter 中 as \u4e2d. Bytes keep their \x."""

    def character(match: re.Match[str]) -> str:
        code = match[1] or match[2]
        return chr(int(code, 16)) if code and chr(int(code, 16)).isprintable() else match[0]

    return _ESCAPE.sub(character, test)


def terminal_width() -> int:
    """A pipe has none, so a script gets each row on one line, whatever COLUMNS it has inherited."""
    return max(shutil.get_terminal_size().columns, _NARROWEST) if sys.stdout.isatty() else UNLIMITED


def display_width(text: str) -> int:
    """A Chinese character takes two columns."""
    if text.isascii():
        return len(text)
    import wcwidth

    return wcwidth.width(text)


def padded(text: str, width: int) -> str:
    return text + " " * (width - display_width(text))


def wrap(text: str, width: int, indent: str = "", hanging: str = "  ") -> list[str]:
    """Lines after the first begin with `hanging`. A figure stays with its unit and its operator.

    A path or an address that is longer than a line stays whole, so that it can be copied.
    """
    text = printable(text)
    if display_width(indent + text) <= width:
        return [indent + text]
    room = width - len(hanging)
    has_long_path = any("/" in word and display_width(word) > room for word in text.split())
    fill = textwrap.wrap
    if not (indent + text).isascii():
        import wcwidth

        fill = partial(wcwidth.wrap, line_break="ascii")
    lines = fill(
        _with_whole_figures(text),
        width,
        initial_indent=indent,
        subsequent_indent=hanging,
        break_long_words=not has_long_path,
        break_on_hyphens=False,
    )
    return [line.replace(_NO_BREAK, " ") for line in lines]


def filled(text: str, width: int, indent: str = "", hanging: str = "  ") -> str:
    """The lines of `wrap`, as one text."""
    return "\n".join(wrap(text, width, indent, hanging))


def columns(rows: Iterable[Sequence[str]], width: int = UNLIMITED, indent: str = "") -> list[str]:
    """One text for each row.

    Cells wrap in their columns. If that is not enough, each long first cell gets a line of its own; and
    failing that, each row is wrapped like a sentence.
    """
    table, room = [[printable(cell) for cell in row] for row in rows], width - len(indent)
    if (widths := column_widths(table, room)) is not None:
        return [_row(row, widths, indent) for row in table]
    others = list(zip(*table, strict=True))[1:]
    spare = room - sum(max(map(display_width, column)) + len(_GAP) for column in others)
    short = [row if display_width(row[0]) <= spare else ["", *row[1:]] for row in table]
    if (widths := column_widths(short, room)) is not None:
        return [
            ("" if row == whole else f"{filled(whole[0], width, indent, indent)}\n")
            + _row(row, widths, indent)
            for row, whole in zip(short, table, strict=True)
        ]
    return [filled(_GAP.join(filter(None, row)), width, indent, indent + _GAP * 2) for row in table]


def column_widths(rows: Sequence[Sequence[str]], width: int) -> list[int] | None:
    """Narrows the widest columns until the table fits. None if that would split a word or a figure."""
    cells = list(zip(*rows, strict=True))
    widths = [max(map(display_width, column)) for column in cells]
    room = width - len(_GAP) * (len(cells) - 1)
    if sum(widths) <= room:
        return widths
    least = [max(map(display_width, _with_whole_figures("  ".join(column)).split(" "))) for column in cells]
    if sum(least) > room:
        return None
    while sum(widths) > room:
        widths[max((n for n in range(len(cells)) if widths[n] > least[n]), key=widths.__getitem__)] -= 1
    return widths


def _row(cells: Sequence[str], widths: Sequence[int], indent: str) -> str:
    wrapped = (wrap(cell, width, hanging="") for cell, width in zip(cells, widths, strict=True))
    lines = (_GAP.join(map(padded, line, widths)) for line in zip_longest(*wrapped, fillvalue=""))
    return "\n".join((indent + line).rstrip() for line in lines)


def _with_whole_figures(text: str) -> str:
    return _WITHIN_FIGURE.sub(_NO_BREAK, text)
