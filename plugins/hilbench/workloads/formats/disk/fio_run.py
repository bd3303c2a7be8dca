"""What each of fio's output formats says of a run. Times are in nanoseconds."""

from dataclasses import dataclass, field
from fractions import Fraction

DIRECTIONS = ("read", "write", "trim")
MIXED = "mixed"
"""All directions in one, from `unified_rw_reporting`."""


@dataclass
class Times:
    min: int
    mean: float
    max: int
    error: int = 0
    """How far the true maximum may lie from the printed one, where that is over a microsecond."""
    count: int = 0
    percentiles: dict[Fraction, int] = field(default_factory=dict)
    """By percent."""
    bins: dict[int, int] = field(default_factory=dict)
    """How many samples fio rounds to each value."""


@dataclass
class Transfer:
    """One direction of one job."""

    direction: str
    milliseconds: int
    iops: float
    bytes_per_second: float
    count: int = 0
    times: dict[str, Times] = field(default_factory=dict)
    """By fio's names: `slat` for submission, `clat` for completion, `lat` for both."""
    iops_error: float = 0
    bytes_error: float = 0
    """How far the true rates may lie from the printed ones."""


@dataclass
class FioJob:
    name: str
    group: int
    error: str = ""
    transfers: list[Transfer] = field(default_factory=list)
    sync: Times | None = None
    planned_seconds: float | None = None
    """For a job that was to run for a set time."""
    has_count: bool = True
    """Otherwise the counts are worked out from the rates."""

    @property
    def seconds(self) -> float:
        return max((each.milliseconds for each in self.transfers), default=0) / 1000
