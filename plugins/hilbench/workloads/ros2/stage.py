"""A board that is ready for one variant, and the jobs that run under it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hilbench.workloads.plan import Job
from hilbench.workloads.ros2.process_monitor import MONITOR_JOB, PEER_MONITOR_JOB
from hilbench.workloads.ros2.variant import Variant
from hilbench.workloads.site import Site

# Nodes write each message to ROS_LOG_DIR too, which is ros2/log in the work folder.
_LOGS = ("stdout", "stderr", "../../ros2/log/*.log", "../../ros2/log/*/*.log")
_OF_LAUNCH = "]: process |]: exception occurred|]: sending signal|Failed to load node"


@dataclass(frozen=True)
class RosJob(Job):
    """It carries what was asked of it to the workload's `evaluate`."""

    stage: "Stage" = field(kw_only=True)


@dataclass(frozen=True)
class Stage:
    variant: Variant
    rmw: str
    """The variant's, or the installation's default."""
    distro: str
    variables: Mapping[str, str]
    """What the variant adds to the installation's environment."""
    services: Sequence[Job]
    """Background jobs that must come first in a plan: RouDi, where it is needed."""
    launcher: str
    monitor_script: str
    peer: Site | None
    """Where its jobs run, unless on the board under test."""
    loan_variables: Callable[[], Mapping[str, str | None]] = dict
    """Gives the `env` with which one of hilbench's own programs can take loans, if the variant is silent."""

    def argv(self, argv: Sequence[str], env: Mapping[str, str | None] | None = None) -> list[str]:
        """The command in a clean environment. `env` changes that for this command; None removes."""
        variables = {**self.variables, **(env or {})}
        assignments = [f"{name}={value}" for name, value in variables.items() if value is not None]
        return ["sh", self.launcher, *assignments, *argv]

    def job(
        self, name: str, argv: Sequence[str], *, env: Mapping[str, str | None] | None = None, **fields: Any
    ) -> RosJob:
        """`fields` are those of Job. The program keeps the job's process id."""
        command = self.argv(argv, {**(env or {}), "HILBENCH_ROS_JOB": name})
        fields = {"logs": _LOGS, "notable": _OF_LAUNCH, **fields}
        return RosJob(name, command, on=self.peer, stage=self, **fields)

    def process_monitor(self, *awaited: Job) -> Job:
        """Reads the ROS processes' mappings from outside. It must be the plan's last background job.

        It looks before and after the window. Name the measuring jobs, which live only in between: it
        looks once a second until it has seen them.
        """
        return Job(
            MONITOR_JOB if self.peer is None else PEER_MONITOR_JOB,
            ["sh", self.monitor_script, *(job.name for job in awaited)],
            background=True,
            on=self.peer,
            ready="[ -e ready ]",
            auxiliary=True,
        )
