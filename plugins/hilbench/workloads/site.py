"""What a workload may ask of a board while it plans a run."""

import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from hilbench.workloads.instruments import Meter, Stimulus


@dataclass(frozen=True)
class Tool:
    """A program on a board."""

    path: str
    help: str
    """What `--help` printed. Version strings mislead, so features are read from here."""
    version: str = ""

    def supports(self, option: str) -> bool:
        return re.search(rf"(?<![\w-]){re.escape(option)}(?![\w-])", self.help) is not None


@dataclass(frozen=True)
class Completed:
    """A finished command. Bytes that are not UTF-8 appear as escapes."""

    status: int
    stdout: str
    stderr: str


class Site(Protocol):
    """A board as a workload sees it, or the host acting as a peer."""

    @property
    def name(self) -> str:
        """The target's name."""

    @property
    def cpus(self) -> tuple[int, ...]:
        """The CPUs that are online."""

    @property
    def memory(self) -> int:
        """Total memory in bytes."""

    @property
    def address(self) -> str:
        """Where other boards reach this one."""

    @property
    def options(self) -> Mapping[str, object]:
        """The target's options in the place file."""

    @property
    def workdir(self) -> str:
        """A private folder that may hold caches."""

    @property
    def boot_id(self) -> str:
        """When it changes, what was put in `workdir` may be gone."""

    @property
    def peer(self) -> "Site":
        """The other end of a two-board experiment, as the place file names it."""

    def instrument(self, role: str) -> Any:
        """Returns the driver of the instrument that the place file names for `role`."""

    @property
    def generator(self) -> Stimulus: ...

    @property
    def meter(self) -> Meter: ...

    @property
    def pin_volts(self) -> float:
        """The logic level of the pins that those are wired to."""

    def journalled(self, *, undo: str, until_reboot: bool = False) -> AbstractContextManager[None]:
        """Takes a change back by the shell text `undo`. See `Board.journalled`, also for `until_reboot`."""

    def program(self, name: str) -> str:
        """Returns the path of the program `name`. Raises InvalidMeasurement if the board lacks it."""

    def tool(self, name: str) -> Tool:
        """Returns the program `name`, with its `path`, `help`, `version` and `supports(option)`."""

    def has_tool(self, name: str) -> bool:
        """Returns whether the program `name` is available on the board."""

    def run(self, command: str | Sequence[str], *, timeout: float = 60, check: bool = True) -> Completed:
        """Runs `command`. See `Board.run`, also for `timeout` and `check`."""

    def put(self, local: str | Path, remote: str) -> None:
        """Copies the host's file or folder `local` to `remote` on the board."""

    def get(self, remote: str, local: str | Path) -> None:
        """Copies the board's file `remote` to `local` on the host."""
