"""The page of fixtures, markers, hooks, classes and functions."""

import ast
import inspect
import sys
from importlib import import_module

from hilbench.plugin import hookspecs
from hilbench.plugin.options import _MARKERS
from hilbench.workloads import CommandWorkload, HostWorkload, Load, Workload
from support.project import CHECKOUT
from support.reference import source
from support.reference.markdown import block, code, inline, paragraphs, sentence, table, wrapped
from support.surface import MEMBERS, MODULES

# In the order of the page.
_INTRODUCTIONS = {
    ".types": "The objects that fixtures and hooks give you. Import them only for type annotations.",
    ".workloads": "What `board.measure` runs, and the loads beside it. See [workloads](../workloads.md).",
    ".workloads.ros2": "The ROS 2 workloads. They need the `ros` fixture. See [ROS 2](../ros2.md).",
    "": "The errors, and the set-up of a module.",
    ".extend": "The parts of [a workload or a reader of your own](../extending.md).",
    ".instruments": "labgrid drivers and resources for [instruments](../instruments.md). Give their settings"
    " in a place file.",
}
_BASES = (Workload, CommandWorkload, HostWorkload, Load)


def parts():
    yield "# Python API"
    yield wrapped(
        """Look up a fixture, marker, hook, class or function here, with its arguments and their defaults.
        Everything on this page [keeps working in later versions](../public-names.md)."""
    )
    yield "A setting of one of these types is text with a unit:"
    rows = [(code(name), code(f'"{example}"')) for name, (_, example) in source.QUANTITIES.items()]
    yield table(["Type", "Example"], rows)
    yield "A list is accepted wherever a setting's type is a tuple."
    yield "## Fixtures"
    for node in _fixtures():
        yield f"### The `{node.name}` fixture"
        yield paragraphs(ast.get_docstring(node))
    yield "## Markers"
    yield 'Write them as in `@pytest.mark.hil_needs("ros2")`. See [writing tests](../tests.md).'
    markers = (marker.split(": ", 1) for marker in _MARKERS)
    yield table(["Marker", "Meaning"], [(code(call), sentence(text)) for call, text in markers])
    yield "## Hooks"
    yield "Define a hook in a `conftest.py` or a plugin. See [reports](../reports.md)."
    for name, hook in inspect.getmembers(hookspecs, inspect.isfunction):
        yield from _function(f"### `{name}`", name, hook)
    for suffix in sorted(MODULES, key=list(_INTRODUCTIONS).index):
        module = import_module(f"hilbench{suffix}")
        yield f"## `{module.__name__}`"
        yield wrapped(_INTRODUCTIONS[suffix])
        for name in module.__all__:
            yield from _entry(name, getattr(module, name))


def _fixtures():
    found = [
        node
        for path in (CHECKOUT / "plugins/hilbench/plugin").rglob("*.py")
        if "@pytest.fixture" in (text := path.read_text(encoding="utf-8"))
        for node in ast.parse(text).body
        if any(ast.unparse(each).startswith("pytest.fixture") for each in getattr(node, "decorator_list", ()))
    ]
    return sorted((node for node in found if not node.name.startswith("_")), key=lambda node: node.name)


def _entry(name, thing):
    if inspect.isfunction(thing):
        yield from _function(f"### `{name}`", name, thing)
    elif inspect.isclass(thing):
        yield from _class(name, thing)
    else:
        yield f"### `{name}`"
        yield paragraphs(description_of_constant(name, thing))
        if isinstance(thing, tuple):
            yield block("python", f"{name} = {source.literal(thing)}")


def description_of_constant(name, value):
    holders = [
        path
        for path, module in sys.modules.copy().items()
        if path.startswith("hilbench.") and vars(module).get(name) is value
    ]
    return "".join(source.docstrings_in(path).get(name, "") for path in holders)


def _function(heading, name, function):
    yield heading
    yield block("python", source.signature(name, function))
    yield paragraphs(function.__doc__)


def _class(name, cls):
    yield f"### `{name}`"
    yield paragraphs(cls.__doc__)
    if issubclass(cls, Exception):
        yield f"It is a kind of {' and of '.join(code(base.__name__) for base in cls.__bases__)}."
    fields = source.fields(cls)
    yield source.attribute_table("Name", fields)
    if cls in _BASES:
        yield source.attribute_table("Class variable", source.class_variables(cls))
    members = {each: getattr(cls, each, None) for each in MEMBERS.get(name, "").split()}
    methods = {each: found for each, found in members.items() if inspect.isfunction(found)}
    others = [each for each in members if each not in methods and each not in [f.name for f in fields]]
    yield table(
        ["Attribute", "Meaning"], [(code(each), inline(description_of(cls, each))) for each in others]
    )
    for each, method in methods.items():
        yield from _function(f"#### `{name}.{each}`", each, method)


def description_of(cls, member):
    """A board's attribute may be described by the protocol that workloads see."""
    from hilbench.extend import Site

    found = (getattr(each, member, None) for each in (cls, Site))
    return next((each.__doc__ for each in found if each is not None and each.__doc__), "")
