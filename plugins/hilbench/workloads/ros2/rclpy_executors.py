"""Timers and subscriptions in one Python process, under one of rclpy's executors."""

from typing import ClassVar

from pydantic import model_validator
from typing_extensions import Self

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.measurement.latency import Latency, Series
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.quantity import Quantity
from hilbench.payloads import payload
from hilbench.workloads.base import Needs
from hilbench.workloads.formats.shapes import Tally
from hilbench.workloads.outcome import Outcome
from hilbench.workloads.plan import Plan
from hilbench.workloads.ros2 import proof
from hilbench.workloads.ros2.base import RosWorkload
from hilbench.workloads.ros2.pace import Share, kept_pace, never_silent, share
from hilbench.workloads.ros2.ros import Ros
from hilbench.workloads.ros2.run_report import REPORT, RunReport, histogram_flags, read_report
from hilbench.workloads.ros2.stage import RosJob
from hilbench.workloads.ros2.variant import Variant
from hilbench.workloads.settings import Duration, Positive, amount
from hilbench.workloads.site import Site

_EXECUTORS = {"single": "single_threaded", "multi": "multi_threaded", "events": "events"}
_THREADS = 4
_RATE = "100 Hz"


class _Report(RunReport):
    executor: str
    executor_threads: Tally | None
    received: Tally
    lost: Tally
    longest_silence_ns: Tally
    latency_ns: Series | None


class RclpyExecutor(RosWorkload):
    """Measures an rclpy executor, with talkers and listeners in one Python process."""

    tool: ClassVar[str] = "executors"

    variant: Variant = Variant()
    """The middleware settings, with the executor and the rate."""
    pairs: Positive = 4
    """How many talkers there are. Each sends the time to a listener of its own."""
    duration: Duration = "10 s"
    """The length of the window."""
    warm_up: Duration = "1 s"
    """How long messages flow before the window opens."""
    least_rate: Share = "95 %"
    """The run is invalid if the executor reaches less than this share of the variant's rate."""

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        self.variant.require_only("executor", "threads", "rate", by="RclpyExecutor")
        if self.variant.executor == "static":
            raise InputError(f"rclpy has no static executor; use {', '.join(_EXECUTORS)}")
        if self.variant.transport:
            raise InputError("its messages stay in one process; leave the transport out of its variant")
        return self

    @property
    def _rate(self) -> float:
        return amount(self.variant.rate or _RATE, "Hz")

    def plan(self, board: Site, needs: Needs) -> Plan:
        ros = Ros.of(board)
        if "rclpy" not in ros.installation.packages:
            raise InvalidMeasurement(f"the ROS 2 of {board.name} has no rclpy; install it there")
        # The script needs nothing else of its package, so the board needs no compiler.
        script = f"{board.workdir}/ros2/executors.py"
        board.put(payload("ros2/hilbench_probe/scripts/executors.py"), script)
        seconds, warm_up = amount(self.duration, "s"), amount(self.warm_up, "s")
        argv = [
            *("python3", script, _EXECUTORS[self.variant.executor or "single"]),
            *("--pairs", str(self.pairs), "--threads", str(self.variant.threads or _THREADS)),
            *("--rate", str(self._rate), "--duration", str(seconds), "--warmup", str(warm_up)),
            *histogram_flags(needs),
        ]
        return Plan(
            [ros.stage(self.variant, processes=1).job(self.tool, argv, outputs=[REPORT], under_test=True)],
            warm_up + seconds,
            samples=[round(self._rate * seconds * self.pairs)],
            distribution=True,
        )

    def evaluate(self, outcome: Outcome) -> Measurement:
        job = outcome.jobs[self.tool]
        assert isinstance(job.job, RosJob)
        report = read_report(_Report, job)
        if report.latency_ns is None:
            raise InvalidMeasurement("no message arrived within the window; raise the rate or the duration")
        rate, nominal = report.received / amount(self.duration, "s"), self._rate * self.pairs
        return Measurement(
            tool=self.tool,
            latency=Latency(unit="ns", series=(report.latency_ns,)),
            values={
                **report.cost,
                "rate": Quantity(value=round(rate, 3), unit="Hz"),
                "rate.share": share(rate, nominal),
                "lost": Quantity(value=report.lost),
            },
            checks=(
                kept_pace("the executor", rate, nominal, self.least_rate),
                proof.rmw_check(job.job.stage, report.process.rmw, "rclpy"),
                *proof.executor_checks(self.variant, report.executor, report.executor_threads, "rclpy"),
                *proof.allocator_checks(self.variant, [report.process.malloc or "unknown"], "rclpy"),
            ),
        ).with_checks(never_silent("a listener", report.longest_silence_ns, 1 / self._rate))
