"""What /proc shows of a run that cannot be traced."""

import re
from collections.abc import Callable, Sequence
from typing import ClassVar

from pydantic import Field

from hilbench.board.tracing import REAL_TIME_POLICIES
from hilbench.measurement.measurement import Check
from hilbench.payloads import payload
from hilbench.workloads.base import Load
from hilbench.workloads.outcome import JobOutcome, Window
from hilbench.workloads.plan import Job
from hilbench.workloads.site import Site
from hilbench.workloads.snapshot import NAME_LENGTH

_SEEN = "seen"
_ROW = re.compile(r"^(\d+) (\d+) \d+ (\d+) (\d+) (\d+) (.*)$", re.MULTILINE)
_MILLISECONDS_IN_A_TICK = 10
_MOST_THREADS = 3


class SuspectWatch(Load):
    """Adds up the CPU time of the board's real-time threads, and hands what it saw to `deliver`."""

    tool: ClassVar[str] = "suspects"

    deliver: Callable[[str, Window], object] = Field(exclude=True)

    def job(self, board: Site) -> Job:
        script = f"{board.workdir}/suspects.sh"
        board.put(payload("cost/suspects.sh"), script)
        argv = ["sh", script, _SEEN]
        return Job(self.tool, argv, background=True, auxiliary=True, outputs=[_SEEN], ready=f"[ -e {_SEEN} ]")

    def verify(self, job: JobOutcome, window: Window) -> list[Check]:
        self.deliver(job.text(_SEEN), window)
        return []


def suspects(seen: str, window: Window, tool: str, cpus: Sequence[int]) -> list[str]:
    """Who else had the measured CPUs, or any CPU if the workload names none."""
    cpus = cpus or list(window.after.cores)
    threads = [
        (int(ticks), f"`{name}` (pid {pid}, {_policy(policy, priority)}) on CPU {cpu}")
        for pid, ticks, cpu, priority, policy, name in _ROW.findall(seen)
        if int(ticks) and int(cpu) in cpus and name != tool[:NAME_LENGTH]
    ]
    found = [
        f"{ticks * _MILLISECONDS_IN_A_TICK} ms for {who}"
        for ticks, who in sorted(threads, reverse=True)[:_MOST_THREADS]
    ]
    cores = [
        (window.before.cores[cpu], window.after.cores[cpu])
        for cpu in cpus
        if cpu in window.before.cores and cpu in window.after.cores
    ]
    totals = {
        "in interrupts": sum(after.irq - before.irq for before, after in cores),
        "in softirqs": sum(after.softirq - before.softirq for before, after in cores),
        "taken by a hypervisor": sum(after.steal - before.steal for before, after in cores),
    }
    return found + [f"{ms} ms {where}" for where, time in totals.items() if (ms := round(time * 1000)) > 0]


def _policy(number: str, priority: str) -> str:
    return f"{REAL_TIME_POLICIES[number]} {priority}" if number in REAL_TIME_POLICIES else "DEADLINE"
