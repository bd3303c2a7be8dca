"""Reads the summary of the looks that a supervisor took through one window."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from hilbench.supervisor.procfs import POLICIES
from hilbench.workloads.outcome import Window
from hilbench.workloads.thread_span import TOLERATED_SECONDS, Placement, ThreadSpan, parse_cpus


@dataclass(frozen=True)
class Watch:
    spans: tuple[ThreadSpan, ...]
    values: tuple[tuple[str, str], ...]
    """Each text that a watched file had, after its path."""
    looks: int
    longest_gap: float
    """Between two looks, or a look and an end of the window."""
    unwatched: float
    """All the gaps that are too long, together."""
    was_stopped: bool
    """The watcher itself got a signal to continue."""


def parse_watch(text: str, window: Window) -> Watch | None:
    """None for a summary that is not whole."""
    *lines, ending = text.split("\n")[:-1] or [""]
    if not ending.startswith("looks "):
        return None
    looks, first, last, gap, unwatched, resumed = map(float, ending.split()[1:])
    opened, closed = window.before.uptime, window.after.uptime
    edges = (first - opened, closed - last) if looks else (closed - opened,)
    # A process that left its job's session still belongs to the job.
    sessions = {p.id: p.session for s in (window.before, *window.during, window.after) for p in s.processes}
    spans = (_span(line, sessions, opened, closed, last) for line in lines if line.startswith("thread "))
    files = (line.removeprefix("file ").partition(":") for line in lines if line.startswith("file "))
    return Watch(
        spans=tuple(sorted(spans, key=lambda span: span.first)),
        values=tuple((path, value) for path, _, value in files),
        looks=int(looks),
        longest_gap=max(gap, *edges),
        unwatched=unwatched + sum(edge for edge in edges if edge >= TOLERATED_SECONDS),
        was_stopped=bool(resumed),
    )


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
