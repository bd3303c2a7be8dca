"""Turns docstrings and help texts into Markdown."""

import inspect
import re
import textwrap

# Code that is marked already, quoted examples, options and environment variables.
_CODE = re.compile(r"""(`[^`]+`|"[^"`]+"|(?<![\w-])--[a-z][a-z-]*|\b(?:HILBENCH|LG)_[A-Z_]+\b)""")


def code(text):
    return f"`{text}`"


def inline(text):
    """One line, in which only code is marked up."""
    pieces = _CODE.split(" ".join(text.split()))
    pieces[::2] = [re.sub(r"([*<\\~])", r"\\\1", piece) for piece in pieces[::2]]
    pieces[1::2] = [code(piece.strip("`")) for piece in pieces[1::2]]
    return "".join(pieces)


def sentence(text):
    """pytest's help texts are written without a capital and a full stop."""
    return inline(text[:1].upper() + text[1:].rstrip(".") + ".")


def wrapped(markdown):
    return textwrap.fill(" ".join(markdown.split()), 120, break_long_words=False, break_on_hyphens=False)


def paragraphs(docstring):
    """click's mark for lines that must stay as they are makes a block."""
    return "\n\n".join(
        block("text", textwrap.dedent(each[2:])) if each.startswith("\b\n") else wrapped(inline(each))
        for each in inspect.cleandoc(docstring or "").split("\n\n")
    )


def block(language, text):
    return f"```{language}\n{text}\n```"


def table(heads, rows):
    """Nothing, if there are no rows."""
    rows = [[cell.replace("|", r"\|") for cell in row] for row in rows]
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""
