"""Call stacks of a workload's processes, sampled with perf in a pass that measures nothing."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

from pydantic import Field

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.measurement import Measurement
from hilbench.payloads import payload
from hilbench.workloads.base import Needs, Workload
from hilbench.workloads.outcome import JobOutcome, Outcome
from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.settings import amount
from hilbench.workloads.site import Site

Stacks = Counter[tuple[str, ...]]
"""How many samples had each stack: the thread's name, then its frames from the outermost."""

_LONGEST = 10
# The jobs that measure, as opposed to those that are measured.
_INSTRUMENTS = ("window", "witness", "observer", "census", "perf")
_ANNOUNCING = ("probe", "executors")
_FRAME = re.compile(r"\s+[0-9a-f]+ (.*?) \(([/\[].*|inlined)\)")
_HEADER = re.compile(r"\s*(.*?)\s+-?\d+\s*")


class Profile(Workload):
    """Runs the workload's jobs again, for ten seconds at most, and hands their stacks to `deliver`."""

    tool: ClassVar[str] = "perf"

    workload: Workload = Field(exclude=True)
    deliver: Callable[[Stacks], object] = Field(exclude=True)

    def plan(self, board: Site, needs: Needs) -> Plan:
        if not board.has_tool("perf"):
            raise InvalidMeasurement(f"perf is missing from {board.name}; install it there")
        plan = _shortened(self.workload).plan(board, Needs())
        if plan.seconds > 6 * _LONGEST:
            raise InvalidMeasurement(
                f"{self.workload.tool} has no duration to cut down from {plan.seconds:g} s"
            )
        script = f"{board.workdir}/stacks.sh"
        board.put(payload("cost/stacks.sh"), script)
        own = [job for job in plan.jobs if job.on is None]
        numbers = "|".join(str(n) for n, job in enumerate(own) if job.name not in _INSTRUMENTS) or "none"
        sampler = Job("stacks", ["sh", script, *self._timing(plan), numbers, *map(str, plan.watch)])
        # Unwinding the stacks takes a time of its own.
        return replace(plan, jobs=[*plan.jobs, sampler], open_ended=True)

    def _timing(self, plan: Plan) -> tuple[str, str]:
        """When to start sampling, and for how long. A measuring job starts and warms up within the window."""
        warm_up = getattr(self.workload, "warm_up", None)
        if not warm_up or all(job.background or job.name in _INSTRUMENTS for job in plan.jobs):
            return "0", f"{plan.seconds:g}"
        skipped = amount(warm_up, "s")
        start = "measuring" if self.workload.tool in _ANNOUNCING else f"{skipped:g}"
        return start, f"{max(plan.seconds - skipped, 1):g}"

    def evaluate(self, outcome: Outcome) -> Measurement:
        stacks = fold(outcome.jobs["stacks"].text())
        if not stacks:
            raise InvalidMeasurement("perf took no samples: the processes were idle, or the run is too short")
        self.deliver(stacks)
        return Measurement(tool=self.tool)

    def explain(self, job: JobOutcome) -> str | None:
        if job.job.name != "stacks":
            return self.workload.explain(job)
        if "perf_event_paranoid" in job.text("stderr"):
            return (
                "perf may not sample here; set kernel.perf_event_paranoid to 2 or less."
                " Root needs that only where it lacks CAP_PERFMON, as in a container"
            )
        return None


def fold(script: str) -> Stacks:
    """Reads `perf script -F comm,tid,ip,sym,dso`: for each sample its thread, then one frame a line."""
    stacks: Stacks = Counter()
    for sample in script.split("\n\n"):
        header, *lines = sample.strip("\n").split("\n")
        if thread := _HEADER.fullmatch(header):
            frames = [_frame(*match.groups()) for line in lines if (match := _FRAME.fullmatch(line))]
            stacks[(thread[1], *reversed(frames))] += 1
    return stacks


def _frame(symbol: str, library: str) -> str:
    """A stripped library still tells where the time went."""
    if symbol != "[unknown]":
        return symbol
    return f"[{library.rpartition('/')[2].strip('[]')}]"


def _shortened(workload: Workload) -> Workload:
    duration = getattr(workload, "duration", None)
    if isinstance(duration, str) and amount(duration, "s") > _LONGEST:
        return workload.model_copy(update={"duration": f"{_LONGEST} s"})
    return workload
