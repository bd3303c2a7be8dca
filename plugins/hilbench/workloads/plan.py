"""What a workload wants run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from hilbench.workloads.instruments import Apparatus
from hilbench.workloads.site import Site


@dataclass(frozen=True)
class Job:
    """One detached command, with a directory, a process group and a deadline of its own.

    A measuring job starts with the window, which lasts until the last of them ends. A background job
    is ready before the window opens, must live through it, and is stopped after it.
    """

    name: str
    """Letters, digits, `-` and `_`; unique in a plan."""
    argv: Sequence[str]
    background: bool = False
    on: Site | None = None
    """A peer to run on, for a background job."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Added to the login's environment and `LC_ALL=C`."""
    outputs: Sequence[str] = ()
    """Files in the job's directory to fetch, besides `stdout` and `stderr`."""
    scratch: str | None = None
    """A folder in which the job gets its working directory instead, which is removed unread."""
    ready: str | None = None
    """Shell condition, tried in the job's directory until it holds, before the next job starts."""
    ready_processes: int = 0
    """How many processes the job must have before it counts as ready."""
    ready_timeout: int = 30
    stop_signal: str = "TERM"
    """Sent to the process group, five seconds before KILL."""
    any_status: bool = False
    """The workload judges this measuring job's exit status itself."""
    under_test: bool = False
    """It is the software that the test is about, so its death is a crash and no retry may hide it."""
    keeps_placement: bool = True
    """A thread that leaves its CPUs or loses priority is invalid. False for a program that does so itself."""
    wakes_every: float | None = None
    """Seconds. Each thread but a process's first works so often, and no figure would show a long rest."""
    auxiliary: bool = False
    """It only observes, so it stays off the measured CPUs."""
    versions: Mapping[str, str] = field(default_factory=dict)
    """For the fingerprint: the version of each program that `Site.tool` was not asked about."""
    streams: Sequence[str] = ()
    """`stdout` or `stderr`. In a continuous run, each window takes what was written there off the board."""
    progress: Sequence[str] = ()
    """Small files that the job writes anew, and renames into place, for each line on the pipe NAME.request.

    The pipe exists only in a continuous run, where each window brings these files.
    """
    logs: Sequence[str] = ("stderr",)
    """Files or shell patterns to which it only appends messages. A long run may leave their middle out."""
    notable: str = ""
    """An extended regular expression for the lines of those that must stay."""
    extra_output: int = 0
    """Bytes by which this job raises the limit on a run's output, for a large file whose size it bounds."""


@dataclass(frozen=True)
class Plan:
    jobs: Sequence[Job]
    """Started in this order, peers' jobs and background jobs first."""
    seconds: float
    """The window's length. A shorter one is invalid. With no measuring job, it simply lasts so long."""
    open_ended: bool = False
    """`seconds` is only an estimate, as for a number of loops; the workload checks completeness itself."""
    samples: Sequence[int] | None = None
    """The most samples that each latency series can have, where that is known."""
    distribution: bool = False
    """Shares and percentiles can be had."""
    warm_up: float = 0
    """Seconds between the background jobs' being ready and the window."""
    watch: Sequence[int] = ()
    """Running processes to include in the snapshots, with their threads."""
    apparatus: Apparatus | None = None
    """For a plan without measuring jobs."""
    snapshot_every: int | None = None
    """Seconds between snapshots. Otherwise there is one at each end and one early in the window."""
    lead_in: float = 0
    """How many of the seconds pass before the tool takes samples."""
    stops_itself: bool = False
    """The tool heeds `Needs.stop_above`."""
    cpus: Sequence[int] = ()
    """The measured CPUs. The supervisor keeps off them where the board has another."""
