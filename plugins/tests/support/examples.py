"""Checks an example against the real classes and loaders, without a board, and raises if it is broken."""

import ast
import inspect
import os
import re
import shlex
from contextlib import suppress
from importlib import import_module
from typing import Annotated
from unittest.mock import patch

import click
import yaml
from labgrid import target_factory
from pydantic import BaseModel, TypeAdapter

from hilbench import types
from hilbench.budget.files import BudgetFile
from hilbench.budget.limit import parse_limit
from hilbench.cli.main import main
from hilbench.instruments import SignalGeneratorDriver
from hilbench.lab.config.environment import open_environment
from hilbench.lab.config.targets import read_targets
from hilbench.measurement.names import parse_metric
from hilbench.report import published
from hilbench.target.building import entries
from hilbench.target.models import load_models
from hilbench.target.options import Options
from hilbench.target.systems import System
from hilbench.workloads.ros2 import Ros
from support.reference.options import OTHER_TARGET_OPTIONS
from support.reference.source import other_names
from support.surface import MODULES

PUBLIC = {
    (module.__name__, name): getattr(module, name)
    for module in (import_module(f"hilbench{suffix}") for suffix in MODULES)
    for name in module.__all__
}
_FIXTURES = {
    "board": types.Board,
    "budget": types.Budget,
    "ros": Ros,
    "ros2cli": types.Ros2Cli,
    "signal_generator": SignalGeneratorDriver,
}
_LIMIT_ARGUMENTS = ("meets", "until", "stop_on")
_UNKNOWN = object()


def check_python(source):
    tree = ast.parse(source)
    nodes = list(ast.walk(tree))
    names = _public_names(nodes)
    for node in nodes:
        match node:
            case ast.Call(func=ast.Name(name)) if name in names:
                _make(node, names)
            case ast.Call(func=ast.Attribute(ast.Name(fixture), method)) if fixture in _FIXTURES:
                _bind(getattr(_FIXTURES[fixture], method), node, None)
                limits = node.args[1:] if method == "check" else []
                limits += [each.value for each in node.keywords if each.arg in _LIMIT_ARGUMENTS]
                for text in (text for limit in limits for text in _texts(limit)):
                    parse_limit(text, "the example")
            case ast.Subscript(ast.Name("result"), ast.Constant(str(metric))):
                parse_metric(metric)


def _public_names(nodes):
    """A whole example must import what it uses. A fragment, which has no import, need not."""
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    own = {getattr(node, "asname", None) or getattr(node, "name", None) for node in nodes}
    names = {name: thing for (_, name), thing in PUBLIC.items() if name not in own}
    if imports:
        used = {node.id for node in nodes if isinstance(node, ast.Name)}
        assert not used & names.keys(), f"the example does not import {used & names.keys()}"
    for node in (node for node in imports if node.module.startswith("hilbench")):
        for alias in node.names:
            assert (node.module, alias.name) in PUBLIC, f"{node.module}.{alias.name} is not public"
            names[alias.asname or alias.name] = PUBLIC[node.module, alias.name]
    return names


def _texts(node):
    if isinstance(node, ast.Starred):
        return _texts(node.value)
    if isinstance(node, ast.List | ast.Tuple):
        return [text for each in node.elts for text in _texts(each)]
    return [node.value] if isinstance(node, ast.Constant) and isinstance(node.value, str) else []


def _bind(function, call, *first):
    keywords = {each.arg: None for each in call.keywords if each.arg}
    positional = [each for each in call.args if not isinstance(each, ast.Starred)]
    signature = inspect.signature(function)
    is_whole = len(keywords) + len(positional) == len(call.keywords) + len(call.args)
    (signature.bind if is_whole else signature.bind_partial)(*first, *positional, **keywords)


def _make(call, names):
    """The settings that the call makes, if all of its arguments are known. Otherwise it checks each."""
    thing = names[call.func.id]
    if not (inspect.isclass(thing) and issubclass(thing, BaseModel)):
        if not (inspect.isclass(thing) and issubclass(thing, Exception)):
            _bind(thing, call)
        return _UNKNOWN
    positional = [_value(each, names) for each in call.args]
    keywords = {each.arg: _value(each.value, names) for each in call.keywords}
    if None not in keywords and all(each is not _UNKNOWN for each in (*positional, *keywords.values())):
        return thing(*positional, **keywords)
    inspect.signature(thing.__init__).bind_partial(None, *positional)
    for name, value in keywords.items():
        assert name is None or name in thing.model_fields, f"{thing.__name__} has no setting {name}"
        if name and value is not _UNKNOWN:
            field = thing.model_fields[name]
            TypeAdapter(Annotated[field.annotation, field]).validate_python(value)
    missing = [
        name for name, field in thing.model_fields.items() if field.is_required() and name not in keywords
    ]
    assert None in keywords or len(missing) <= len(positional), f"{thing.__name__} needs {missing}"
    return _UNKNOWN


def _value(node, names):
    match node:
        case ast.Call(func=ast.Name(name)) if name in names:
            return _make(node, names)
        case ast.List(items) | ast.Tuple(items):
            values = [_value(each, names) for each in items]
            return _UNKNOWN if any(each is _UNKNOWN for each in values) else values
        case ast.Constant(value) if value is ...:
            return _UNKNOWN
    with suppress(ValueError):
        return ast.literal_eval(node)
    return _UNKNOWN


def check_yaml(text, folder):
    """The text is a budget file, published figures, an exporter's file, or a place file or a part of one."""
    path = folder / "example.yaml"
    path.write_text(text, encoding="utf-8")
    data = yaml.load(text, _Loader)
    if isinstance(data, list):
        (published.load.__wrapped__ if "figures" in data[0] else BudgetFile.load)(path)
    elif "targets" in data:
        has_own_drivers = not all(name.startswith("hilbench") for name in data.get("imports", ()))
        if not has_own_drivers:
            with patch.dict(os.environ, dict.fromkeys(re.findall(r"\$(LG_\w+)", text), "example")):
                read_targets(open_environment(str(path)))
        for target in data["targets"].values():
            _check_target(target, has_own_drivers)
    else:
        _check_part_of_place_file(data)


def _check_part_of_place_file(data):
    if data.keys() <= {"options", "features", "resources", "drivers"}:
        load_models(data.get("options", {}).pop("models", None))
        _check_target(data)
    elif all(name[0].isupper() for name in data):
        _check_target({"drivers": data})
    elif all("expect" in value for value in data.values()):
        for system in data.values():
            System(**system)
    elif all(group and all(name[0].isupper() for name in group) for group in data.values()):
        for group in data.values():
            _check_target({"resources": group})
    else:
        for target in data.values():
            _check_target(target)


class _Loader(yaml.SafeLoader):
    pass


_Loader.add_constructor("!template", lambda loader, node: node.value)


def _check_target(target, has_own_drivers=False):
    """labgrid checks drivers only when it builds a target, and hilbench ignores unknown options."""
    for module in ("hilbench.virtual", "hilbench.virtual.qemu", "hilbench.board.login"):
        import_module(module)
    assert target.keys() <= {"options", "features", "resources", "drivers"}, f"not a target: {target}"
    known = {**target_factory.resources, **target_factory.drivers}
    for section in ("resources", "drivers"):
        for kind, _, arguments, *_ in entries(target, section):
            if kind in known or not has_own_drivers:
                inspect.signature(known[kind]).bind_partial(**arguments)
    options = target.get("options", {})
    Options(**options)
    unknown = options.keys() - {*Options.model_fields, *other_names(Options), *OTHER_TARGET_OPTIONS}
    assert has_own_drivers or not unknown, f"a target has no option {unknown}"


def check_shell(text):
    """Each `hilbench` command must exist and take its options, and the limits of `check` must parse."""
    for line in re.findall(
        r"(?:^|\$ |&& |-- |\.venv/bin/)hilbench (.*)", text.replace("\\\n", " "), re.MULTILINE
    ):
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = list(lexer)
        words = words[: next((n for n, word in enumerate(words) if set(word) <= set("&|;<>")), len(words))]
        command = main
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            command = command.get_command(click.Context(command), words.pop(0))
            assert command, f"there is no command `hilbench {line}`"
        given, _, _ = command.make_parser(click.Context(command)).parse_args(words)
        if command.name == "check" and isinstance(given["texts"], tuple):
            for limit in given["texts"]:
                parse_limit(limit, "the example")
