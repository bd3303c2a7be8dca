"""Reads the supervisor's log of one run."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hilbench.supervisor.procfs import parse_snapshot
from hilbench.workloads.outcome import Window


@dataclass
class JobLog:
    started: float | None = None
    ended: float | None = None
    status: int | None = None
    session: int | None = None
    overdue: bool = False

    @property
    def seconds(self) -> float:
        return 0.0 if self.started is None or self.ended is None else self.ended - self.started


@dataclass
class RunLog:
    """Times are the board's uptime."""

    jobs: list[JobLog]
    boot_id: str | None = None
    supervisor: int | None = None
    """Its process id, which is its session's too."""
    ending: str | None = None
    """Why it finished: complete, died, failed, unready, hot, unwritable, short, deadline or abort."""
    culprit: int | None = None
    """The job behind that ending."""
    done: bool = False
    survivors: bool = False
    remarks: dict[str, str] = field(default_factory=dict)
    """What else it noted: `cooled`, `heat`, `throttled`, `last`, `unkept`, `watching` and `unpinned`."""
    snapshots: list[tuple[str, float, list[str]]] = field(default_factory=list)

    @property
    def opened(self) -> float | None:
        """When the window opened."""
        return next((time for label, time, _ in self.snapshots if label == "before"), None)

    def window(self) -> Window:
        """Only for a run that is complete."""
        sessions = {number: job.session for number, job in enumerate(self.jobs) if job.session is not None}
        before, *during, after = (parse_snapshot(time, lines, sessions) for _, time, lines in self.snapshots)
        return Window(before, tuple(during), after)

    def _take(self, time: float, event: str, words: Sequence[str]) -> None:
        if event == "boot":
            self.boot_id, self.supervisor = words[0], int(words[1])
        elif event == "snapshot":
            self.snapshots.append((words[0], time, []))
        elif event == "start":
            self.jobs[int(words[0])].started = time
        elif event == "session":
            self.jobs[int(words[0])].session = int(words[1])
        elif event == "overdue":
            self.jobs[int(words[0])].overdue = True
        elif event == "exit":
            job = self.jobs[int(words[0])]
            job.ended, job.status, job.session = time, int(words[1]), int(words[2])
        elif event == "finish" and self.ending is None:
            self.ending, self.culprit = words[0], int(words[1]) if words[1:] else None
        elif event == "sealed" and self.ending is None:  # the end of one window of a chain
            self.ending, self.done = "complete", True
        elif event in ("cooled", "heat", "throttled", "last", "unkept", "watching", "unpinned", "tied"):
            self.remarks[event] = " ".join(words)
        self.done |= event == "done"
        self.survivors |= event == "survivors"


def parse_log(events: bytes, snapshots: bytes, job_count: int) -> RunLog:
    """Raises ValueError or IndexError for a log that a full disk has damaged."""
    log = RunLog([JobLog() for _ in range(job_count)])
    for line in (events + snapshots).decode(errors="backslashreplace").split("\n"):
        if line.startswith("@ "):
            _, time, event, *words = line.split()
            log._take(float(time), event, words)
        elif line:
            log.snapshots[-1][2].append(line)
    return log


def parse_health(text: str) -> list[dict[str, str]]:
    """Each reading of the board's health files."""
    readings = text.replace("/proc/vmstat:oom_kill ", "oom_kill:").split("\nend\n")[:-1]
    return [dict(line.partition(":")[::2] for line in reading.splitlines()) for reading in readings]
