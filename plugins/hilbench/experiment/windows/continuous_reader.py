"""Holds each window of a continuous run to the board's checks, and makes the record of the whole."""

from collections.abc import Sequence
from dataclasses import replace

from hilbench.board.board import Board
from hilbench.budget.judge import judge
from hilbench.errors import BoardFault
from hilbench.experiment import continuity
from hilbench.experiment.appraisal import Appraisal
from hilbench.experiment.windows.joined_window import JoinedWindow
from hilbench.experiment.windows.reader import PlannedRun, RunReader
from hilbench.experiment.windows.window_total import WindowNotes, conditions_of, spanning
from hilbench.measurement.measurement import Measurement, Unobserved
from hilbench.measurement.record import Fingerprint, Record, WindowSummary
from hilbench.measurement.samples import require_samples
from hilbench.supervisor.transcript import Transcript
from hilbench.workloads.cost.growth import with_growth_under_test
from hilbench.workloads.outcome import Outcome

_PROVISIONAL = "these are the figures so far; the jobs' final reports, and the checks on those, are missing"


class ContinuousReader(RunReader):
    """The jobs go on through all the windows, so a maximum is judged only at the end."""

    def __init__(self, run: PlannedRun) -> None:
        super().__init__(run)
        self._workload, self._plan = run.chain.parts[0].workload, run.chain.parts[0].plan
        interim = self._workload.interim()
        assert interim is not None
        self._interim = interim
        self._jobs = [job for job in run.jobs_with(self._plan) if job.on in (None, run.board)]
        self._joined = JoinedWindow()
        self._notes = WindowNotes()
        self._windows: list[WindowSummary] = []
        self._fingerprints: dict[Board, Fingerprint] = {}
        self._measurement = run.blank.measurement
        self._unobserved: dict[Unobserved, None] = {}
        self._measured = 0.0
        self._load_cpus: set[int] = set()
        self._last: Transcript | None = None
        self._is_final = False

    @property
    def has_all(self) -> bool:
        return self._last is not None

    @property
    def elapsed(self) -> float:
        return round(self._windows[-1].start + self._windows[-1].seconds, 2) if self._windows else 0

    def read_packed(self, packed: bytes) -> None:
        transcript = self.packed.open(packed, self._jobs)
        if "last" in transcript.log.remarks:
            self._last = transcript  # it is read together with what the jobs write as they end
        else:
            self._read_so_far(transcript)
        self.done += 1

    def read_without_ending(self) -> None:
        """For a run whose jobs' final output is gone."""
        if self._last is not None:
            self._read_so_far(self._last)

    def read(self, transcripts: Sequence[Transcript]) -> None:
        if self._last is None:
            raise BoardFault(f"the last window's file is missing; is {self._board.workdir} full?")
        *peers, own = transcripts
        files = {**self._last.files, "log": own.files["log"]}
        for number, job in enumerate(self._jobs):
            for name in ("stdout", "stderr", *job.outputs):
                path = f"{number}/{name}"
                streamed = files.pop(path, b"")
                if path in own.files:
                    files[path] = (streamed if name in job.streams else b"") + own.files[path]
        appraisal, outcome = self._appraise(
            [*peers, Transcript(self._board, self._jobs, files)], is_last=True
        )
        figures = require_samples(self._interim.final(outcome))
        self._add(appraisal, outcome, with_growth_under_test(figures, outcome), is_last=True)
        self._is_final = True
        if self._maxima:
            self.judgement = judge(self._measurement, self._maxima)

    def record(self, peers: Sequence[Board], notes: Sequence[str], failure: str | None) -> Record:
        measurement = self._measurement
        if count := len(self._windows):
            measurement = self._temperatures.applied_to(measurement).with_notes(
                f"measured in {count} windows, with no gap and no restart; the board was checked in each",
                *([] if self._is_final else [_PROVISIONAL]),
                *self._notes.of(count),
            )
        planned = self._measured if self._plan.open_ended else self._plan.seconds
        return self._blank.model_copy(
            update={
                "board": self._fingerprints.get(self._board, self._blank.board),
                "peers": tuple(self._fingerprints.get(peer, peer.fingerprint) for peer in peers),
                "seconds": self.elapsed or None,
                "measured_seconds": round(min(self._measured, planned), 2) or None,
                "load_cpus": tuple(sorted(self._load_cpus)),
                "windows": tuple(self._windows),
                "measurement": measurement.with_failure(failure).with_notes(*notes, *self.packed.notes),
            }
        )

    def _read_so_far(self, transcript: Transcript) -> None:
        appraisal, outcome = self._appraise([transcript], is_last=False)
        # The board's fault comes first: it may be the cause of the workload's.
        appraisal.applied_to(self._blank.measurement).require_valid()
        self._add(appraisal, outcome, self._interim.so_far(outcome), is_last=False)

    def _appraise(self, transcripts: Sequence[Transcript], *, is_last: bool) -> tuple[Appraisal, Outcome]:
        appraisal = Appraisal(self._board, self._workload, self._loads)
        # Only the end can tell whether the run had its full length.
        plan = self._plan if is_last else replace(self._plan, open_ended=True)
        outcome = appraisal.outcome(plan, transcripts, self._blank.board.tuning)
        return appraisal, replace(outcome, plan=self._plan, window=self._joined.add(outcome.window))

    def _add(self, appraisal: Appraisal, outcome: Outcome, figures: Measurement, *, is_last: bool) -> None:
        notes, appraisal.notes = appraisal.notes, []
        measurement = self._with_earlier(appraisal.applied_to(figures), outcome)
        if not is_last:  # a finished run keeps its figures and its checks, even if it is invalid
            measurement.require_valid()
        self._measurement = measurement
        self.span = outcome.window.before.uptime, outcome.window.after.uptime
        start = round(appraisal.opened - outcome.window.before.uptime, 2)
        self._windows.append(WindowSummary(start=start, seconds=appraisal.seconds or 0, gap=0))
        self._notes.add(len(self._windows), notes)
        self._temperatures.add(appraisal.opened, appraisal.heat, as_one_point=True)
        self._measured += appraisal.measured_seconds or 0
        self._load_cpus |= appraisal.load_cpus
        own = conditions_of(appraisal.fingerprints[self._board], self._blank.board)
        earlier = self._fingerprints.get(self._board, own)
        self._fingerprints = appraisal.fingerprints | {self._board: spanning(earlier, own)}
        self._unobserved |= dict.fromkeys(appraisal.applied_to(self._blank.measurement).unobserved)

    def _with_earlier(self, measurement: Measurement, outcome: Outcome) -> Measurement:
        """A check is held only if every window could make it, and a thread may move just between two."""
        own = [job for name, job in outcome.jobs.items() if job.job in self._jobs and name not in self._loads]
        moved = continuity.never_moved(outcome.window, own)
        blind = {each.name for each in self._unobserved}
        checks = tuple(check for check in measurement.checks if not (check.passed and check.name in blind))
        return measurement.replace(checks=checks).with_checks(
            *self._unobserved, *([] if moved.passed or measurement.faults else [moved])
        )
