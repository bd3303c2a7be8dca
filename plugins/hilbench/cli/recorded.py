"""What the commands that read a history share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from hilbench.errors import InputError
from hilbench.history.location import find_history
from hilbench.history.query import Filter
from hilbench.measurement.quantity import Dimension, parse_quantity

Command = Callable[..., None]
_FILTERS = {
    "board": "Only this board, by its name or its place.",
    "system": "Only this system.",
    "branch": "Only runs of this branch.",
    "test": "Only tests whose id contains this text.",
}


def history_option(command: Command) -> Command:
    """Passes `path`. The option may stand before or after a subcommand."""

    def choose(context: click.Context, _: click.Parameter, named: Path | None) -> Path:
        return find_history(
            context.meta.setdefault("history", named) if named else context.meta.get("history")
        )

    return click.option(
        "--hil-history",
        "--history",
        "path",
        type=click.Path(path_type=Path),
        callback=choose,
        help="The history file. Default: HILBENCH_HISTORY, or the nearest reports/history.db.",
    )(command)


def filter_options(*names: str) -> Callable[[Command], Command]:
    """Passes `chosen`. Without names, it offers all filters."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def filtered(**arguments: Any) -> None:
            chosen = Filter(**{name: arguments.pop(name) for name in names or _FILTERS})
            command(chosen=chosen, **arguments)

        result: Command = filtered
        for name in reversed(names or _FILTERS):
            metavar = "TEXT" if name == "test" else "NAME"
            result = click.option(f"--{name}", metavar=metavar, help=_FILTERS[name])(result)
        return result

    return decorate


def amount(option: str, text: str, dimension: Dimension) -> float:
    """In the dimension's base unit."""
    try:
        return float(parse_quantity(text, dimension).exact)
    except InputError as error:
        raise InputError(f"{option}: {error}") from None
