"""Ways to start a team's own nodes."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Annotated

from pydantic import Field, JsonValue, field_validator

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.workloads.ros2.ros import Ros
from hilbench.workloads.settings import Settings

Word = Annotated[str, Field(pattern=r"^[^\s-]\S*$")]


class Node(Settings):
    """A program, as `ros2 run` would start it. The board needs no ros2cli for this."""

    package: Word
    executable: Word
    name: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")] | None = None
    """Renames the node. Its process has this name in the metrics, or else the executable's."""
    parameters: dict[Word, JsonValue] = {}
    """Nested as in a parameter file: `{"roi": {"x": 1}}` sets `roi.x`."""
    remap: dict[Word, Word] = {}
    arguments: tuple[str, ...] = ()

    @field_validator("parameters")
    @classmethod
    def _ros_can_hold_them(cls, parameters: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for name, value in _flat(parameters):
            kinds = set(map(type, value)) if isinstance(value, list) else set()
            if len(kinds) > 1 or kinds & {list, dict}:
                raise InputError(f"{name} is {value!r}, but a list in ROS 2 holds plain values of one type")
        return parameters

    @property
    def label(self) -> str:
        return self.name or self.executable

    def argv(self, ros: Ros) -> list[str]:
        return [ros.executable(self.package, self.executable), *self.trailing_arguments()]

    def trailing_arguments(self) -> list[str]:
        rules = {**self.remap, **({"__node": self.name} if self.name else {})}
        words = [word for old, new in rules.items() for word in ("-r", f"{old}:={new}")]
        words += [word for name, value in _flat(self.parameters) for word in ("-p", f"{name}:={yaml(value)}")]
        return [*self.arguments, *(["--ros-args", *words] if words else [])]


class LaunchFile(Settings):
    """A launch file of a package, started with `ros2 launch`."""

    package: Word
    file: Word
    arguments: dict[Word, str | bool | int | float] = {}
    may_finish: tuple[str, ...] = ()
    """Programs of the launch file that do one job and exit with status 0."""

    @property
    def label(self) -> str:
        return re.split(r"[._]launch|\.", self.file.rpartition("/")[2])[0] + "-launch"

    def argv(self, ros: Ros) -> list[str]:
        if "ros2launch" not in ros.installation.packages:
            raise InvalidMeasurement(f"{ros.site.name} has no ros2 launch; install it, or start each Node")
        return ["ros2", "launch", self.package, self.file, *launch_arguments(self.arguments)]


def _flat(parameters: Mapping[str, JsonValue], prefix: str = "") -> Iterator[tuple[str, JsonValue]]:
    for name, value in parameters.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def yaml(value: object) -> str:
    """A parameter's value, so that ROS 2 gives it the same type: "1" stays text."""
    return json.dumps(value, ensure_ascii=False)


def launch_arguments(arguments: Mapping[str, object]) -> list[str]:
    return [
        f"{name}:={value if isinstance(value, str) else yaml(value)}" for name, value in arguments.items()
    ]
