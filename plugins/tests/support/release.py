"""Earlier releases, a folder each in HILBENCH_RELEASED: public_names.txt, history.db and history.csv."""

import dataclasses
import os
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest
from pydantic import BaseModel

from support.surface import commands


def releases():
    """Parameters for a fixture: each release's folder, or one skip."""
    folder = os.environ.get("HILBENCH_RELEASED")
    if not folder:
        return [pytest.param(None, marks=pytest.mark.skip(reason="HILBENCH_RELEASED names no folder"))]
    found = sorted(path for path in Path(folder).iterdir() if path.is_dir())
    assert found, f"{folder} has no release"
    return [pytest.param(path, id=path.name) for path in found]


def broken_promises(released, today):
    """The lines of a release's public names that today's lines do not honour."""
    now = dict(map(_split, today))
    return [line for line in released if not _is_honoured(*_split(line), now)]


def _split(line):
    if line.startswith("hilbench "):
        name = re.match(r"hilbench( [a-z][a-z-]*)*", line)[0]
        return name, line.removeprefix(name).split()
    name, _, arguments = line.partition("(")
    return name, arguments.removesuffix(")").split(", ") if arguments.removesuffix(")") else []


def _is_honoured(name, old, now):
    if name not in now:
        return False
    new = now[name]
    if name.startswith("hilbench "):
        return _command_honours(name, old, new)
    thing = resolve_name(name) if name.startswith("hilbench.") and new != old and "*" not in new else None
    if isinstance(thing, type) and issubclass(thing, BaseModel):
        # Its arguments go by name only, and a field that a base class gains stands before the others.
        required, by_position = [n for n, field in thing.model_fields.items() if field.is_required()], []
    elif dataclasses.is_dataclass(thing):
        fields = dataclasses.fields(thing)
        required = [f.name for f in fields if f.default is f.default_factory is dataclasses.MISSING]
        by_position = old
    else:
        required = [word for word in new if "=" not in word and not word.startswith("*")]
        by_position = old[: next((n for n, word in enumerate(old) if word.startswith("*")), len(old))]
    in_order = [word for word in new if word in old] == old
    return in_order and new[: len(by_position)] == by_position and set(required) <= set(old)


def _command_honours(name, old, new):
    def options(words):
        return {spelling for word in words if word.startswith("-") for spelling in word.split("|")}

    def arguments(words):
        return [word for word in words if not word.startswith("-")]

    known = options(old) | set(arguments(old))
    required = [p for p in dict(commands())[name].params if p.required]
    return (
        options(old) <= options(new)
        and arguments(new)[: len(arguments(old))] == arguments(old)
        and all(known & {*p.opts, p.name.upper()} for p in required)
    )
