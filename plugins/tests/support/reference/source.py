"""What the code says about a class or function: its fields, types, defaults and descriptions."""

import ast
import dataclasses
import inspect
import json
import typing
from collections.abc import Callable
from functools import cache
from importlib import import_module
from itertools import pairwise
from types import NoneType, UnionType
from typing import Annotated, ClassVar, ForwardRef, Literal, NamedTuple, Union

import attrs
from pydantic import BaseModel, JsonValue

from hilbench.workloads import settings
from hilbench.workloads.ros2.pace import Share
from support.reference.markdown import code, inline, table

QUANTITIES = {
    "Duration": (settings.Duration, "10 s"),
    "Size": (settings.Size, "4 MiB"),
    "Frequency": (settings.Frequency, "100 Hz"),
    "DataRate": (settings.DataRate, "100 Mbit/s"),
    "Share": (Share, "95 %"),
}
REQUIRED = inspect.Parameter.empty


class Attribute(NamedTuple):
    name: str
    type: str
    default: object
    description: str


@cache
def _tree(module):
    return ast.parse(inspect.getsource(import_module(module)))


def docstrings_in(module, class_name=None):
    """The text under each assignment of a module, or of one of its classes."""
    body = _tree(module).body
    if class_name:
        body = next(node.body for node in body if getattr(node, "name", None) == class_name)
    found = {}
    for node, following in pairwise(body):
        match node, following:
            case (
                ast.AnnAssign(target=ast.Name(name)) | ast.Assign(targets=[ast.Name(name)]),
                ast.Expr(ast.Constant(str(text))),
            ):
                found[name] = text
    return found


def _our_bases(cls):
    return [base for base in reversed(cls.__mro__) if base.__module__.startswith("hilbench")]


def descriptions(cls):
    return {
        name: text
        for base in _our_bases(cls)
        for name, text in docstrings_in(base.__module__, base.__name__).items()
    }


def _annotations(cls):
    return {name: hint for base in _our_bases(cls) for name, hint in inspect.get_annotations(base).items()}


def _defaults(cls):
    if issubclass(cls, BaseModel):
        return {
            name: REQUIRED
            if field.is_required()
            else field.get_default()
            if not field.default_factory
            else {}
            for name, field in cls.model_fields.items()
        }
    if dataclasses.is_dataclass(cls):
        given = inspect.signature(cls).parameters
        return {
            field.name: given[field.name].default
            if field.default_factory is dataclasses.MISSING
            else field.default_factory()
            for field in dataclasses.fields(cls)
        }
    if attrs.has(cls):
        return {field.name: field.default for field in attrs.fields(cls) if field.name in _annotations(cls)}
    return {name: cls._field_defaults.get(name, REQUIRED) for name in getattr(cls, "_fields", ())}


def other_names(model):
    """Each name that is accepted too, and the field that it stands for."""
    return {
        other: name
        for name, field in model.model_fields.items()
        for other in getattr(field.validation_alias, "choices", ())
        if other != name
    }


def fields(cls):
    """The settings that the class is made with."""
    hints, texts = _annotations(cls), descriptions(cls)
    if issubclass(cls, BaseModel):  # bounds that stand in `Field(...)`, not in the annotation
        for name, field in cls.model_fields.items():
            if hints[name] in (int, float) and field.metadata:
                hints[name] = Annotated[hints[name], field]
    return [
        Attribute(name, type_name(hints[name]), default, texts.get(name, ""))
        for name, default in _defaults(cls).items()
    ]


def class_variables(cls):
    """Those that a subclass may set."""
    texts = descriptions(cls)
    return [
        Attribute(name, type_name(hint.__args__[0]), getattr(cls, name, REQUIRED), texts.get(name, ""))
        for name, hint in _annotations(cls).items()
        if typing.get_origin(hint) is ClassVar
    ]


def type_name(hint):
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint is JsonValue:
        return "JsonValue"
    if origin is Annotated:
        for name, (quantity, _) in QUANTITIES.items():
            if quantity.__metadata__[0] in hint.__metadata__:
                return name
        return type_name(arguments[0]) + _bounds(hint.__metadata__)
    if origin in (Union, UnionType):
        return " | ".join(map(type_name, arguments))
    if origin is Literal:
        return " | ".join(map(literal, arguments))
    if origin is Callable and isinstance(arguments[0], list):
        return f"Callable[[{', '.join(map(type_name, arguments[0]))}], {type_name(arguments[1])}]"
    if origin:
        return f"{origin.__name__}[{', '.join(map(type_name, arguments))}]"
    if isinstance(hint, ForwardRef | str):
        return getattr(hint, "__forward_arg__", hint)
    return {None: "None", NoneType: "None", ...: "..."}.get(hint) or hint.__name__


def _bounds(metadata):
    rules = [rule for each in metadata for rule in getattr(each, "metadata", ())]
    found = {name: getattr(rule, name) for rule in rules for name in ("ge", "le") if hasattr(rule, name)}
    if len(found) == 2:
        return f" ({found['ge']} to {found['le']})"
    return "".join(f" ({'from' if name == 'ge' else 'up to'} {bound})" for name, bound in found.items())


def literal(value):
    if isinstance(value, BaseModel):
        return f"{type(value).__name__}()"
    if isinstance(value, str) and "\\" in value:
        return f'r"{value}"'
    return f'"{value}"' if isinstance(value, str) else repr(value).replace("'", '"')


def yaml_literal(value):
    return json.dumps(value)


def attribute_table(head, attributes, spell=literal):
    def default(value):
        return "Required" if value is REQUIRED else code(spell(value))

    rows = [(code(a.name), code(a.type), default(a.default), inline(a.description)) for a in attributes]
    return table([head, "Type", "Default", "Meaning"], rows)


def parameters(function):
    return [each for each in inspect.signature(function).parameters.values() if each.name != "self"]


def signature(name, function):
    """As a `def` line without its body, with one argument a line if it is long."""
    words, is_keyword_only = [], False
    for each in parameters(function):
        if each.kind is each.KEYWORD_ONLY and not is_keyword_only:
            words.append("*")
        is_keyword_only |= each.kind in (each.KEYWORD_ONLY, each.VAR_POSITIONAL)
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        default = "" if each.default is REQUIRED else f" = {literal(each.default)}"
        words.append(f"{stars}{each.name}: {type_name(each.annotation)}{default}")
    result = type_name(inspect.signature(function).return_annotation)
    line = f"def {name}({', '.join(words)}) -> {result}: ..."
    if len(line) > 90:
        line = f"def {name}(\n" + "".join(f"    {word},\n" for word in words) + f") -> {result}: ..."
    return line
