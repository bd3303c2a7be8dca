"""The versioned record of one measurement. Every report derives from it."""

from datetime import datetime
from typing import Literal

from pydantic import Field, JsonValue, field_validator

from hilbench.measurement.measurement import Measurement
from hilbench.measurement.model import Model
from hilbench.measurement.units import added_units, adopt_units

RECORDING = "board.record"
"""Stands for the workload of figures that a test measured itself."""
RECORDED = "recorded by the test, not measured by hilbench"
"""What every output says of them."""


class Fingerprint(Model):
    """The board as it was when measured."""

    name: str
    """The labgrid target."""
    place: str | None = None
    """The coordinator's place behind the target."""
    model: str | None = None
    os: str | None = None
    virtual: bool = False
    """As the board itself reports."""
    kernel: str = ""
    machine: str = ""
    boot_id: str = ""
    cpus: tuple[int, ...] = ()
    memory: int = 0
    """Bytes."""
    command_line: str = ""
    realtime: bool = False
    """The kernel is PREEMPT_RT."""
    jailhouse: tuple[str, ...] = ()
    """Each cell's name and CPUs, where the hypervisor runs."""
    tools: dict[str, str] = {}
    """What each program that ran gives as its version."""
    tuning: dict[str, str] = {}
    """The value that each tuned file was held to."""
    governors: dict[str, str] = {}
    frequencies_khz: dict[str, tuple[int, int]] = {}
    temperatures_celsius: dict[str, tuple[float, float]] = {}
    """The lowest and highest seen in the window, as for the frequencies."""


class WindowSummary(Model):
    """One finished window of a long measurement. Times are in seconds, by the board's clock."""

    start: float
    """Since the first window began."""
    seconds: float
    gap: float
    """Since the window before it ended. Nothing was measured meanwhile."""
    count: int | None = None
    max: int | float | None = None
    """In the latency's unit. Both are None where the jobs ran on through the windows."""


class Record(Model):
    format: Literal[1] = 1
    id: str
    name: str | None = None
    """Tells a test's measurements apart."""
    started: datetime
    board: Fingerprint
    peers: tuple[Fingerprint, ...] = ()
    workload: str
    settings: dict[str, JsonValue] = {}
    loads: tuple[dict[str, JsonValue], ...] = ()
    """Each load's settings, with its program under `tool`."""
    commands: dict[str, str] = {}
    """Each job's command line, as run."""
    seconds: float | None = None
    """How long the window lasted, or all of them together."""
    windows: tuple[WindowSummary, ...] = ()
    """Empty for a measurement in one window. The timeline `latency.max` has their maxima too."""
    units: dict[str, tuple[str, str]] = Field(default_factory=added_units)
    """Those that the project added, each with its dimension and size. They are read before the figures."""
    measurement: Measurement
    measured_seconds: float | None = None
    """How many of `seconds` were measured and watched: without the tool's start and end, and any stop."""
    load_cpus: tuple[int, ...] = ()
    """Where the loads were seen at work."""
    defaults: tuple[str, ...] | None = None
    """The settings that had their default values, as `settings.variant.rmw` or `loads.0.cpu`."""
    base: "Record | None" = None
    """The other side, if this is the candidate of a comparison."""

    @field_validator("units")
    @classmethod
    def _adopt(cls, units: dict[str, tuple[str, str]]) -> dict[str, tuple[str, str]]:
        adopt_units(units)
        return units

    @property
    def is_recorded(self) -> bool:
        """The test gave the figures, and hilbench did not take them."""
        return self.workload == RECORDING
