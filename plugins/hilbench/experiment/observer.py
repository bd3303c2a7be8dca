"""What a board tells, and asks of, whoever runs the test."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext

from hilbench.budget.judgement import Judgement
from hilbench.budget.limit import Limit
from hilbench.measurement.record import Record
from hilbench.workloads.base import Needs
from hilbench.workloads.plan import Plan

KERNEL_LOG = "kernel log"
KERNEL_TRACE = "kernel trace"
"""How the titles of those raw outputs begin."""
INTERRUPTED = "the run was interrupted"
"""The fault in the record of a long run that Ctrl-C ended."""


class Observer:
    """As it stands, it asks for nothing and keeps nothing."""

    test = ""
    """Who measures."""
    window: float | None = None
    """The longest window in seconds, for a measurement that names none."""

    def step(self, title: str) -> AbstractContextManager[object]:
        return nullcontext()

    def needs(self, name: str | None) -> Needs:
        """What the limits for that measurement ask of a run."""
        return Needs()

    def approve(self, plan: Plan, name: str | None) -> None:
        """Raises InvalidMeasurement for a run that could not answer its limits."""

    def maxima(self, name: str | None, own: Limit | None) -> list[Limit]:
        """The limits at which that measurement stops early. `own` is the one that it was given."""
        return [] if own is None else [own]

    def advanced(self, record: Record, count: int, seconds_left: float) -> None:
        """The record so far of a run in `count` windows: at its start, and after each."""

    def judged(self, judgement: Judgement) -> None:
        """A measurement broke a limit that it was to stop at."""

    def failed(self, error: Exception) -> None:
        """A measurement or a tuning that the test asked for did not happen."""

    def recorded(self, record: Record, raw_output: Mapping[str, bytes]) -> None:
        """Called for invalid measurements too."""
