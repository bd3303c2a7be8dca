"""Nodes that already run on the board, as a service or otherwise. They are watched, and never stopped."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import Field, model_validator
from typing_extensions import Self

from hilbench.errors import InputError, InvalidMeasurement, SoftwareCrash
from hilbench.payloads import payload
from hilbench.workloads.outcome import Window
from hilbench.workloads.ros2.process_monitor import Sighting
from hilbench.workloads.ros2.ros import Ros
from hilbench.workloads.ros2.variant import Variant
from hilbench.workloads.settings import Settings
from hilbench.workloads.snapshot import Process, Snapshot

# How they find each other. The observer needs the same, also where one is not set.
_DISCOVERY = ("ROS_LOCALHOST_ONLY", "ROS_AUTOMATIC_DISCOVERY_RANGE")
_MIDDLEWARE = re.compile(
    r"ROS_(STATIC_PEERS|DISCOVERY_SERVER|SECURITY_\w+) | RMW_(?!IMPLEMENTATION)\w+ | FAST(RTPS|DDS)_\w+"
    r"| CYCLONEDDS_URI | ZENOH_\w+",
    re.VERBOSE,
)


@dataclass
class RosProcess:
    pid: int
    words: list[str] = field(default_factory=list)
    cgroups: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    is_hidden: bool = False
    """It has several threads, as a node has, and the login may not read its mappings."""

    @property
    def name(self) -> str:
        """Its program's, or its script's."""
        names = [PurePosixPath(word).name for word in self.words if not word.startswith("-")] or ["unknown"]
        return names[1] if names[0].startswith("python") and names[1:] else names[0]

    @property
    def domain(self) -> str:
        return self.variables.get("ROS_DOMAIN_ID", "").strip() or "0"

    @property
    def sighting(self) -> Sighting:
        return Sighting("", self.pid, self.name, dict.fromkeys(self.libraries, 0))


def read_processes(listing: str) -> list[RosProcess]:
    """From running.sh, without the daemon of the ros2 command."""
    found: list[RosProcess] = []
    for line in listing.split("\n"):
        kind, _, rest = line.partition(" ")
        if kind in ("process", "hidden"):
            found.append(RosProcess(int(rest), is_hidden=kind == "hidden"))
        elif kind == "variable":
            found[-1].variables.update([rest.partition("=")[::2]])
        elif kind in ("words", "cgroups", "libraries"):
            getattr(found[-1], kind).append(rest)
    found = [each for each in found if each.is_hidden or each.sighting.rmws]
    return [each for each in found if "ros2cli.daemon" not in " ".join(each.words)]


class Running(Settings):
    """Selects ROS 2 processes that already run on the board. They must match every given setting."""

    service: Annotated[str, Field(pattern=r"^[^/\s]+$")] | None = None
    """The systemd unit that the processes belong to."""
    programs: tuple[str, ...] = ()
    """The names of executables or scripts. Each must be running."""
    domain: Annotated[int, Field(strict=True, ge=0, le=232)] | None = None
    """The `ROS_DOMAIN_ID` of the processes."""

    @model_validator(mode="after")
    def _names_some(self) -> Self:
        if self.service is None and not self.programs and self.domain is None:
            raise InputError("say which nodes with service, programs or domain")
        return self

    def find(self, ros: Ros) -> "RunningNodes":
        script = payload("ros2/board/running.sh").read_text()
        return self.among(read_processes(ros.site.run(["sh", "-c", script]).stdout), ros.site.name)

    def among(self, processes: Sequence[RosProcess], board: str) -> "RunningNodes":
        self._require_none_hidden(processes, board)
        processes = [each for each in processes if not each.is_hidden]
        chosen = list(filter(self._takes, processes))
        absent = [name for name in self.programs if name not in {each.name for each in chosen}]
        if absent or not chosen:
            wanted = self.model_dump(exclude_defaults=True) | ({"programs": absent} if absent else {})
            there = ", ".join(dict.fromkeys(f"{each.name} in domain {each.domain}" for each in processes))
            raise InvalidMeasurement(
                f"no ROS 2 process on {board} has {wanted}; found {there or 'none'}. Start them first, and"
                " log in as their user or as root"
            )
        if len(domains := {each.domain for each in chosen}) > 1:
            raise InvalidMeasurement(
                f"the running nodes are in the domains {sorted(domains)}; give one domain"
            )
        if len(rmws := {rmw for each in chosen for rmw in each.sighting.rmws}) > 1:
            raise InvalidMeasurement(f"the running nodes use {sorted(rmws)}; name the programs of one RMW")
        return RunningNodes(chosen)

    def _require_none_hidden(self, processes: Sequence[RosProcess], board: str) -> None:
        """The figures would leave such a node out. With a domain alone, nothing says that it is one."""
        hidden = [each for each in processes if each.is_hidden and self._is_named(each)]
        if hidden and (self.service or self.programs):
            raise InvalidMeasurement(
                f"the login on {board} may not look into {hidden[0].name} (pid {hidden[0].pid}), which runs"
                " as another user or with capabilities; log in as root, or name only other programs"
            )

    def _is_named(self, process: RosProcess) -> bool:
        units = {unit for line in process.cgroups for unit in line.split("/")}
        in_service = self.service is None or bool(units & {self.service, f"{self.service}.service"})
        return in_service and (not self.programs or process.name in self.programs)

    def _takes(self, process: RosProcess) -> bool:
        return self._is_named(process) and (self.domain is None or process.domain == str(self.domain))


@dataclass(frozen=True)
class RunningNodes:
    processes: Sequence[RosProcess] = ()

    @property
    def pids(self) -> list[int]:
        return [process.pid for process in self.processes]

    @property
    def sightings(self) -> list[Sighting]:
        return [process.sighting for process in self.processes]

    def joined(self, variant: Variant, ros: Ros) -> Variant:
        """The variant under which a program hears them, and can load their message types."""
        if not self.processes:
            return variant
        first = self.processes[0]
        (rmw,) = first.sighting.rmws
        if variant.rmw not in (None, rmw):
            raise InvalidMeasurement(
                f"the running nodes use {rmw}, not {variant.rmw}; restart them with that"
            )
        env: dict[str, str | None] = {name: first.variables.get(name) for name in _DISCOVERY}
        env |= {name: value for name, value in first.variables.items() if _MIDDLEWARE.fullmatch(name)}
        paths = [ros.run('printf %s "${LD_LIBRARY_PATH-}"').stdout]
        paths += [process.variables.get("LD_LIBRARY_PATH", "") for process in self.processes]
        folders = dict.fromkeys(filter(None, ":".join(paths).split(":")))
        env |= {"ROS_DOMAIN_ID": first.domain, "LD_LIBRARY_PATH": ":".join(folders)}
        return variant.but(rmw=rmw, env=env | variant.env)

    def members(self, snapshot: Snapshot) -> Iterator[Process]:
        names = {process.pid: process.name for process in self.processes}
        return (replace(each, name=names[each.id]) for each in snapshot.processes if each.id in names)

    def require_present(self, window: Window) -> None:
        present = {process.id for process in window.before.processes}
        if gone := [process for process in self.processes if process.pid not in present]:
            raise SoftwareCrash(f"{gone[0].name} (pid {gone[0].pid}) died before the window opened")
