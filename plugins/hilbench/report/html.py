"""The little HTML that both Allure 2 and 3 let through. Every text is escaped here."""

import re
from collections.abc import Iterable, Sequence
from html import escape

PICTURE = re.compile(r'<table summary="hilbench-picture ([\w.-]+)"></table>')
"""Marks where an attachment belongs. Allure 2 strips images, so `hilbench report` puts them there."""
_VERDICTS = {"pass", "fail", "invalid", "waived"}


def heading(text: str) -> str:
    return f"<h4>{escape(text)}</h4>"


def paragraph(text: str, *, bold: bool = False) -> str:
    return f"<p><b>{escape(text)}</b></p>" if bold else f"<p>{escape(text)}</p>"


def code(text: str) -> str:
    return f"<pre><code>{escape(text)}</code></pre>"


def picture(source: str) -> str:
    return f'<table summary="hilbench-picture {source}"></table>'


def table(headings: Sequence[str], body: Iterable[Sequence[str]]) -> str:
    """A stock Allure 2 strips styles and margins, so the spacing is made of characters."""
    head = "".join(f"<th>{escape(cell)}&ensp;</th>" for cell in headings)
    lines = ([head] if headings else []) + ["".join(map(_cell, cells)) for cells in body]
    return '<table summary="hilbench">' + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def _cell(text: str) -> str:
    mark = f' abbr="{text}"' if text in _VERDICTS else ""
    return f"<td{mark}>{escape(text)}&ensp;</td>"
