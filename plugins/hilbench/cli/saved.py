"""The saved output that a command is about, and the options that describe it."""

import re
from collections.abc import Callable, Sequence
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, TypeVar

import click

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.measurement.measurement import Check, Measurement
from hilbench.measurement.quantity import Dimension, Quantity, parse_quantity
from hilbench.workloads.formats import Hints, read_file

_Command = TypeVar("_Command", bound=Callable[..., Any])


def saved_output(command: _Command) -> _Command:
    """Adds TOOL, FILE, --unit, --duration and --interval."""
    for add in (
        click.option("--interval", metavar="TIME", help="The time between samples, if the output lacks it."),
        click.option("--duration", metavar="TIME", help="How long the run should have lasted, such as 12h."),
        click.option("--unit", metavar="UNIT", help="The unit of an output that names none: us or ns."),
        click.argument("file", type=click.Path(path_type=Path, readable=False)),
        click.argument("tool"),
    ):
        command = add(command)
    return command


def hints_from(unit: str | None, duration: str | None, interval: str | None) -> Hints:
    # Only here is "m" safe to read: it is how the rt-tests tools spell minutes in -D.
    duration = duration and re.sub(r"(?<=[0-9 ])m$", "min", duration)
    return Hints(unit=unit, duration=_time("--duration", duration), interval=_time("--interval", interval))


def _time(option: str, text: str | None) -> Quantity | None:
    try:
        return None if text is None else parse_quantity(text, Dimension.TIME)
    except InputError as error:
        raise InputError(f"{option}: {error}") from None


def is_added(tool: str) -> bool:
    """Whether another package brings the tool's reader."""
    return tool in entry_points(group="hilbench.formats").names


def load(tool: str, file: Path, hints: Hints) -> Measurement:
    """A file without believable figures gives a measurement with a failed check, like any invalid run."""
    try:
        return read_file(tool, file, hints)
    except InvalidMeasurement as error:
        return Measurement(tool=tool, checks=(Check(name="output", passed=False, detail=str(error)),))


def pairs(option: str, form: str, given: Sequence[str]) -> dict[str, str]:
    """The values of an option that is repeated as KEY=VALUE."""
    found: dict[str, str] = {}
    for text in given:
        key, _, value = (part.strip() for part in text.partition("="))
        if not key or not value:
            raise InputError(f"{option} takes {form}, not {text!r}")
        if key in found:
            raise InputError(f"{option} gives {key!r} twice; keep one")
        found[key] = value
    return found
