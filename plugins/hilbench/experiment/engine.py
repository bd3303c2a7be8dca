"""One measurement, from a workload's settings to its record."""

import secrets
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime, timezone
from typing import cast

from hilbench.board.machine import Machine
from hilbench.board.tracing import tracing
from hilbench.budget.judge import judge
from hilbench.budget.limit import Limit
from hilbench.errors import InvalidMeasurement
from hilbench.experiment.appraisal import Appraisal
from hilbench.experiment.long_run import LongRun
from hilbench.experiment.maxima import highest_allowed
from hilbench.experiment.observer import INTERRUPTED, KERNEL_LOG, Observer
from hilbench.experiment.validity import tool_versions
from hilbench.measurement.measurement import Check, Measurement
from hilbench.measurement.record import Record
from hilbench.measurement.samples import require_samples
from hilbench.supervisor.chain import Chain, cut
from hilbench.supervisor.run import SupervisedRun
from hilbench.supervisor.run_files import check_jobs, command_line, run_deadline
from hilbench.supervisor.transcript import Transcript
from hilbench.workloads.base import Load, Needs, Workload
from hilbench.workloads.plan import Job, Plan


class Experiment:
    def __init__(
        self, board: Machine, workload: Workload, loads: Sequence[Load], name: str | None, observer: Observer
    ) -> None:
        self._board = board
        self._workload = workload
        self._loads = loads
        self._name = name
        self._observer = observer
        self._id = secrets.token_hex(16)
        self._started = datetime.now(timezone.utc)
        self._load_jobs: list[tuple[Load, Job]] = []
        self._runs: list[SupervisedRun] = []
        self._long_run: LongRun | None = None
        self._appraisal = Appraisal(board, workload, {})
        self._measurement = Measurement(tool=workload.tool)

    def conduct(self, window: float | None = None, stop_on: Limit | None = None) -> Record:
        """Raises InvalidMeasurement, after telling the observer, unless the measurement can be trusted.

        Raises BudgetExceeded if it broke a maximum that it was to stop at.
        """
        maxima = self._observer.maxima(self._name, stop_on)
        try:
            self._measure(window or self._observer.window, maxima)
        except InvalidMeasurement as error:
            self._publish(str(error))
            raise
        except KeyboardInterrupt:
            if self._long_run is not None:
                self._publish(INTERRUPTED)
            raise
        record = self._publish(None)
        record.measurement.require_valid()
        # A run that cannot stop early leaves the budget file's maxima to its own check.
        if maxima := [limit for limit in maxima if self._long_run is not None or limit is stop_on]:
            judgement = judge(record.measurement, maxima).model_copy(update={"records": (record.id,)})
            if objection := judgement.error():
                self._observer.judged(judgement)
                raise objection
        return record

    def _measure(self, window: float | None, maxima: Sequence[Limit]) -> None:
        board, workload = self._board, self._workload
        stop_above = highest_allowed(maxima, periodic=workload.periodic)
        if wants_trace := bool(stop_above and workload.marks_trace):
            workload.plan(board, Needs())  # it may have to send its tool, which tracing would slow down
        with tracing(board) if wants_trace else nullcontext(False) as traced:
            with self._observer.step("Plan the run"):
                needs = replace(self._observer.needs(self._name), stop_above=stop_above, traced=traced)
                plan = self._plan(needs)
                chain = (
                    None
                    if any(job.on for _, job in self._load_jobs)
                    else cut(board, workload, plan, needs, window)
                )
            with self._observer.step(
                f"Run on {board.name} for {'about ' * plan.open_ended}{plan.seconds:g} s"
            ):
                if chain is not None and (chain.count > 1 or maxima):
                    self._run_windows(chain, maxima, traced)
                    return
                transcripts = self._execute(plan)
        with self._observer.step("Read and verify the output"):
            self._measurement = require_samples(workload.evaluate(self._appraisal.outcome(plan, transcripts)))

    def _plan(self, needs: Needs) -> Plan:
        plan = self._workload.plan(self._board, needs)
        self._observer.approve(plan, self._name)
        for number, load in enumerate(self._loads, 1):
            job = load.job(self._board)
            self._load_jobs.append((load, replace(job, name=f"{job.name}-{number}") if number > 1 else job))
        check_jobs(self._jobs(plan))
        return plan

    def _jobs(self, plan: Plan) -> list[Job]:
        # The load starts last of the background jobs, so that it does not slow their start.
        return [*plan.jobs, *(job for _, job in self._load_jobs)]

    def _run_windows(self, chain: Chain, maxima: Sequence[Limit], traced: bool) -> None:
        jobs = self._jobs(chain.parts[0].plan)
        known = {"tuning": self._board.tuner.in_effect, "tools": tool_versions(self._board, jobs)}
        blank = self._record(self._measurement, jobs)
        blank = blank.model_copy(update={"board": blank.board.model_copy(update=known)})
        self._long_run = LongRun(self._board, self._observer, blank, chain, self._load_jobs, maxima)
        self._long_run.execute(traced=traced)

    def _execute(self, plan: Plan) -> list[Transcript]:
        """The board's own comes last."""
        jobs = self._jobs(plan)
        loads = {job.name: load for load, job in self._load_jobs}
        self._appraisal = Appraisal(self._board, self._workload, loads)
        places: dict[Machine, list[Job]] = {}
        for job in jobs:
            places.setdefault(cast(Machine, job.on or self._board), []).append(job)
        own_jobs = places.pop(self._board, [])
        deadline = run_deadline(plan, jobs) + sum(each.cool_timeout for each in (self._board, *places))
        peers = [
            SupervisedRun(peer, plan, peer_jobs, deadline + 60, held=True)
            for peer, peer_jobs in places.items()
        ]
        own = SupervisedRun(self._board, plan, own_jobs, deadline, held=plan.apparatus is not None)
        try:
            held = [*peers, own] if plan.apparatus is not None else peers
            for run in (*peers, own):
                self._runs.append(run)
                run.start()
                if run in held and (early := run.collect_log()).log.opened is None:
                    self._appraisal.require_complete(run.collect() if early.log.done else early)
            if plan.apparatus is not None:
                own.operate(plan.apparatus, plan.seconds)
            for run in held:
                run.close_window()
            transcripts = [run.collect() for run in self._runs]
            # A peer's fault comes first: it is the likelier cause of a failure on the board.
            for transcript in transcripts:
                self._appraisal.require_complete(transcript)
        except BaseException:
            for run in self._runs:
                run.abort()
            raise
        return transcripts

    def _publish(self, failure: str | None) -> Record:
        if self._long_run is not None:
            record, output = self._long_run.record(failure), self._long_run.raw_output()
        else:
            failed = [] if failure is None else [Check(name="completed", passed=False, detail=failure)]
            measurement = self._appraisal.applied_to(self._measurement.with_checks(*failed))
            notes = (note for run in self._runs for note in run.notes)
            record = self._record(
                measurement.with_notes(*notes), [job for run in self._runs for job in run.jobs]
            )
            output = self._raw_output()
        self._observer.recorded(record, output)
        return record

    def _record(self, measurement: Measurement, jobs: Sequence[Job]) -> Record:
        seen = self._appraisal.fingerprints
        peers = [run.machine for run in self._runs if run.machine is not self._board]
        return Record(
            id=self._id,
            name=self._name,
            started=self._started,
            board=seen.get(self._board, self._board.fingerprint),
            peers=tuple(seen.get(peer, peer.fingerprint) for peer in peers),
            workload=type(self._workload).__name__,
            settings=self._workload.model_dump(mode="json"),
            loads=tuple({"tool": load.tool, **load.model_dump(mode="json")} for load in self._loads),
            commands={job.name: command_line(job) for job in jobs},
            seconds=self._appraisal.seconds,
            measured_seconds=self._appraisal.measured_seconds,
            load_cpus=tuple(sorted(self._appraisal.load_cpus)),
            measurement=measurement,
        )

    def _raw_output(self) -> dict[str, bytes]:
        transcripts = [run.transcript for run in self._runs if run.transcript is not None]
        kernel_logs = {
            f"{KERNEL_LOG} of {each.machine.name}": each.files["kernel.log"]
            for each in transcripts
            if "kernel.log" in each.files
        }
        return kernel_logs | {
            title: data for each in transcripts for title, data in each.job_output().items()
        }
