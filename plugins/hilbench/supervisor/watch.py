"""Reads the summary of the looks that a supervisor took through one window."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

from hilbench.supervisor.procfs import POLICIES
from hilbench.supervisor.run_log import JobLog
from hilbench.workloads.outcome import Window
from hilbench.workloads.snapshot import MemoryLook, ProcessMemory
from hilbench.workloads.thread_span import TOLERATED_SECONDS, Placement, ThreadSpan, parse_cpus


class Heat(NamedTuple):
    """One thermal zone, in the looks since its entry before this one."""

    uptime: float
    zone: str
    celsius: float | None
    """The peak. None if it never answered."""
    has_gaps: bool


@dataclass(frozen=True)
class Watch:
    spans: tuple[ThreadSpan, ...]
    values: tuple[tuple[str, str], ...]
    """Each text that a watched file had, after its path."""
    looks: int
    longest_gap: float
    """Between two looks, or a look and an end of the measuring. Delays are left out."""
    longest_delay: float
    """Of the long gaps in which the threads kept their pace, so that only the watcher was held up."""
    unwatched: float
    """All the gaps that are too long, together."""
    was_stopped: bool
    """The watcher itself got a signal to continue."""
    memory: tuple[MemoryLook, ...] = ()
    heat: tuple[Heat, ...] = ()


def parse_watch(text: str, window: Window, measuring: Sequence[JobLog]) -> Watch | None:
    """None for a summary that is not whole. `measuring` are the jobs that make the window, if any do."""
    *lines, ending = text.split("\n")[:-1] or [""]
    if not ending.startswith("looks "):
        return None
    looks, first, last, gap, delay, unwatched, resumed = map(float, ending.split()[1:])
    opened, closed = window.before.uptime, window.after.uptime
    # On a slow board, the snapshots and the start of the jobs take a good part of a short window.
    began = max(min((job.started for job in measuring if job.started), default=opened), opened)
    ended = max((job.ended or closed for job in measuring), default=closed)
    edges = (min(first, ended) - began, ended - max(last, began)) if looks else (ended - began,)
    # A process that left its job's session still belongs to the job.
    sessions = {p.id: p.session for s in window.snapshots for p in s.processes}
    spans = (_span(line, sessions, opened, closed, last) for line in lines if line.startswith("thread "))
    files = (line.removeprefix("file ").partition(":") for line in lines if line.startswith("file "))
    return Watch(
        spans=tuple(sorted(spans, key=lambda span: span.first)),
        values=tuple((path, value) for path, _, value in files),
        looks=int(looks),
        longest_gap=max(gap, *edges),
        longest_delay=delay,
        unwatched=unwatched + sum(edge for edge in edges if edge >= TOLERATED_SECONDS),
        was_stopped=bool(resumed),
        memory=_memory([line for line in lines if line.startswith("memory ")]),
        heat=tuple(_heat(line) for line in lines if line.startswith("heat ")),
    )


def _memory(lines: Sequence[str]) -> tuple[MemoryLook, ...]:
    looks: dict[float, dict[int, ProcessMemory]] = {}
    for _, time, *numbers in map(str.split, lines):
        pid, parent, session, kib, faults = map(int, numbers)
        looks.setdefault(float(time), {})[pid] = ProcessMemory(parent, session, kib * 1024, faults)
    return tuple(MemoryLook(time, processes) for time, processes in looks.items())


def _heat(line: str) -> Heat:
    _, time, zone, peak, unread = line.split()
    return Heat(float(time), zone, None if peak == "none" else float(peak) / 1000, unread != "0")


def _span(
    line: str, sessions: Mapping[int, int], opened: float, closed: float, last_look: float
) -> ThreadSpan:
    *numbers, state, policy, priority, nice, cpus, ran_on, name = line.split(" ", 18)[1:]
    process, thread, session, before, first, last, after, looks, progress, rest, idle = map(float, numbers)
    return ThreadSpan(
        process=int(process),
        thread=int(thread),
        session=sessions.get(int(process), int(session)),
        name=name,
        state=cast(Any, state),
        placement=Placement(POLICIES.get(int(policy), "unknown"), int(priority), parse_cpus(cpus)),
        nice=int(nice),
        first=first,
        looks=int(looks),
        seconds=last - first,
        longest=(max(closed, last) if after > last_look else after) - max(before, opened),
        progress=int(progress),
        longest_rest=rest,
        resting=idle,
        ran_on=parse_cpus(ran_on),
    )
