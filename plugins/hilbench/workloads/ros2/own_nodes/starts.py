"""Ways to start a team's own nodes."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import Field, JsonValue, field_validator

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.workloads.ros2.own_nodes.parameter_files import ParameterFile, flat, overriding
from hilbench.workloads.ros2.ros import Ros
from hilbench.workloads.settings import Count, HostPath, Priority, Settings

Word = Annotated[str, Field(pattern=r"^[^\s-]\S*$")]
_VARIANT_DECIDES = re.compile("LD_PRELOAD|RMW_IMPLEMENTATION|ROS_DOMAIN_ID|HILBENCH_.*")


class Node(Settings):
    """A program to start, as `ros2 run` would. The board needs no ros2cli for this."""

    package: Word
    """The package that has the program."""
    executable: Word
    """The program's name in that package."""
    name: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")] | None = None
    """Renames the node. Metrics call its process by this name, or else by `executable`."""
    parameters: dict[Word, JsonValue] = {}
    """ROS parameters, nested as in a parameter file: `{"roi": {"x": 1}}` sets `roi.x`."""
    remap: dict[Word, Word] = {}
    """Remapping rules, from the old name to the new name."""
    arguments: tuple[str, ...] = ()
    """More command-line arguments for the program."""
    namespace: Annotated[str, Field(pattern=r"^/?([A-Za-z_][A-Za-z0-9_]*/?)*$", min_length=1)] | None = None
    """The node's namespace."""
    parameter_files: tuple[HostPath, ...] = ()
    """Parameter files on the host. A later file wins, and `parameters` wins over all files."""
    env: dict[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], str] = {}
    """Environment variables for this node alone."""
    priority: Priority | None = None
    """Runs the node under SCHED_FIFO with this priority."""
    cpus: tuple[Count, ...] = ()
    """The CPUs that the node may run on."""

    @field_validator("env")
    @classmethod
    def _leaves_the_variant_alone(cls, env: dict[str, str]) -> dict[str, str]:
        if name := next(filter(_VARIANT_DECIDES.fullmatch, env), None):
            raise InputError(f"{name} must be the same for all nodes; set it in the Variant's env")
        return env

    @field_validator("parameters")
    @classmethod
    def _ros_can_hold_them(cls, parameters: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for name, value in flat(parameters):
            kinds = set(map(type, value)) if isinstance(value, list) else set()
            if len(kinds) > 1 or kinds & {list, dict}:
                raise InputError(f"{name} is {value!r}, but a list in ROS 2 holds plain values of one type")
        return parameters

    @property
    def label(self) -> str:
        return self.name or self.executable

    def argv(self, ros: Ros) -> list[str]:
        program = ros.executable(self.package, self.executable)
        return [*self._launchers(ros), program, *self.trailing_arguments(self.put_files(ros))]

    def _launchers(self, ros: Ros) -> list[str]:
        """Each becomes the next, so the node keeps the job's process id."""
        site, words = ros.site, []
        if absent := sorted(set(self.cpus) - set(site.cpus)):
            online = ", ".join(map(str, site.cpus))
            raise InvalidMeasurement(f"{site.name} has no CPU {absent[0]} for {self.label}; it has {online}")
        if self.cpus:  # a mask, since BusyBox's taskset may lack -c
            words += [site.program("taskset"), f"{sum(1 << cpu for cpu in set(self.cpus)):#x}"]
        if self.priority:
            words += [site.program("chrt"), "-f", str(self.priority)]
        if words and (tried := site.run([*words, "true"], check=False)).status:
            raise InvalidMeasurement(
                f"{site.name} refuses the priority or the CPUs of {self.label} ({tried.stderr.strip()});"
                " log in as root, or raise the login's rtprio limit"
            )
        return (
            [*words, "env", *(f"{name}={value}" for name, value in self.env.items())] if self.env else words
        )

    def read_files(self) -> list[ParameterFile]:
        return [ParameterFile.read(path) for path in self.parameter_files]

    def put_files(self, ros: Ros) -> list[str]:
        """The paths of its parameter files on the board."""
        files = self.read_files()
        texts = [*(file.text for file in files), overriding(files, dict(flat(self.parameters)))]
        return [ros.write("parameters.yaml", text) for text in texts if text]

    def trailing_arguments(self, files: Sequence[str] = ()) -> list[str]:
        rules = {**self.remap, **({"__node": self.name} if self.name else {})}
        if self.namespace:
            rules["__ns"] = f"/{self.namespace.strip('/')}"
        words = [word for old, new in rules.items() for word in ("-r", f"{old}:={new}")]
        words += [word for file in files for word in ("--params-file", file)]
        words += [word for name, value in flat(self.parameters) for word in ("-p", f"{name}:={yaml(value)}")]
        return [*self.arguments, *(["--ros-args", *words] if words else [])]


class LaunchFile(Settings):
    """A launch file of a package, started with `ros2 launch`."""

    package: Word
    """The package that has the launch file."""
    file: Word
    """The launch file's name in that package."""
    arguments: dict[Word, str | bool | int | float] = {}
    """Launch arguments, by name."""
    may_finish: tuple[str, ...] = ()
    """Programs of the launch file that do one job and exit with status 0."""

    @property
    def label(self) -> str:
        return re.split(r"[._]launch|\.", self.file.rpartition("/")[2])[0] + "-launch"

    def argv(self, ros: Ros) -> list[str]:
        if "ros2launch" not in ros.installation.packages:
            raise InvalidMeasurement(f"{ros.site.name} has no ros2 launch; install it, or start each Node")
        return ["ros2", "launch", self.package, self.file, *launch_arguments(self.arguments)]


def yaml(value: object) -> str:
    """A parameter's value, so that ROS 2 gives it the same type: "1" stays text."""
    return json.dumps(value, ensure_ascii=False)


def launch_arguments(arguments: Mapping[str, object]) -> list[str]:
    return [
        f"{name}:={value if isinstance(value, str) else yaml(value)}" for name, value in arguments.items()
    ]
