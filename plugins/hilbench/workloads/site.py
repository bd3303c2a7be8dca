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
    """A board, or the host acting as a peer."""

    @property
    def name(self) -> str: ...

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
        """The driver of the instrument that the place file gives that role."""

    @property
    def generator(self) -> Stimulus: ...

    @property
    def meter(self) -> Meter: ...

    @property
    def pin_volts(self) -> float:
        """The logic level of the pins that those are wired to."""

    def journalled(self, *, undo: str, until_reboot: bool = False) -> AbstractContextManager[None]:
        """For a change. The shell text runs when the block ends, or else when the board is back."""

    def program(self, name: str) -> str:
        """Its path. Raises InvalidMeasurement if the board lacks it."""

    def tool(self, name: str) -> Tool:
        """The same, with what it says of itself."""

    def has_tool(self, name: str) -> bool: ...

    def run(self, command: str | Sequence[str], *, timeout: float = 60, check: bool = True) -> Completed:
        """Runs shell text, or an argument list that is quoted for you."""

    def put(self, local: str | Path, remote: str) -> None:
        """Copies a file or folder to the board."""

    def get(self, remote: str, local: str | Path) -> None:
        """Copies a file from the board."""
