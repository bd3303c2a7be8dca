"""Holds each finished window to every check and to the maxima, and makes the record of them all."""

from collections.abc import Sequence

from hilbench.board.board import Board
from hilbench.budget.judge import judge
from hilbench.budget.judgement import Judgement
from hilbench.experiment.appraisal import Appraisal
from hilbench.experiment.validity import FULL_LENGTH
from hilbench.experiment.windows.reader import PlannedRun, RunReader
from hilbench.experiment.windows.window_total import WindowTotal, conditions_of
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.model import Model
from hilbench.measurement.record import Record
from hilbench.measurement.samples import require_samples
from hilbench.supervisor.transcript import Transcript
from hilbench.workloads.cost.growth import with_growth_under_test
from hilbench.workloads.formats import COMPLETE
from hilbench.workloads.plan import Plan
from hilbench.workloads.rt.placement import THREADS_SEEN

# What a tool that stopped itself at a spike cannot meet.
NEED_THE_WHOLE_WINDOW = (FULL_LENGTH, COMPLETE, THREADS_SEEN, "no break")


class HostReading(Model):
    """What an apparatus measured in one window. It is stored with the board's files for that window."""

    measurement: Measurement
    start: float
    seconds: float


class WindowReader(RunReader):
    def __init__(self, run: PlannedRun) -> None:
        super().__init__(run)
        chain, workload = run.chain, run.chain.parts[0].workload
        self._run = run
        self._chain = chain
        self._total = WindowTotal(run.blank, chain.count, chain.seconds_from(1), workload.add_values)
        self._appraisal = Appraisal(run.board, workload, {})
        self._measurement: Measurement | None = None
        self._worst: Transcript | None = None
        self._highest = 0.0

    @property
    def broken(self) -> bool:
        return self._chain.can_stop and self.judgement is not None and self.judgement.verdict == "fail"

    @property
    def has_all(self) -> bool:
        return self.done == self._chain.count

    @property
    def has_invalid_spike(self) -> bool:
        window = self._measurement
        if window is None or not window.faults or not self._maxima:
            return False
        return judge(window.replace(checks=()), self._maxima).verdict == "fail"

    @property
    def elapsed(self) -> float:
        windows = self._total.windows
        return windows[-1].start + windows[-1].seconds if windows else self._appraisal.seconds or 0

    def read_packed(self, packed: bytes) -> None:
        plan = self._chain.part_of(self.done + 1).plan
        transcript = self.packed.open(packed, self._run.jobs_with(plan))
        self.read([transcript])
        if (maximum := self._total.windows[-1].max or 0) >= self._highest:
            self._worst, self._highest = transcript, maximum

    def read(self, transcripts: Sequence[Transcript]) -> None:
        """The next window, as the supervisor of each peer and then that of the board saw it."""
        part, own = self._chain.part_of(self.done + 1), transcripts[-1]
        appraisal = Appraisal(self._board, part.workload, self._loads)
        self._appraisal = appraisal
        outcome = appraisal.outcome(part.plan, transcripts, self._blank.board.tuning)
        reading = HostReading.model_validate_json(own.files["reading"]) if "reading" in own.files else None
        figures = part.workload.evaluate(outcome) if reading is None else reading.measurement
        figures = with_growth_under_test(require_samples(figures), outcome)
        measurement, judgement = self._judged(appraisal.applied_to(figures))
        if self._chain.count > 1:
            start, seconds = (
                _sampling_time(part.plan, own) if reading is None else (reading.start, reading.seconds)
            )
            board = conditions_of(appraisal.fingerprints[self._board], self._blank.board)
            measured = appraisal.measured_seconds or 0
            self._total.add(
                measurement, board, start, seconds, part.plan.lead_in, measured, appraisal.load_cpus
            )
        self._temperatures.add(appraisal.opened, appraisal.heat, as_one_point=self._chain.count > 1)
        self._measurement, self.judgement = measurement, judgement
        self.span = self.span[0] if self.span else outcome.window.before.uptime, outcome.window.after.uptime
        self.threads = outcome.window.threads
        self.done += 1

    def record(self, peers: Sequence[Board], notes: Sequence[str], failure: str | None) -> Record:
        record = self._record(peers, notes, failure)
        if not self.done:
            return record
        return record.model_copy(update={"measurement": self._temperatures.applied_to(record.measurement)})

    def _record(self, peers: Sequence[Board], notes: Sequence[str], failure: str | None) -> Record:
        if self._chain.count > 1:
            return self._total.record(*notes, *self.packed.notes, failure=failure)
        # A single window keeps its figures and its checks, even if it is invalid.
        appraisal, seen = self._appraisal, self._appraisal.fingerprints
        measurement = self._measurement or appraisal.applied_to(self._blank.measurement)
        return self._blank.model_copy(
            update={
                "board": seen.get(self._board, self._blank.board),
                "peers": tuple(seen.get(peer, peer.fingerprint) for peer in peers),
                "seconds": appraisal.seconds,
                "measured_seconds": appraisal.measured_seconds,
                "load_cpus": tuple(sorted(appraisal.load_cpus)),
                "measurement": measurement.with_failure(failure).with_notes(*notes),
            }
        )

    def streamed_output(self) -> dict[str, bytes]:
        """What the jobs wrote in the last packed window, and in the worst."""
        output = super().streamed_output()
        if self._worst is not None and self._worst is not self.packed.latest:
            output |= {f"{title}, worst window": data for title, data in self._worst.job_output().items()}
        return output

    def _judged(self, window: Measurement) -> tuple[Measurement, Judgement | None]:
        """Holds the run so far against the maxima. A tool may stop at one that is broken."""
        if not self._maxima:
            return window, None
        excusable = NEED_THE_WHOLE_WINDOW if self._chain.can_stop else ()
        excused = window.replace(
            checks=tuple(c for c in window.checks if c.passed or c.name not in excusable)
        )
        judgement = judge(excused if excused.faults else self._total.including(excused), self._maxima)
        return excused if judgement.verdict == "fail" else window, judgement


def _sampling_time(plan: Plan, transcript: Transcript) -> tuple[float, float]:
    """When the tool began to take samples, and for how many seconds."""
    times = next(
        log for job, log in zip(transcript.jobs, transcript.log.jobs, strict=True) if not job.background
    )
    # A tool that is given a duration spends the rest of its time on starting and ending.
    lasted = times.seconds if plan.open_ended else min(times.seconds, plan.seconds)
    return (times.started or 0) + plan.lead_in, max(lasted - plan.lead_in, 0)
