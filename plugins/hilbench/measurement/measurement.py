"""What one run of a workload showed, and whether it can be believed."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import model_validator
from typing_extensions import Self

from hilbench.errors import InvalidMeasurement, SoftwareCrash
from hilbench.measurement.catalogue import UNPROVEN
from hilbench.measurement.change.interval import Look
from hilbench.measurement.flow.model import Flow
from hilbench.measurement.latency import Latency
from hilbench.measurement.model import Model
from hilbench.measurement.quantity import Quantity
from hilbench.measurement.spelling import suggest


class Check(Model):
    """One reason to believe a measurement, or not to."""

    name: str
    passed: bool
    detail: str
    """What was seen. For a failed check: the cause and the remedy, as a sentence that stands alone."""
    crash: bool = False
    """If it failed, the software under test is the cause, and no retry may hide that."""


class Unobserved(Model):
    """A check that could not be made. It is neither held nor broken, so it stands apart from the others."""

    name: str
    detail: str
    """Why not, and the remedy, as a sentence that stands alone. Outputs show equal ones once a run."""


class Timeline(Model):
    """One figure over time."""

    name: str
    unit: str
    points: tuple[tuple[float, float], ...]
    """Seconds since the start, and the value."""


class Range(Model):
    """A figure that the output only pins between two values."""

    low: Quantity
    high: Quantity
    reason: str


class Rounds(Model):
    """The figures of a comparison's two sides, round by round."""

    base: tuple["Measurement", ...]
    candidate: tuple["Measurement", ...]
    look: Look
    seconds: float
    """How long all of them took, with what lies between the windows."""


class Try(Model):
    """One measurement of a search."""

    label: str
    verdict: Literal["pass", "fail", "invalid"]
    detail: str
    cost: Quantity | None = None

    def __str__(self) -> str:
        return f"{self.label} ({self.verdict}): {self.detail}"


class Search(Model):
    tries: tuple[Try, ...]
    winner: str | None = None


class Measurement(Model):
    tool: str
    latency: Latency | None = None
    distributions: dict[str, Latency] = {}
    """Other samples by name, in any unit. `path[drive].latency` gives `path[drive].latency.p99`, `.max`, ...

    `unavailable` may hold such a name too, for all of its metrics.
    """
    values: dict[str, Quantity] = {}
    """Every other metric by name: `cpu`, `rss.max`, `throughput`, `throughput[0]`, ..."""
    unavailable: dict[str, str] = {}
    """Metrics that the tool can give but this run did not, each with the reason."""
    ranges: dict[str, Range] = {}
    """Limits on these metrics are judged by the range, whatever `values` shows."""
    timelines: tuple[Timeline, ...] = ()
    flow: Flow | None = None
    """Of ROS 2 nodes that were traced."""
    checks: tuple[Check, ...] = ()
    """Those that held and those that are broken."""
    notes: tuple[str, ...] = ()
    """Findings and caveats that every output shows beside the figures."""
    unobserved: tuple[Unobserved, ...] = ()
    unproven: bool = False
    """Zero-copy could be neither proven nor disproven, and the test accepts that."""
    rounds: Rounds | None = None
    """Of a comparison, whose other figures are the candidate's."""
    search: Search | None = None

    @model_validator(mode="after")
    def _recognise_old_unproven(self) -> Self:
        """Records of older versions say it only in a note."""
        if any(note.startswith(UNPROVEN) for note in self.notes):
            object.__setattr__(self, "unproven", True)
        return self

    @property
    def faults(self) -> list[str]:
        """Why the measurement is invalid. Empty for a valid one."""
        return [check.detail for check in self.checks if not check.passed]

    def require_valid(self) -> None:
        """Raises InvalidMeasurement, with every cause."""
        if self.faults:
            is_crash = any(check.crash and not check.passed for check in self.checks)
            raise (SoftwareCrash if is_crash else InvalidMeasurement)("\n".join(self.faults))

    def replace(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)

    def with_checks(self, *checks: Check | Unobserved) -> Self:
        return self.replace(
            checks=(*self.checks, *(check for check in checks if isinstance(check, Check))),
            unobserved=tuple(
                dict.fromkeys((*self.unobserved, *(each for each in checks if isinstance(each, Unobserved))))
            ),
        )

    def with_failure(self, cause: str | None) -> Self:
        """For a run that did not get to its end, if there is a cause."""
        return (
            self if cause is None else self.with_checks(Check(name="completed", passed=False, detail=cause))
        )

    def unmet(self, required: Sequence[str], origin: str) -> list[Check]:
        """A broken check for each of those that `origin` requires and that was not observed."""
        made = [check.name for check in self.checks]
        reasons = {each.name: f"it could not be observed: {each.detail}" for each in self.unobserved}
        for name in required:
            if name not in made and name not in reasons:
                reasons[name] = (
                    f"{self.tool} has no such check; {suggest(name, dict.fromkeys([*made, *reasons]))}"
                )
        return [
            Check(
                name=name, passed=False, detail=f"{origin} requires the check {name!r}, but {reasons[name]}"
            )
            for name in required
            if name in reasons
        ]

    def with_notes(self, *notes: str) -> Self:
        return self.replace(notes=(*self.notes, *notes))
