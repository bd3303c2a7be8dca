"""A mock navigation stack of five rclcpp nodes, for finding what each way of running it costs."""

from dataclasses import replace
from typing import ClassVar, Literal

from pydantic import model_validator
from typing_extensions import Self

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.measurement.measurement import Check, Measurement
from hilbench.workloads.base import Needs
from hilbench.workloads.outcome import Outcome
from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.ros2 import proof
from hilbench.workloads.ros2.bags.recorder import RECORDER_JOB, Recorder
from hilbench.workloads.ros2.base import RosWorkload
from hilbench.workloads.ros2.middleware import is_fast_dds
from hilbench.workloads.ros2.pace import Share
from hilbench.workloads.ros2.pipeline_report import TOPICS, PipelineReport, pipeline_so_far, read_pipeline
from hilbench.workloads.ros2.ros import Ros
from hilbench.workloads.ros2.run_report import PROGRESS, REPORT, read_report
from hilbench.workloads.ros2.stage import RosJob
from hilbench.workloads.ros2.variant import Variant
from hilbench.workloads.settings import Duration, amount, whole
from hilbench.workloads.site import Site
from hilbench.workloads.snapshot import Process, Snapshot
from hilbench.workloads.usage import process_usage

# Each comes after those that feed it, because it is ready only once all of its topics have carried a message.
_NODES = ("camera", "imu", "perception", "planning", "control")
_FRAMES_PER_SECOND = 20
_WINDOW = 'pids=$(cat ../*/pid) && kill -USR1 $pids && sleep "$1" && kill -USR2 $pids'


class Pipeline(RosWorkload):
    """Measures hilbench's example robot pipeline.

    `latency` runs from the camera's stamp to the control node. `cpu` covers all the processes.
    """

    tool: ClassVar[str] = "pipeline"

    variant: Variant = Variant()
    """The middleware settings."""
    processes: Literal[1, 5] = 1
    """Whether the nodes share one process, or run in five."""
    duration: Duration = "10 s"
    """The length of the window."""
    warm_up: Duration = "1 s"
    """How long the nodes run before the window opens."""
    least_rate: Share = "95 %"
    """The run is invalid if a topic delivers less than this share of its nominal rate."""
    record: Recorder | None = None
    """A recorder to run beside the nodes."""

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        self.variant.require_only("executor", "threads", by="Pipeline")
        if self.variant.transport == "loaned":
            raise InputError("its images have no fixed size and cannot be loaned; use 'intra-process'")
        if self._is_intra_process and self.processes != 1:
            raise InputError("transport='intra-process' needs processes=1")
        whole(self.duration, "s")
        return self

    @property
    def _is_intra_process(self) -> bool:
        return self.variant.transport == "intra-process"

    def _staged(self, ros: Ros) -> Variant:
        """Fast DDS's own segment is smaller than an image, and would lose those meant for the recorder."""
        if (
            self.record
            and self._is_intra_process
            and is_fast_dds(self.variant.rmw or ros.installation.default_rmw)
        ):
            return self.variant.but(transport="shm", unproven=False)
        return self.variant

    def plan(self, board: Site, needs: Needs) -> Plan:
        ros = Ros.of(board)
        if "rclcpp" not in ros.installation.packages:
            raise InvalidMeasurement(f"the pipeline needs rclcpp, which the ROS 2 of {board.name} lacks")
        ros.deploy("hilbench_pipeline")
        stage = ros.stage(self._staged(ros), processes=self.processes + bool(self.record))
        argv = [
            ros.executable("hilbench_pipeline", "pipeline"),
            *("--executor", self.variant.executor or "single"),
            *(("--threads", str(self.variant.threads)) if self.variant.threads else ()),
            *("--intra-process", "on" if self._is_intra_process else "off"),
        ]
        parts = {"pipeline": "all"} if self.processes == 1 else {node: node for node in _NODES}
        jobs = [
            stage.job(
                name,
                [*argv, "--nodes", nodes],
                background=True,
                ready="[ -e ready ]",
                ready_timeout=60,
                outputs=[REPORT],
                progress=[PROGRESS],
                under_test=True,
            )
            for name, nodes in parts.items()
        ]
        jobs += [self.record.job(ros, stage)] if self.record else []
        seconds = whole(self.duration, "s")
        window = Job("window", ["sh", "-c", _WINDOW, "window", str(seconds)])
        return Plan(
            [*stage.services, *jobs, stage.process_monitor(), window],
            seconds,
            samples=[seconds * _FRAMES_PER_SECOND],
            distribution=True,
            warm_up=amount(self.warm_up, "s"),
        )

    def _so_far(self, outcome: Outcome) -> Measurement:
        jobs = [job for job in outcome.jobs.values() if job.files.get(PROGRESS)]
        flow = pipeline_so_far([read_report(PipelineReport, job, name=PROGRESS) for job in jobs])
        cost = super()._so_far(outcome)
        return cost.replace(latency=flow.latency, values=cost.values | flow.values)

    def evaluate(self, outcome: Outcome) -> Measurement:
        names = [
            job.name for job in outcome.plan.jobs if isinstance(job, RosJob) and job.name != RECORDER_JOB
        ]
        jobs = [outcome.jobs[name] for name in names]
        reports = [read_report(PipelineReport, job) for job in jobs]

        def members(snapshot: Snapshot) -> list[Process]:
            return [replace(p, name=job.job.name) for job in jobs for p in job.processes(snapshot)]

        cost = process_usage(outcome.window, members, tool=self.tool)
        flow = read_pipeline(reports, intra_process=self._is_intra_process, least_rate=self.least_rate)
        checks: list[Check] = proof.confirm(outcome, *names)
        for job, report in zip(jobs, reports, strict=True):
            checks += proof.executor_checks(self.variant, report.executor, report.threads, job.job.name)
            checks += proof.allocator_checks(self.variant, [report.malloc or "unknown"], job.job.name)
        if self.record:
            rates = {f"/{name}": flow.values[f"topic[{name}].rate"].to("Hz") for name in TOPICS}
            cost = self.record.added_to(cost, outcome, rates)
        return cost.replace(
            latency=flow.latency,
            values=cost.values | flow.values,
            unavailable=cost.unavailable | flow.unavailable,
        ).with_checks(*flow.checks, *flow.unobserved, *checks)
