"""cyclictest: how late a real-time thread wakes from a periodic sleep."""

from collections.abc import Sequence
from dataclasses import replace

from hilbench.measurement.measurement import Check, Measurement
from hilbench.workloads.base import Needs
from hilbench.workloads.formats.rt.histogram import MAX_BUCKETS
from hilbench.workloads.outcome import JobOutcome
from hilbench.workloads.plan import Plan
from hilbench.workloads.rt.placement import pinned
from hilbench.workloads.rt.program import (
    Cpus,
    LoopingProgram,
    Microseconds,
    RtProgram,
    Threads,
    choose_cpus,
    histogram_buckets,
)
from hilbench.workloads.settings import Count, Priority, whole
from hilbench.workloads.site import Site
from hilbench.workloads.thread_span import Placement, listed

_COLUMN_BYTES = 7
"""In the text of a histogram, where each bucket has a row, and each thread a column."""


class Cyclictest(LoopingProgram):
    """Measures how late a real-time thread wakes from a periodic sleep."""

    tool = "cyclictest"
    periodic = True
    marks_trace = True

    interval: Microseconds = "1 ms"
    """The period of each thread, in whole microseconds."""
    priority: Priority = 99
    """The threads' SCHED_FIFO priority."""
    cpu: Count | Cpus | None = None
    """One CPU or several, which the threads take in turn. By default, the board's last CPUs."""
    threads: Threads | None = None
    """How many threads measure. By default, one for each CPU in `cpu`."""
    histogram: Microseconds = "10 ms"
    """How far the histogram reaches. It is raised to cover the limits that are known before the run."""
    lock_memory: bool = False
    """Locks the program's memory with `mlockall`."""

    @property
    def loop_seconds(self) -> float:
        return whole(self.interval, "us") / 1e6

    def plan(self, board: Site, needs: Needs) -> Plan:
        tool = board.tool(self.tool)
        cpus = choose_cpus(board, self.cpu, self.threads or 1)
        threads = self.threads or len(cpus)
        buckets = min(histogram_buckets(self.histogram, needs), MAX_BUCKETS)
        # Values are attached because -t and -a also stand alone. -a, because some versions undo taskset.
        options = [
            f"-t{threads}",
            f"-a{listed(cpus)}",
            f"-p{self.priority}",
            "--policy=fifo",
            f"-i{whole(self.interval, 'us')}",
            "-d0",
            f"-h{buckets}",
            self._length(),
        ]
        if self.lock_memory:
            options.append("-m")
        if tool.supports("--nanosleep"):
            options.append("-n")
        if tool.supports("--json"):
            # The text repeats the JSON, with a row for every empty bucket: slow over a serial line.
            options.append("--histfile=/dev/null")
        if needs.stop_above:
            options.append(f"-b{needs.stop_above}")
            # Old versions would set a tracer up themselves, and leave it so.
            if tool.supports("--notrace"):
                options.append("--notrace")
            if needs.traced and tool.supports("--tracemark"):
                options.append("--tracemark")
        job = self._job(tool, cpus, options)
        if not tool.supports("--json"):
            job = replace(job, extra_output=buckets * (1 + threads) * _COLUMN_BYTES)
        return self._plan(job, threads, distribution=True, stops_itself=True)

    def placements(self, cpus: Sequence[int]) -> list[Placement]:
        return [pinned(cpus[index % len(cpus)], self.priority) for index in range(self.threads or len(cpus))]

    def _completeness(self, measurement: Measurement, job: JobOutcome) -> Check:
        if self.loops:
            return super()._completeness(measurement, job)
        # Its schedule is fixed, so its samples and stalls must add up to the duration.
        return RtProgram._completeness(self, measurement, job)
