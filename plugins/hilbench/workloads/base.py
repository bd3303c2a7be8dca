"""The two things that a board can be asked to run: a workload, which measures, and a load, which disturbs."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from pydantic import BaseModel

from hilbench.errors import InputError
from hilbench.measurement.measurement import Check, Measurement
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.outcome import JobOutcome, Outcome, Window
from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.settings import Settings
from hilbench.workloads.site import Site

SHORTEST_WINDOW = 2
"""Seconds that it takes to see a tool's threads at work."""
TRACE_SWITCH = "/sys/kernel/debug/tracing/tracing_on"
"""Writing 0 to it stops the kernel's trace."""


@dataclass(frozen=True)
class Needs:
    """What the limits that are known before a run ask of that run."""

    reach: Quantity | None = None
    """The largest latency that a histogram must be able to tell apart."""
    stop_above: int | None = None
    """Microseconds. A tool that can stop at the first sample above this should."""
    traced: bool = False
    """The kernel is tracing, and the tool should stop that too."""


class Interim(NamedTuple):
    """How to read a long run whose jobs go on through all of its windows.

    Both get the run so far as one window. Of a job's `streams` they get only what is new.
    """

    so_far: Callable[[Outcome], Measurement]
    """After each window but the last. It sees the board's own jobs, and the plan as a plain `Plan`."""
    final: Callable[[Outcome], Measurement]
    """After the last, in place of `evaluate`."""


class Workload(Settings):
    """The base of every workload. It turns settings into jobs, and their output into a measurement."""

    tool: ClassVar[str]
    """The name of the tool, as records and reports show it."""
    periodic: ClassVar[bool] = False
    """The samples are departures from a schedule, so `jitter.max` is `latency.max`."""
    marks_trace: ClassVar[bool] = False
    """The workload follows `Needs.traced`."""

    @abstractmethod
    def plan(self, board: Site, needs: Needs) -> Plan:
        """Returns the jobs to run on `board`, set up so that they meet `needs`.

        Raises InvalidMeasurement if the board cannot run the workload as asked.
        """

    @abstractmethod
    def evaluate(self, outcome: Outcome) -> Measurement:
        """Returns the figures in `outcome`, with the workload's own validity checks.

        Raises InvalidMeasurement if there are no figures.
        """

    def split(self, count: int) -> Sequence[tuple["Workload", int]]:
        """Shorter workloads, each with its number of turns, whose latencies add up to this one's.

        There are at most `count` turns, the longest first. Their plans may differ in length and in the
        measuring jobs' arguments. Nothing, for a workload that must run in one window.
        """
        return ()

    def add_values(
        self, so_far: Mapping[str, Quantity], window: Mapping[str, Quantity]
    ) -> dict[str, Quantity]:
        """Those of the values that add up over the turns of `split`. `so_far` is empty for the first."""
        return {}

    def interim(self) -> Interim | None:
        """For one long run of a workload that must not be restarted. None keeps such a run in one window."""
        return None

    def explain(self, job: JobOutcome) -> str | None:
        """Returns the cause and the remedy for a `job` that failed, if the workload knows its messages."""
        return None


class HostWorkload(Workload):
    """A workload that the host carries out and times itself. No job runs, so no job's checks are made."""

    @abstractmethod
    def conduct(self, board: Site) -> Measurement:
        """Measures `board`, and returns the figures with the workload's own validity checks.

        Raises InvalidMeasurement if there are no figures.
        """

    def plan(self, board: Site, needs: Needs) -> Plan:
        return Plan(jobs=(), seconds=0, open_ended=True)

    def evaluate(self, outcome: Outcome) -> Measurement:
        raise InputError(f"{type(self).__name__} runs no job, so it cannot be a part of another workload")


class Load(Settings):
    """The base of every load. A load runs in the background of a measurement."""

    tool: ClassVar[str]
    """The name of the tool, as records and reports show it."""

    @abstractmethod
    def job(self, board: Site) -> Job:
        """Returns the background job to run on `board`. The job needs no end of its own."""

    @abstractmethod
    def verify(self, job: JobOutcome, window: Window) -> list[Check]:
        """Returns checks of whether `job`, which stayed alive, also did its work during `window`."""


def default_settings(workload: Workload, loads: Sequence[Load]) -> tuple[str, ...]:
    """For `Record.defaults`."""
    return (*_at_default(workload, "settings"), *_at_default(list(loads), "loads"))


def _at_default(value: object, path: str) -> Iterator[str]:
    if isinstance(value, BaseModel):
        changed = value.model_dump(exclude_defaults=True)
        for name in type(value).model_fields:
            if name not in changed:
                yield f"{path}.{name}"
            yield from _at_default(getattr(value, name), f"{path}.{name}")
    elif isinstance(value, dict | list | tuple):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _at_default(inner, f"{path}.{key}")


def shares(total: int, count: int, least: int) -> list[tuple[int, int]]:
    """Cuts it into at most `count` whole shares, none below `least`. Each size, and how many have it."""
    count = max(1, min(count, total // least))
    size, larger = divmod(total, count)
    return [(size + 1, larger), (size, count - larger)] if larger else [(size, count)]
