"""One measurement, from a workload's settings to its record."""

import secrets
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime, timezone

from hilbench.board.board import Board
from hilbench.board.requests import MeasurementRequest
from hilbench.board.tracing import tracing
from hilbench.budget.limit import Limit
from hilbench.errors import InvalidMeasurement
from hilbench.experiment.execution import Execution
from hilbench.experiment.listener import Conditions, Listener, RawOutput
from hilbench.experiment.maxima import highest_allowed, parse_maximum
from hilbench.experiment.policy import Policy
from hilbench.experiment.validity import tool_versions
from hilbench.experiment.windows.reader import PlannedRun
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.record import Record
from hilbench.supervisor.chain import Chain, cut, parse_window, uncut
from hilbench.supervisor.run_files import check_jobs, command_line
from hilbench.workloads.base import Load, Needs, default_settings
from hilbench.workloads.plan import Job


class Experiment:
    def __init__(self, board: Board, request: MeasurementRequest, policy: Policy, listener: Listener) -> None:
        self._board = board
        self._request = request
        self._policy = policy
        self._listener = listener
        self._window = policy.window if request.window is None else parse_window(request.window)
        self._stop_on = None if request.stop_on is None else parse_maximum(request.stop_on)
        self._execution: Execution | None = None
        self._blank = Record(
            id=secrets.token_hex(16),
            name=request.name,
            started=datetime.now(timezone.utc),
            board=board.fingerprint,
            workload=type(request.workload).__name__,
            settings=request.workload.model_dump(mode="json"),
            loads=tuple({"tool": load.tool, **load.model_dump(mode="json")} for load in request.loads),
            defaults=default_settings(request.workload, request.loads),
            measurement=Measurement(tool=request.workload.tool),
        )

    def conduct(self) -> Record:
        """Raises InvalidMeasurement, after telling the listener, unless the measurement can be trusted.

        Raises BudgetExceeded if it broke a maximum that it was to stop at.
        """
        maxima = self._policy.maxima(self._request.name, self._stop_on)
        try:
            execution = self._execute(maxima)
        except InvalidMeasurement as error:
            self._listener.concluded(self._publish(str(error)))
            raise
        except KeyboardInterrupt:
            chain = self._execution and self._execution.chain
            if chain and (chain.count > 1 or (maxima and chain.can_stop)):
                self._publish("the run was interrupted")
            raise
        record = self._publish(None)
        self._listener.concluded(record)
        record.measurement.require_valid()
        if (judgement := execution.reader.judgement) and (objection := judgement.error()):
            known = {"records": (record.id,), "explanation": execution.explanation}
            self._listener.judged(explained := judgement.model_copy(update=known))
            raise explained.error() or objection
        self._listener.measured(record, Conditions(self._board, self._request, self._board.tuner.tunings))
        return record

    def _execute(self, maxima: Sequence[Limit]) -> Execution:
        board, workload = self._board, self._request.workload
        stop_above = highest_allowed(maxima, periodic=workload.periodic)
        if wants_trace := bool(stop_above and workload.marks_trace):
            workload.plan(board, Needs())  # it may have to send its tool, which tracing would slow down
        with tracing(board) if wants_trace else nullcontext(False) as traced:
            with self._listener.step("Plan the run"):
                needs = replace(self._policy.needs(self._request.name), stop_above=stop_above, traced=traced)
                chain, loads = self._plan(needs)
            if not chain.can_stop:  # the budget file's maxima are left to the test's own check
                maxima = [limit for limit in maxima if limit is self._stop_on]
            jobs = [*chain.parts[0].plan.jobs, *(job for _, job in loads)]
            known = {"tuning": board.tuner.in_effect, "tools": tool_versions(board, jobs)}
            commands = {job.name: command_line(job) for job in jobs}
            blank = self._blank.model_copy(
                update={"board": board.fingerprint.model_copy(update=known), "commands": commands}
            )
            self._execution = Execution(PlannedRun(board, blank, chain, loads, maxima), self._listener)
            self._execution.run(self._policy.test, traced=traced)
        return self._execution

    def _plan(self, needs: Needs) -> tuple[Chain, list[tuple[Load, Job]]]:
        board, workload = self._board, self._request.workload
        plan = workload.plan(board, needs)
        self._policy.approve(plan, self._request.name)
        loads = []
        for number, load in enumerate(self._request.loads, 1):
            job = load.job(board)
            loads.append((load, replace(job, name=f"{job.name}-{number}") if number > 1 else job))
        check_jobs([*plan.jobs, *(job for _, job in loads)])
        chain = None if any(job.on for _, job in loads) else cut(board, workload, plan, needs, self._window)
        return chain or uncut(workload, plan, self._window), loads

    def _publish(self, failure: str | None) -> Record:
        if self._execution is None:
            unplanned = self._blank.measurement.with_failure(failure)
            record, output = self._blank.model_copy(update={"measurement": unplanned}), RawOutput()
        else:
            record, output = self._execution.record(failure), self._execution.raw_output()
        self._listener.recorded(record, output)
        return record
