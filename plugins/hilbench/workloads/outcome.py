"""What came back from a run."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.snapshot import MemoryLook, Process, Snapshot
from hilbench.workloads.thread_span import ThreadSpan


@dataclass(frozen=True)
class JobOutcome:
    """How one job ended, and what it wrote."""

    job: Job
    """The job as it was planned."""
    session: int | None
    """The id of its first process, and of its session. None if it never started."""
    status: int | None
    """The exit status as a shell gives it: 128 + N after signal N."""
    seconds: float
    """How long the job ran."""
    files: Mapping[str, bytes]
    """`stdout`, `stderr`, and those of the job's outputs that it wrote."""

    def text(self, name: str = "stdout") -> str:
        """Returns the file `name` of `files` as text."""
        return self.files.get(name, b"").decode(errors="backslashreplace")

    def processes(self, snapshot: Snapshot) -> list[Process]:
        """Returns the job's processes in `snapshot`, which is one of a `Window`."""
        return [process for process in snapshot.processes if process.session == self.session]

    def spans(self, window: "Window") -> list[ThreadSpan]:
        return [span for span in window.threads if span.session == self.session]

    def last_words(self) -> str:
        """The end of its messages, on one line, to quote in an error."""
        lines = [line.strip() for line in (self.text("stderr").strip() or self.text()).splitlines()]
        return " / ".join([line for line in lines if line][-4:])[-500:] or "no output"


@dataclass(frozen=True)
class Window:
    """Snapshots of the jobs' processes on one board."""

    before: Snapshot
    """Taken once the background jobs are ready, just before the measuring jobs start."""
    during: tuple[Snapshot, ...]
    """Taken in the window. Empty only if the measuring jobs ended within about a third of a second."""
    after: Snapshot
    """Taken just after the measuring jobs end, with the background jobs still running."""
    threads: tuple[ThreadSpan, ...] = ()
    """The state of the jobs' threads, as read every half second, earliest first."""
    memory: tuple[MemoryLook, ...] = ()
    """The memory at each of those readings, or at a hundred or two of them in a long window."""
    memory_lag: int = 0
    """Bytes by which this kernel's count of one process's memory may be behind."""

    @property
    def snapshots(self) -> tuple[Snapshot, ...]:
        """All of them, the earliest first."""
        return self.before, *self.during, self.after

    @property
    def seconds(self) -> float:
        return self.after.uptime - self.before.uptime


@dataclass(frozen=True)
class Outcome:
    """A run in which every job started, ended and exited as planned."""

    plan: Plan
    """The plan that was run."""
    jobs: Mapping[str, JobOutcome]
    """How each job ended, by the job's name."""
    window: Window
    """The snapshots of the board."""
    peers: Mapping[str, Window] = field(default_factory=dict)
    """The snapshots of each peer, by its name. Its window starts earlier and ends later."""
