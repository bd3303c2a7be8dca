"""Runs a measurement that broke a latency limit again, to find out why. Nothing here is judged or kept."""

import math
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from fractions import Fraction

from hilbench.board.board import Board
from hilbench.board.requests import MeasurementRequest
from hilbench.board.tracing import can_trace
from hilbench.budget.explanation import Explanation, clock
from hilbench.budget.judgement import Finding, Judgement
from hilbench.budget.limit import parse_limit
from hilbench.budget.wording import duration, figure
from hilbench.errors import BudgetExceeded, InvalidMeasurement
from hilbench.experiment.engine import Experiment
from hilbench.experiment.listener import Conditions, Listener, RawOutput
from hilbench.experiment.maxima import worst_sample
from hilbench.experiment.policy import Policy
from hilbench.experiment.spike.suspects import SuspectWatch, suspects
from hilbench.experiment.windows.window_reader import NEED_THE_WHOLE_WINDOW
from hilbench.measurement.measurement import Check
from hilbench.measurement.record import Record
from hilbench.measurement.span import Span
from hilbench.workloads.base import Needs, Workload
from hilbench.workloads.outcome import Window
from hilbench.workloads.plan import Plan
from hilbench.workloads.rt.placement import THREADS_SEEN

LONGEST_PASS = 600
"""Seconds."""
_ONE_WINDOW = "24 h"
_FOR_RARE_SPIKES = "for a rare spike, --hil-stop-on-max traces the measurement itself"


@dataclass
class _Pass(Listener):
    record: Record | None = None
    output: RawOutput = field(default_factory=RawOutput)
    explanation: Explanation | None = None

    @property
    def worst(self) -> float:
        assert self.record is not None
        return worst_sample(self.record.measurement)

    @property
    def broken_checks(self) -> list[Check]:
        return [check for check in self.record.measurement.checks if not check.passed] if self.record else []

    @property
    def faults(self) -> list[str]:
        """Other than that it stopped at the spike."""
        return [check.detail for check in self.broken_checks if check.name not in NEED_THE_WHOLE_WINDOW]

    def recorded(self, record: Record, output: RawOutput) -> None:
        self.record, self.output = record, output

    def judged(self, judgement: Judgement) -> None:
        self.explanation = judgement.explanation


def limits_lateness(finding: Finding) -> bool:
    """Whether late samples can break it."""
    limit = parse_limit(finding.limit, finding.origin)
    if not limit.metric.is_of_latency or limit.metric.statistic in ("min", "count"):
        return False
    counts_prompt_ones = limit.metric.statistic == "share" and limit.metric.side.startswith("<")
    return limit.operator.startswith(">" if counts_prompt_ones else "<")


def explain(
    conditions: Conditions, record: Record, broken: Sequence[Finding], policy: Policy
) -> tuple[Explanation, RawOutput]:
    """`policy` may refuse a pass. Raises whatever keeps one from its end."""
    board, workload = conditions.board, conditions.request.workload
    with ExitStack() as stack:
        # The test may have left its `tuned` block before the check.
        if conditions.tunings != board.tuner.tunings:
            for tuning in conditions.tunings:
                stack.enter_context(board.tuner.applied(tuning))
        shortened, plan = _shortened(board, workload)
        request = conditions.request._replace(workload=shortened, window=_ONE_WINDOW, stop_on=None)
        if not workload.marks_trace:
            why = f"{workload.tool} cannot stop a trace at a spike"
        elif not can_trace(board):
            why = f"this login finds no ftrace on {board.name}{board.privilege_advice}"
        else:
            return _traced(
                board, request, policy, worst_sample(record.measurement), _least_late(broken), plan
            )
        known = [*_worst_window(record), _watched(board, request, policy, plan)]
        return Explanation(lines=(f"the cause is not known, since {why}", *known)), RawOutput()


def _traced(
    board: Board, request: MeasurementRequest, policy: Policy, worst: float, allowed: float, plan: Plan
) -> tuple[Explanation, RawOutput]:
    """Tracing adds small spikes of its own, so it first waits for one that is like the failure's."""
    found = _run(board, _stopping_above(request, max(allowed, worst / 2)), policy)
    if found.output.trace is None and allowed < found.worst <= worst / 2:
        found = _run(board, _stopping_above(request, max(allowed, found.worst / 2)), policy)
    if found.output.trace is None or (spike := found.output.trace.spike) is None:
        line = (
            f"the spike did not come again: the worst sample of a traced pass of {duration(plan.seconds)}"
            f" was {_shown(found.worst)}; {_FOR_RARE_SPIKES}"
        )
        return found.explanation or Explanation(lines=(line,)), found.output
    lines = [f"in a traced pass, {spike}"]
    if spike.microseconds < worst / 2:
        lines.append(f"the failure's {_shown(worst)} did not come again, and may have another cause")
    lines += [f"in that pass, {fault}" for fault in found.faults]
    return Explanation(lines=tuple(lines), spike=spike), found.output


def _stopping_above(request: MeasurementRequest, microseconds: float) -> MeasurementRequest:
    return request._replace(stop_on=f"latency.max <= {math.ceil(microseconds)} us")


def _watched(board: Board, request: MeasurementRequest, policy: Policy, plan: Plan) -> str:
    looks: list[tuple[str, Window]] = []
    watch = SuspectWatch(deliver=lambda seen, window: looks.append((seen, window)))
    found = _run(board, request._replace(loads=[*request.loads, watch]), policy)
    others = suspects(*looks[-1], request.workload.tool, plan.cpus)
    return f"a second pass of {duration(plan.seconds)} had a worst sample of {_shown(found.worst)}; " + (
        f"suspects, with their CPU time in all of that pass: {', '.join(others)}"
        if others
        else "/proc showed no other real-time thread at work, and no time in interrupts or a hypervisor"
    )


def _run(board: Board, request: MeasurementRequest, policy: Policy) -> _Pass:
    listener = _Pass()
    try:
        with suppress(BudgetExceeded):
            Experiment(board, request, policy, listener).conduct()
    except InvalidMeasurement:
        # Tracing can delay the tool's start past the one look at its threads, which the measurement had.
        broken = {check.name for check in listener.broken_checks}
        if listener.output.trace is None and broken != {THREADS_SEEN}:
            raise
    return listener


def _shortened(board: Board, workload: Workload) -> tuple[Workload, Plan]:
    plan = workload.plan(board, Needs())
    if plan.seconds <= LONGEST_PASS:
        return workload, plan
    if not (pieces := workload.split(math.ceil(plan.seconds / LONGEST_PASS))):
        raise InvalidMeasurement(f"{workload.tool} cannot be cut down to {duration(LONGEST_PASS)}")
    return pieces[0][0], pieces[0][0].plan(board, Needs())


def _least_late(broken: Sequence[Finding]) -> float:
    """Microseconds. A sample below this has no part in the failure."""
    return max(min((each.latency_mark.to("us") for each in broken if each.latency_mark), default=1), 1)


def _worst_window(record: Record) -> list[str]:
    if not any(window.max for window in record.windows):
        return []
    worst = max(record.windows, key=lambda window: window.max or 0)
    return [f"the worst sample came between {clock(worst.start)} and {clock(worst.start + worst.seconds)}"]


def _shown(microseconds: float) -> str:
    return figure(Span.at(Fraction(microseconds) / 10**6), "us")
