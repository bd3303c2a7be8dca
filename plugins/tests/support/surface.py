"""Everything that a user's program may rely on, a line each. Run it to print the list."""

import dataclasses
import inspect
import re
import subprocess
import sys
import tempfile
from functools import cache
from importlib import import_module

import click
from pydantic import BaseModel

from hilbench.cli.main import main
from hilbench.plugin import hookspecs

MODULES = ["", ".extend", ".instruments", ".types", ".workloads", ".workloads.ros2"]
# Of a class, only these members are public, beside the settings that it is made with.
MEMBERS = {
    "Board": "measure record run put get reboot tuned journalled name cpus memory options peer target"
    " instrument compare find_highest find_cheapest switch_system",
    "Budget": "check",
    "ComparisonResult": "change",
    "CommandWorkload": "arguments parse",
    "Iperf3": "fitted",
    "JobOutcome": "text processes",
    "HostWorkload": "conduct",
    "Load": "job verify",
    "Quantity": "to",
    "Result": "__getitem__ record",
    "Ros": "deploy executable run",
    "Ros2Cli": "use run launch nodes topics wait_for topic_rate get_parameter set_parameter",
    "SignalGeneratorDriver": "square pulse burst off resource",
    "Site": "name cpus memory address options workdir peer journalled program tool has_tool run put get"
    " instrument",
    "Stress": "fitted",
    "Variant": "but",
    "Workload": "plan evaluate explain split interim",
}
_SET_WHEN_MADE = {"Board.name", "Board.options", "Result.record"}


def arguments(function):
    signature = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"]
    return str(signature.replace(parameters=bare, return_annotation=signature.empty))


def python_names():
    for module in (import_module(f"hilbench{name}") for name in MODULES):
        for name in module.__all__:
            thing, path = getattr(module, name), f"{module.__name__}.{name}"
            yield path + _how_it_is_called(thing)
            for member in MEMBERS.get(name, "").split():
                found = None if f"{name}.{member}" in _SET_WHEN_MADE else getattr(thing, member)
                yield f"{path}.{member}{arguments(found) if inspect.isfunction(found) else ''}"


def _how_it_is_called(thing):
    if inspect.isfunction(thing):
        return arguments(thing)
    if inspect.isclass(thing) and issubclass(thing, BaseModel):
        return f"({', '.join(thing.model_fields)})"
    if dataclasses.is_dataclass(thing) and inspect.isclass(thing):
        return f"({', '.join(field.name for field in dataclasses.fields(thing))})"
    return ""


def commands(command=main, path="hilbench"):
    """Each command line that does something, and its command."""
    if not isinstance(command, click.Group) or command.invoke_without_command:
        yield path, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{path} {name}")


def command_lines():
    for path, command in commands():
        words = ["|".join(p.opts) if isinstance(p, click.Option) else p.name.upper() for p in command.params]
        yield " ".join([path, *words])


@cache
def pytest_help(option):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest", option]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def pytest_names():
    found = (
        ("fixture", "--fixtures", r"^(\w+).* -- .*hilbench/plugin/"),
        ("marker", "--markers", r"^@pytest\.mark\.(hil_.*?\)):"),
        ("ini", "--help", r"^  (hil_\w+) \("),
        ("option", "--help", r"^  (--hil-[a-z-]+)"),
    )
    hooks = [
        f"hook {name}{arguments(hook)}" for name, hook in inspect.getmembers(hookspecs, inspect.isfunction)
    ]
    return hooks + [
        f"{kind} {name}"
        for kind, option, pattern in found
        for name in sorted(re.findall(pattern, pytest_help(option), re.MULTILINE))
    ]


def surface():
    return [*python_names(), *pytest_names(), *command_lines()]


if __name__ == "__main__":
    print(*surface(), sep="\n")
