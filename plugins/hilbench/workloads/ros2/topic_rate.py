"""A topic's rate, as `ros2 topic hz` sees it."""

from typing import Annotated, ClassVar

from pydantic import Field

from hilbench.measurement.measurement import Measurement
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.base import Needs, Workload
from hilbench.workloads.formats import Hints, read_output
from hilbench.workloads.outcome import JobOutcome, Outcome
from hilbench.workloads.plan import Plan
from hilbench.workloads.ros2.pace import never_silent
from hilbench.workloads.ros2.ros import Ros
from hilbench.workloads.ros2.variant import Variant
from hilbench.workloads.settings import Duration, amount
from hilbench.workloads.site import Site

_EVERY_MESSAGE = 10**8
_EDGE_SECONDS = 0.4
"""How late the window may open after the first report."""


class TopicRate(Workload):
    """The window opens at the first report, because `ros2 topic hz` waits for ever on an absent topic."""

    tool: ClassVar[str] = "ros2"

    topic: Annotated[str, Field(pattern=r"^/\S+$")]
    duration: Duration
    timeout: Duration = "60 s"
    variant: Variant = Variant()

    def plan(self, board: Site, needs: Needs) -> Plan:
        stage = Ros.of(board).stage(self.variant)
        job = stage.job(
            "topic-hz",
            ["ros2", "topic", "hz", "--window", str(_EVERY_MESSAGE), self.topic],
            background=True,
            ready="grep -q 'average rate' stdout",
            ready_timeout=round(amount(self.timeout, "s")),
            stop_signal="INT",
        )
        return Plan([job], amount(self.duration, "s"))

    def evaluate(self, outcome: Outcome) -> Measurement:
        # Its figures begin a second before the window. A topic that falls silent leaves them short.
        covered = Quantity(value=outcome.plan.seconds + 1, unit="s")
        measurement = read_output(
            self.tool, outcome.jobs["topic-hz"].files["stdout"], Hints(duration=covered)
        )
        period = 1 / measurement.values["rate"].to("Hz")
        gaps = [measurement.values["period.max"].to("s")]
        if count := measurement.values.get("window"):
            # It reports only when a message comes, so a last silence shows as time that no report covers.
            gaps.append(covered.value + _EDGE_SECONDS - count.value * period - period)
        return measurement.with_checks(never_silent(self.topic, max(gaps) * 1e9, period))

    def explain(self, job: JobOutcome) -> str | None:
        if job.text("stderr").strip() or "average rate" in job.text():
            return None
        return f"no message arrived on {self.topic}; check its name, and that it is published"
