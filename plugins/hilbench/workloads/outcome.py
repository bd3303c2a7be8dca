"""What came back from a run."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.snapshot import MemoryLook, Process, Snapshot
from hilbench.workloads.thread_span import ThreadSpan


@dataclass(frozen=True)
class JobOutcome:
    job: Job
    session: int | None
    """The id of its first process, and of its session. None if it never started."""
    status: int | None
    """As a shell gives it: 128 + N after signal N."""
    seconds: float
    files: Mapping[str, bytes]
    """`stdout`, `stderr`, and those of the job's outputs that it wrote."""

    def text(self, name: str = "stdout") -> str:
        return self.files.get(name, b"").decode(errors="backslashreplace")

    def processes(self, snapshot: Snapshot) -> list[Process]:
        return [process for process in snapshot.processes if process.session == self.session]

    def spans(self, window: "Window") -> list[ThreadSpan]:
        return [span for span in window.threads if span.session == self.session]

    def last_words(self) -> str:
        """The end of its messages, on one line, to quote in an error."""
        lines = [line.strip() for line in (self.text("stderr").strip() or self.text()).splitlines()]
        return " / ".join([line for line in lines if line][-4:])[-500:] or "no output"


@dataclass(frozen=True)
class Window:
    """Snapshots of one board."""

    before: Snapshot
    """Once the background jobs are ready, just before the measuring jobs start."""
    during: tuple[Snapshot, ...]
    """Empty only if the measuring jobs ended within about a third of a second."""
    after: Snapshot
    """Just after they end, with the background jobs still running."""
    threads: tuple[ThreadSpan, ...] = ()
    """What a look every half second saw of the jobs' threads, earliest first."""
    memory: tuple[MemoryLook, ...] = ()
    """From each of those looks, or from a hundred or two of them in a long window."""
    memory_lag: int = 0
    """Bytes by which this kernel's count of one process's memory may be behind."""

    @property
    def seconds(self) -> float:
        return self.after.uptime - self.before.uptime


@dataclass(frozen=True)
class Outcome:
    """A run in which every job started, ended and exited as planned."""

    plan: Plan
    jobs: Mapping[str, JobOutcome]
    window: Window
    peers: Mapping[str, Window] = field(default_factory=dict)
    """By the peer's name. Its window starts earlier and ends later than the board's."""
