"""Four programs that time how one thread wakes another, each through another mechanism."""

from collections.abc import Sequence

from hilbench.workloads.base import Needs
from hilbench.workloads.plan import Plan
from hilbench.workloads.rt.placement import pinned
from hilbench.workloads.rt.program import LoopingProgram, Microseconds, Threads, choose_cpus
from hilbench.workloads.settings import Count, Priority, whole
from hilbench.workloads.site import Site
from hilbench.workloads.thread_span import Placement


class PairProgram(LoopingProgram):
    marks_trace = True

    interval: Microseconds = "1 ms"
    """The time between wake-ups, in whole microseconds."""
    priority: Priority = 99
    """The first pair's SCHED_FIFO priority."""
    cpu: Count | None = None
    """The CPU of the threads. By default, the board's last CPU."""
    pairs: Threads = 1
    """How many pairs of threads. Each later pair has one priority less and an interval 500 us longer."""

    @property
    def loop_seconds(self) -> float:
        return whole(self.interval, "us") / 1e6

    def plan(self, board: Site, needs: Needs) -> Plan:
        (cpu,) = choose_cpus(board, self.cpu)
        # Values are attached: "-a 0" means every CPU. The full path matters too: svsematest looks for itself.
        options = [
            f"-t{self.pairs}",
            f"-a{cpu}",
            f"-p{self.priority}",
            f"-i{whole(self.interval, 'us')}",
            self._length(),
        ]
        if needs.traced:  # without ftrace, -b ends them with an error and no figures
            options.append(f"-b{needs.stop_above}")
        job = self._job(board.tool(self.tool), [cpu], options)
        return self._plan(job, self.pairs, stops_itself=needs.traced)

    def placements(self, cpus: Sequence[int]) -> list[Placement]:
        return 2 * [pinned(cpus[0], max(1, self.priority - pair)) for pair in range(self.pairs)]


class Sigwaittest(PairProgram):
    """Measures how long one thread takes to wake another with a signal."""

    tool = "sigwaittest"


class Svsematest(PairProgram):
    """Measures how long one thread takes to wake another with a System V semaphore."""

    tool = "svsematest"


class Ptsematest(PairProgram):
    """Measures how long one thread takes to wake another with a POSIX threads mutex."""

    tool = "ptsematest"


class Pmqtest(PairProgram):
    """Measures how long one thread takes to wake another with a POSIX message queue."""

    tool = "pmqtest"
