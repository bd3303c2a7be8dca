"""Lines and tables that fit the terminal."""

from collections.abc import Iterable, Sequence

import click

from hilbench.text import columns, filled, terminal_width


def say(line: str, indent: str = "") -> None:
    click.echo(filled(line, terminal_width(), indent, indent + "  "))


def tell(text: str) -> None:
    """Progress, which stays out of the output that a script reads."""
    click.echo(text, err=True)


def print_table(rows: Iterable[Sequence[str]], indent: str = "") -> None:
    for row in columns(rows, terminal_width(), indent):
        click.echo(row)


def print_labelled(label: str, text: str, colour: str | None = None) -> None:
    """The text keeps to its own column. Each of its lines starts a new one."""
    margin = " " * len(label)
    lines = (filled(line, terminal_width(), margin, margin) for line in text.splitlines())
    click.echo(click.style(label, fg=colour) + "\n".join(lines).removeprefix(margin))
