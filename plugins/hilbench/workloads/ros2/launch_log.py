"""What `ros2 launch` says of its processes. It outlives them, and may start them again."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from hilbench.errors import SoftwareCrash
from hilbench.measurement.measurement import Check
from hilbench.workloads.outcome import JobOutcome, Window

_STARTED = re.compile(r"\[([^\s\[\]]+)-(\d+)\]: process started with pid \[(\d+)\]")
_UNLOADED = re.compile(r"Failed to load node '.*")
_NEVER_STARTED = re.compile(r"\[([^\s\[\]]+)-\d+\]: exception occurred while executing process")
_KILLED = re.compile(r"\[([^\s\[\]]+)-\d+\]: process has died \[pid (\d+), exit code -(\d+)")
_SHUTDOWN = "sending signal 'SIGINT' to process"
_CRASHES = {4: "SIGILL", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 11: "SIGSEGV"}


@dataclass(frozen=True)
class Launched:
    name: str
    label: str
    """The name with launch's number, which a respawned process keeps."""
    pid: int


def launched(job: JobOutcome) -> list[Launched]:
    return [Launched(name, f"{name}-{number}", int(pid)) for name, number, pid in _STARTED.findall(_log(job))]


def all_alive(job: JobOutcome, window: Window, may_finish: Collection[str]) -> Check:
    """Whether each launched process ran through the whole window. A death raises SoftwareCrash."""
    processes, log = launched(job), _log(job)
    before, after = ({process.id for process in end.processes} for end in (window.before, window.after))
    deaths = [f"a component is missing: {line}" for line in _UNLOADED.findall(log)]
    deaths += [f"{name} could not be started" for name in _NEVER_STARTED.findall(log)]
    faults = []
    if not processes:
        faults.append("launch reported no process, so a death would go unseen; leave its log level at INFO")
    for process in processes:
        finished = f"process has finished cleanly [pid {process.pid}]" in log
        again = sum(other.label == process.label for other in processes) > 1
        if finished and not again and process.name in may_finish:
            continue
        if process.pid not in after:
            deaths.append(_death(process, job, finished=finished, again=again))
        elif process.pid not in before and not again:
            faults.append(f"{process.name} started only within the window; raise warm_up")
    if deaths:
        raise SoftwareCrash(f"under {job.job.name}, {deaths[0]}")
    detail = f"{', '.join(process.name for process in processes)}: each started once, and none died"
    return Check(
        name="launched nodes alive",
        passed=not faults,
        detail=f"under {job.job.name}, {faults[0]}" if faults else detail,
    )


def _death(process: Launched, job: JobOutcome, *, finished: bool, again: bool) -> str:
    status = re.search(rf"process has died \[pid {process.pid}, (exit code -?\d+)", _log(job))
    last_words = _last_words(job, process.pid)
    how = "exited" if finished else f"died ({status[1]})" if status else "died"
    if again:
        return f"{process.name} {how} and was respawned: {last_words}"
    remedy = "; if it is meant to, name it in may_finish" if finished else ""
    return f"{process.name} {how}: {last_words}{remedy}"


def lines_of(job: JobOutcome, pid: int) -> list[str]:
    """What one launched process printed."""
    labels = [process.label for process in launched(job) if process.pid == pid]
    return [
        line for label in labels for line in re.findall(rf"(?m)^\[{re.escape(label)}\] (.*\S)", _log(job))
    ]


def require_no_crash(job: JobOutcome) -> None:
    """For a launch whose processes may end or be killed on purpose. Its shutdown does not count."""
    running = job.text().partition(_SHUTDOWN)[0]
    for name, pid, number in _KILLED.findall(running):
        if int(number) in _CRASHES:
            last_words = _last_words(job, int(pid))
            raise SoftwareCrash(f"under {job.job.name}, {name} died of {_CRASHES[int(number)]}: {last_words}")


def _last_words(job: JobOutcome, pid: int) -> str:
    return " / ".join(lines_of(job, pid)[-3:])[-400:] or "it printed nothing"


def _log(job: JobOutcome) -> str:
    return f"{job.text()}\n{job.text('stderr')}"
