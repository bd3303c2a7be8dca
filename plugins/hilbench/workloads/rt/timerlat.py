"""rtla timerlat: how late a timer's interrupt is handled, and how late its real-time thread then runs."""

import shlex
from collections.abc import Sequence
from typing import ClassVar

from pydantic import model_validator
from typing_extensions import Self

from hilbench.errors import InputError
from hilbench.measurement.measurement import Check, Measurement
from hilbench.measurement.quantity import Quantity
from hilbench.payloads import payload
from hilbench.workloads.base import Needs, Workload, shares
from hilbench.workloads.formats import Hints, read_output
from hilbench.workloads.formats.rt.rtla import PERIODS
from hilbench.workloads.outcome import JobOutcome, Outcome
from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.rt.placement import PLACEMENT, THREADS_SEEN
from hilbench.workloads.rt.program import Cpus, Microseconds, Seconds, choose_cpus, histogram_buckets
from hilbench.workloads.settings import Count, Priority, whole
from hilbench.workloads.site import Site, Tool
from hilbench.workloads.thread_span import listed

_BUCKETS = range(10, 10_000_000)
_SHORTEST = 3
"""Seconds that it takes to see the threads twice."""
_LOOKS = 8
_THREADS = "threads"
_FIFO = 1
_REMEDIES = {
    "needs root": "log in as root",
    "Failed to enable": "the kernel needs CONFIG_TIMERLAT_TRACER; Cyclictest works without it",
    "Could not init": "the kernel needs tracefs and CONFIG_TIMERLAT_TRACER; Cyclictest works without them",
    "Could not apply": "the kernel needs tracefs and CONFIG_TIMERLAT_TRACER; Cyclictest works without them",
}


class Timerlat(Workload):
    """Measures how late a timer's interrupt and its thread are, with `rtla timerlat`."""

    tool: ClassVar[str] = "rtla"
    periodic: ClassVar[bool] = True

    duration: Seconds = "10 s"
    """How long the tool runs, in whole seconds."""
    interval: Microseconds = "1 ms"
    """The timer's period, in whole microseconds."""
    priority: Priority = 95
    """The threads' SCHED_FIFO priority."""
    cpu: Count | Cpus | None = None
    """One CPU or several, each with a thread. By default, the board's last CPU."""
    histogram: Microseconds = "10 ms"
    """How far the histogram reaches. It is raised to cover the limits that are known before the run."""

    @model_validator(mode="after")
    def _suits_the_tracer(self) -> Self:
        if whole(self.interval, "us") not in PERIODS:
            raise InputError("the kernel's tracer takes an interval from 100 us to 1 s")
        if whole(self.duration, "s") < _SHORTEST:
            raise InputError(f"measure for at least {_SHORTEST} s, so that the threads can be checked")
        return self

    def plan(self, board: Site, needs: Needs) -> Plan:
        program, cpus = board.program(self.tool), choose_cpus(board, self.cpu)
        usage = board.run([program, "timerlat", "hist", "--help"], check=False)
        tool = Tool(program, usage.stdout + usage.stderr)
        seconds, interval = whole(self.duration, "s"), whole(self.interval, "us")
        buckets = min(max(histogram_buckets(self.histogram, needs), _BUCKETS[0]), _BUCKETS[-1])
        options = (
            f"-d {seconds} -c {listed(cpus)} -p {interval} -P f:{self.priority} -b 1 -E {buckets}".split()
        )
        # Kernel threads are what every version has. The analysis traces more, which adds to the latency.
        options += [option for option in ("-k", "--no-aa") if tool.supports(option)]
        script = payload("timerlat").joinpath("run.sh").read_text()
        looks_every = str(max(seconds // _LOOKS, 1))
        argv = ["sh", "-c", script, "timerlat", looks_every, program, "timerlat", "hist", *options]
        return Plan(
            [Job(self.tool, argv, outputs=[_THREADS], keeps_placement=False)],
            seconds,
            samples=[seconds * 10**6 // interval] * len(cpus),
            distribution=True,
            cpus=cpus,
        )

    def split(self, count: int) -> Sequence[tuple[Workload, int]]:
        sizes = shares(whole(self.duration, "s"), count, 10)
        return [(self.model_copy(update={"duration": f"{size} s"}), times) for size, times in sizes]

    def evaluate(self, outcome: Outcome) -> Measurement:
        job = outcome.jobs[self.tool]
        # The histogram names neither its period nor its size, so it gets the line that a terminal would show.
        options = job.job.argv[job.job.argv.index("hist") :]
        text = f"rtla timerlat {shlex.join(options)}\n{job.text()}"
        duration = Quantity(value=whole(self.duration, "s"), unit="s")
        measurement = read_output(self.tool, text.encode(), Hints(duration=duration))
        return measurement.with_checks(self._placement(job, outcome.plan.cpus))

    def explain(self, job: JobOutcome) -> str | None:
        remedy = next((how for sign, how in _REMEDIES.items() if sign in job.text("stderr")), None)
        return remedy and f"{job.last_words()}; {remedy}"

    def _placement(self, job: JobOutcome, cpus: Sequence[int]) -> Check:
        """The threads belong to the kernel, so the supervisor's watch does not see them."""
        for cpu in cpus:
            stats = (
                line.partition(f" (timerlat/{cpu}) ")[2].split() for line in job.text(_THREADS).splitlines()
            )
            looks = [tuple(map(int, fields[36:39])) for fields in stats if len(fields) > 38]
            if not looks:
                detail = (
                    f"could not verify the priority of rtla's thread on CPU {cpu}: it was not seen;"
                    " measure for longer"
                )
                return Check(name=THREADS_SEEN, passed=False, detail=detail)
            # rtla sets the priority just after the thread has started.
            for seen_on, priority, policy in looks[1:] or looks:
                if (seen_on, priority, policy) != (cpu, self.priority, _FIFO):
                    detail = (
                        f"rtla's thread ran on CPU {seen_on} with policy {policy} and priority {priority},"
                        f" not on CPU {cpu} as fifo {self.priority}; find what changes it"
                    )
                    return Check(name=PLACEMENT, passed=False, detail=detail)
        return Check(name=PLACEMENT, passed=True, detail=f"fifo {self.priority} on CPU {listed(cpus)}")
