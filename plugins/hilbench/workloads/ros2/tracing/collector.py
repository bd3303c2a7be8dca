"""Preloads the tracer into a plan's ROS 2 jobs, and reads what the collector kept."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hilbench.errors import BoardFault, InvalidMeasurement
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.outcome import Outcome
from hilbench.workloads.plan import Job
from hilbench.workloads.ros2.ros import Ros
from hilbench.workloads.ros2.stage import Stage
from hilbench.workloads.ros2.tracing.events import LAYOUT, events_in
from hilbench.workloads.ros2.tracing.replay import replay
from hilbench.workloads.ros2.tracing.trace import Trace, TraceWindow
from hilbench.workloads.usage import process_usage

TRACER = "hilbench_tracer"
"""The package."""
JOB = "tracer"
MOST_EVENTS = 2_000_000
_FILE = "trace.bin"
# By name, from the package's lib folder: LD_PRELOAD cannot hold a path with a space.
_LIBRARY = "libhilbench_tracer.so"


@dataclass(frozen=True)
class Collector:
    program: str
    socket: str

    @staticmethod
    def deploy(ros: Ros, *, required: bool) -> "Collector | str":
        """Returns why the board cannot have it, unless it is required. Call it before `ros.stage`."""
        if not required and ros.installation.before("humble"):
            return "the tracer is made for Humble and later"
        try:
            ros.deploy(TRACER)
        except InvalidMeasurement as error:
            if required or isinstance(error, BoardFault):
                raise
            return str(error)
        return Collector(ros.executable(TRACER, "collector"), f"hilbench-{secrets.token_hex(8)}")

    def preloading(self, stage: Stage, ends: Sequence[str] = ()) -> Stage:
        """The tracer counts as a listener on the topics in `ends`, if they have no other."""
        preload = ":".join(filter(None, (stage.variables.get("LD_PRELOAD"), _LIBRARY)))
        variables = {**stage.variables, "LD_PRELOAD": preload, "HILBENCH_TRACE_SOCKET": self.socket}
        if ends:
            variables["HILBENCH_TRACE_ENDS"] = f" {' '.join(ends)} "
        return replace(stage, variables=variables)

    def job(self, most_events: int, flags: Sequence[str] = ()) -> Job:
        """It must come before the jobs that are traced."""
        argv = [self.program, "--socket", self.socket, "--most-events", str(most_events), *flags]
        ready = "grep -qx listening stdout"
        return Job(
            JOB,
            argv,
            background=True,
            ready=ready,
            outputs=[_FILE],
            auxiliary=True,
            extra_output=most_events * LAYOUT.size,
        )

    def cost(self, outcome: Outcome, window: TraceWindow) -> dict[str, Quantity]:
        job = outcome.jobs[JOB]
        used = process_usage(outcome.window, job.processes).values
        events = sum(event[0] in window for event in LAYOUT.iter_unpack(job.files[_FILE]))
        cost = {f"tracer.{name}": used[name] for name in ("cpu", "rss.max") if name in used}
        return cost | {"tracer.events": Quantity(value=events)}

    def read(self, outcome: Outcome, since: int = 0) -> Trace:
        job = outcome.jobs[JOB]
        if "complete" not in job.text().split():
            return Trace(flaws=[f"the tracer's collector did not finish its file: {job.last_words()}"])
        return replay(events_in(job.files.get(_FILE, b"")), since=since)
