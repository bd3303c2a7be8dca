"""signaltest: how long a signal takes to go round a ring of threads."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from hilbench.workloads.base import TRACE_SWITCH, Needs
from hilbench.workloads.formats.rt.signaltest import SLEEP_PER_ROUND_US
from hilbench.workloads.plan import Plan
from hilbench.workloads.rt.placement import pinned
from hilbench.workloads.rt.program import LoopingProgram, Threads, choose_cpus
from hilbench.workloads.settings import Count, Priority
from hilbench.workloads.site import Site
from hilbench.workloads.thread_span import Placement

# At a spike it ends, but leaves the trace running.
_STOPPING_THE_TRACE = f'"$@" || exit; ! grep -q "exceeded trace limit" stdout || echo 0 >{TRACE_SWITCH}'


class Signaltest(LoopingProgram):
    """Measures how long a signal takes to go round a ring of threads."""

    tool = "signaltest"
    marks_trace = True

    priority: Priority = 99
    """The threads' SCHED_FIFO priority."""
    cpu: Count | None = None
    """The CPU of the threads. By default, the board's last CPU."""
    threads: Annotated[Threads, Field(ge=2)] = 2
    """How many threads the ring has. The latency covers the whole ring, so it grows with this number."""
    lock_memory: bool = False
    """Locks the program's memory with `mlockall`."""

    @property
    def loop_seconds(self) -> float:
        return SLEEP_PER_ROUND_US / 1e6

    def plan(self, board: Site, needs: Needs) -> Plan:
        tool = board.tool(self.tool)
        (cpu,) = choose_cpus(board, self.cpu)
        options = [f"-t{self.threads}", f"-p{self.priority}", self._length()]
        if self.lock_memory:
            options.append("-m")
        if tool.supports("--affinity"):
            if needs.stop_above:
                options.append(f"-b{needs.stop_above}")
            prefix = ["sh", "-c", _STOPPING_THE_TRACE, "sh"] if needs.traced else []
            return self._plan(self._job(tool, [cpu], [f"-a{cpu}", *options], prefix), 1, stops_itself=True)
        # A mask, since BusyBox's taskset may lack -c.
        taskset = [board.tool("taskset").path, f"{1 << cpu:#x}"]
        return self._plan(self._job(tool, [cpu], options, taskset), 1)

    def placements(self, cpus: Sequence[int]) -> list[Placement]:
        return [pinned(cpus[0], self.priority)] * self.threads
