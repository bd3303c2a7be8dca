"""What the rt-tests programs have in common: length, CPUs, JSON, and the checks of a run."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, Field, model_validator
from typing_extensions import Self

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.measurement.measurement import Check, Measurement
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.base import SHORTEST_WINDOW, Needs, Workload, shares
from hilbench.workloads.formats import COMPLETE, Hints, read_output
from hilbench.workloads.formats.rt.messages import diagnose
from hilbench.workloads.outcome import JobOutcome, Outcome
from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.rt.placement import verify_placement
from hilbench.workloads.settings import Count, Duration, whole
from hilbench.workloads.site import Site, Tool
from hilbench.workloads.thread_span import Placement, listed

_JSON = "result.json"
_CPUS = "HILBENCH_CPUS"
"""The job's environment says where the plan put it, since a default depends on the board."""
_DEFAULT_SECONDS = 10
_LOOPS_IN_A_WINDOW = 10
_LOOP_OVERHEAD, _LEAST_SHARE_OF_LOOPS = 200e-6, 0.6
_INT_MAX = 2**31 - 1


def _whole_number_of(unit: str) -> AfterValidator:
    """The tools stop reading at the first character that is not a digit: to them, 500ms is 500 minutes."""

    def validate(setting: str) -> str:
        if whole(setting, unit) > _INT_MAX:
            raise InputError(f"{setting!r} is more than the tool can count")
        return setting

    return AfterValidator(validate)


def _distinct(cpus: tuple[int, ...]) -> tuple[int, ...]:
    if not cpus or list(cpus) != sorted(set(cpus)):
        raise InputError("list each CPU once, in rising order, which is how the tool numbers its threads")
    return cpus


Seconds = Annotated[Duration, _whole_number_of("s")]
Microseconds = Annotated[Duration, _whole_number_of("us")]
Cpus = Annotated[tuple[Count, ...], AfterValidator(_distinct)]
Threads = Annotated[int, Field(strict=True, ge=1, le=255)]


class RtProgram(Workload):
    duration: Seconds | None = None
    """How long the tool runs, in whole seconds. By default, 10 s."""

    @property
    def seconds(self) -> int:
        return whole(self.duration, "s") if self.duration else _DEFAULT_SECONDS

    @abstractmethod
    def placements(self, cpus: Sequence[int]) -> list[Placement]:
        """One for each measuring thread."""

    def split(self, count: int) -> Sequence[tuple[Workload, int]]:
        sizes = shares(self.seconds, count, self._shortest_window())
        return [(self.model_copy(update={"duration": f"{size} s"}), times) for size, times in sizes]

    def _shortest_window(self) -> int:
        return SHORTEST_WINDOW

    def explain(self, job: JobOutcome) -> str | None:
        return diagnose(self.tool, f"{job.text('stderr')}\n{job.text()}")

    def evaluate(self, outcome: Outcome) -> Measurement:
        job = outcome.jobs[self.tool]
        measurement = self._read(job)
        others = tuple(check for check in measurement.checks if check.name != COMPLETE)
        return measurement.replace(checks=others).with_checks(
            self._completeness(measurement, job), self._placement(outcome)
        )

    def _placement(self, outcome: Outcome) -> Check:
        job = outcome.jobs[self.tool]
        return verify_placement(self.tool, self.placements(cpus_of(job.job)), job, outcome.window)

    def _read(self, job: JobOutcome) -> Measurement:
        # A program that rejects an option prints its usage and exits 0, so the messages matter too.
        text = b"\n".join(job.files.get(name, b"") for name in ("stderr", "stdout"))
        hints = Hints(duration=Quantity(value=self.seconds, unit="s"))
        if document := job.files.get(_JSON):
            return read_output(self.tool, document, hints)
        # The text does not name the interval, so it gets the command line that a terminal would have shown.
        return read_output(self.tool, f"{' '.join(job.job.argv)}\n".encode() + text, hints)

    def _completeness(self, measurement: Measurement, job: JobOutcome) -> Check:
        return next(check for check in measurement.checks if check.name == COMPLETE)

    def _job(
        self, tool: Tool, cpus: Sequence[int], options: Sequence[str], prefix: Sequence[str] = ()
    ) -> Job:
        argv = [*prefix, tool.path, *options]
        if tool.supports("--quiet"):
            argv.append("-q")
        if tool.supports("--json"):
            argv.append(f"--json={_JSON}")
        outputs = [_JSON] if tool.supports("--json") else []
        # `_placement` holds its threads to what was asked, which says more than that they changed.
        return Job(self.tool, argv, env={_CPUS: listed(cpus)}, outputs=outputs, keeps_placement=False)


class LoopingProgram(RtProgram):
    """Runs for a duration, or for a number of loops."""

    loops: Annotated[int, Field(strict=True, ge=1, le=_INT_MAX)] | None = None
    """How many loops to run, in place of `duration`."""

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.duration is not None and self.loops is not None:
            raise InputError("give a duration or a number of loops, not both")
        return self

    @property
    @abstractmethod
    def loop_seconds(self) -> float:
        """The least time that one loop takes."""

    def split(self, count: int) -> Sequence[tuple[Workload, int]]:
        if not self.loops:
            return super().split(count)
        sizes = shares(self.loops, count, math.ceil(self._shortest_window() / self.loop_seconds))
        return [(self.model_copy(update={"loops": size}), times) for size, times in sizes]

    def _shortest_window(self) -> int:
        return max(SHORTEST_WINDOW, math.ceil(_LOOPS_IN_A_WINDOW * self.loop_seconds))

    def _length(self) -> str:
        return f"-l{self.loops}" if self.loops else f"-D{self.seconds}"

    def _plan(self, job: Job, series: int, *, distribution: bool = False, stops_itself: bool = False) -> Plan:
        seconds = self.loops * self.loop_seconds if self.loops else self.seconds
        if seconds < self.loop_seconds:
            raise InvalidMeasurement(
                f"{self.tool} would take no samples in {seconds} s, since its interval is "
                f"{self.loop_seconds:g} s; lengthen the duration or shorten the interval"
            )
        return Plan(
            # A periodic tool measures a rest as latency.
            [job if self.periodic else replace(job, wakes_every=self.loop_seconds)],
            seconds,
            open_ended=self.loops is not None,
            samples=[self.loops or round(seconds / self.loop_seconds)] * series,
            distribution=distribution,
            stops_itself=stops_itself,
            snapshot_every=snapshot_every(seconds),
            cpus=cpus_of(job),
        )

    def _completeness(self, measurement: Measurement, job: JobOutcome) -> Check:
        assert measurement.latency is not None
        counts = [series.count for series in measurement.latency.series if not series.excluded]
        if self.loops:
            # Without -q there is only the live display, whose last frame is a little stale.
            stale = 0 if "-q" in job.job.argv else min(0.25 / self.loop_seconds, self.loops / 4)
            passed, seen = max(counts) >= self.loops - stale, f"{max(counts)} of {self.loops} loops"
        else:
            # These tools do not time their sleeps, so the count can only be held to an estimate.
            mean = max(series.mean or 0 for series in measurement.latency.series)
            loop = self.loop_seconds + Quantity(value=mean, unit=measurement.latency.unit).to("s")
            due = self.seconds / (loop + _LOOP_OVERHEAD)
            passed = job.seconds >= self.seconds - 0.05 and max(counts) >= _LEAST_SHARE_OF_LOOPS * due
            seen = f"{max(counts)} loops in {job.seconds:.2f} s of {self.seconds} s"
        detail = f"{self.tool} was cut short: {seen}; find what stopped it, and run it again"
        return Check(name=COMPLETE, passed=passed, detail=seen if passed else detail)


def choose_cpus(board: Site, wanted: int | Sequence[int] | None, threads: int = 1) -> tuple[int, ...]:
    """Without a wish, the last ones: the first CPU takes most of a board's interrupts."""
    if wanted is None:
        return tuple(sorted(board.cpus)[-threads:])
    cpus = (wanted,) if isinstance(wanted, int) else tuple(wanted)
    for cpu in cpus:
        if cpu not in board.cpus:
            raise InvalidMeasurement(
                f"CPU {cpu} does not exist on {board.name}, or is offline; choose from {listed(board.cpus)}"
            )
    return cpus


def histogram_buckets(setting: str, needs: Needs) -> int:
    """Of one microsecond each. A sample that equals a limit must still have a bucket."""
    return max(whole(setting, "us"), math.floor(needs.reach.to("us")) + 1 if needs.reach else 0)


def cpus_of(job: Job) -> list[int]:
    return [int(cpu) for cpu in job.env[_CPUS].split(",")]


def snapshot_every(seconds: float) -> int | None:
    """A few looks at the threads of a long run. Each one disturbs it a little."""
    return int(seconds / 4) if seconds >= 8 else None
