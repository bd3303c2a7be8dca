"""Holds each finished window to the checks of a whole measurement, and adds it to the tally."""

from collections.abc import Mapping, Sequence

from hilbench.board.machine import Machine
from hilbench.budget.judge import judge
from hilbench.budget.limit import Limit
from hilbench.experiment.appraisal import Appraisal
from hilbench.experiment.validity import FULL_LENGTH
from hilbench.experiment.window_total import WindowTotal
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.model import Model
from hilbench.measurement.record import Record
from hilbench.supervisor.chain import Chain
from hilbench.supervisor.transcript import Transcript
from hilbench.supervisor.window_stream import unpack
from hilbench.workloads.base import Load
from hilbench.workloads.formats import COMPLETE
from hilbench.workloads.plan import Job
from hilbench.workloads.rt.placement import THREADS_SEEN

# What a tool that stopped itself at a spike cannot meet.
_NEED_THE_WHOLE_WINDOW = (FULL_LENGTH, COMPLETE, THREADS_SEEN, "no break")


class HostReading(Model):
    """What an apparatus measured in one window. It is stored with the board's files for that window."""

    measurement: Measurement
    start: float
    seconds: float


class WindowReader:
    def __init__(
        self,
        board: Machine,
        blank: Record,
        chain: Chain,
        loads: Sequence[tuple[Load, Job]],
        maxima: Sequence[Limit],
    ) -> None:
        self.tally = WindowTotal(blank, chain.count, chain.seconds_from(1))
        self.latest: Transcript | None = None
        self.worst: Transcript | None = None
        self.broken = False
        """One of the maxima is."""
        self._board = board
        self._blank = blank
        self._chain = chain
        self._loads = loads
        self._maxima = maxima
        self._highest = 0.0

    def read(self, packed: bytes) -> None:
        """Raises InvalidMeasurement for a window that cannot be trusted."""
        part = self._chain.part_of(len(self.tally.windows) + 1)
        plan, jobs = part.plan, [*part.plan.jobs, *(job for _, job in self._loads)]
        files = unpack(packed)
        if self.latest is not None:
            files |= _opened_with(self.latest.files, files)
        transcript = self.latest = Transcript(self._board, jobs, files)
        appraisal = Appraisal(self._board, part.workload, {job.name: load for load, job in self._loads})
        appraisal.require_complete(transcript)
        outcome = appraisal.outcome(plan, [transcript], self._blank.board.tuning)
        if "reading" in transcript.files:
            reading = HostReading.model_validate_json(transcript.files["reading"])
            measurement, start, seconds = reading.measurement, reading.start, reading.seconds
        else:
            measurement = part.workload.evaluate(outcome)
            times = next(
                log for job, log in zip(jobs, transcript.log.jobs, strict=True) if not job.background
            )
            # A tool that is given a duration spends the rest of its time on starting and ending.
            lasted = times.seconds if plan.open_ended else min(times.seconds, plan.seconds)
            start, seconds = (times.started or 0) + plan.lead_in, max(lasted - plan.lead_in, 0)
        measurement = appraisal.applied_to(measurement)
        kept = tuple(c for c in measurement.checks if c.passed or c.name not in _NEED_THE_WHOLE_WINDOW)
        is_broken = (
            bool(self._maxima) and judge(measurement.replace(checks=kept), self._maxima).verdict == "fail"
        )
        # The board may have booted again since, so only what was read in the window is taken from it.
        seen = appraisal.fingerprints[self._board].model_dump(
            include={"governors", "frequencies_khz", "temperatures_celsius"}
        )
        board = self._blank.board.model_copy(update=seen)
        self.tally.add(
            measurement.replace(checks=kept) if is_broken else measurement,
            board,
            start,
            seconds,
            plan.lead_in,
            appraisal.measured_seconds or 0,
            appraisal.load_cpus,
        )
        self.broken = is_broken
        if self.tally.windows[-1].max >= self._highest:
            self.worst, self._highest = transcript, self.tally.windows[-1].max


def _opened_with(earlier: Mapping[str, bytes], files: Mapping[str, bytes]) -> dict[str, bytes]:
    """One window's last readings are the next one's first. That shortens the gap, and watches over it."""
    heading, _, snapshots = files.get("snapshots", b"").partition(b"\n")
    last_snapshot = earlier["snapshots"].rpartition(b" snapshot after\n")[2]
    last_health = earlier["health"].split(b"\nend\n")[-2]
    return {
        "snapshots": heading + b"\n" + last_snapshot + snapshots,
        "health": last_health + b"\nend\n" + files.get("health", b""),
        "times.before": earlier.get("times.after", b""),
    }
