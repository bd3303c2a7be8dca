"""Finds the late sample in the trace."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from hilbench.experiment.spike.events import KernelEvent
from hilbench.experiment.spike.timeline import Stretch, stretches
from hilbench.workloads.snapshot import NAME_LENGTH

# What cyclictest and oslat write into the trace before they stop it.
_MARK = re.compile(r"hit latency threshold \((\d+) >|Trace threshold .* with (\d+)(?:\.\d+)? us")
_ROUNDING = 3


@dataclass(frozen=True)
class SampleLocation:
    """The sample lasted `length`, and lies somewhere between `earliest` and `latest`."""

    cpu: int
    threads: frozenset[int]
    stretches: Sequence[Stretch]
    length: int
    earliest: int
    latest: int
    sleeps_on_timer: bool = False
    doubt: str = ""
    timer_doubt: str = ""
    """Why this CPU may not be to blame for a late timer."""

    @property
    def slack(self) -> int:
        return max(self.latest - self.earliest - self.length, 0)


def locate(events: Sequence[KernelEvent], tool: str, worst: int) -> SampleLocation | None:
    """`worst` is the tool's own figure, for one that leaves no mark. None if the trace lacks the sample."""
    for number, event in reversed(list(enumerate(events))):
        if event.kind == "tracing_mark_write" and (mark := _MARK.search(event.body)):
            if mark[1]:
                return _after_timer(events[: number + 1], int(mark[1]))
            threads, length = frozenset([event.task.pid]), int(mark[2])
            found = stretches(events[: number + 1], event.cpu, threads)
            return SampleLocation(event.cpu, threads, found, length, event.time - length, event.time)
    return _between_threads(events, tool[:NAME_LENGTH], worst)


def _after_timer(events: Sequence[KernelEvent], length: int) -> SampleLocation:
    """The thread read the clock between getting the CPU and writing the mark, the last event."""
    mark = events[-1]
    pid, cpu = mark.task.pid, mark.cpu
    wake_up = next((e for e in reversed(events) if e.woken and e.woken.pid == pid), None)
    entries = [e.time for e in events if e.switch and e.switch.entered.pid == pid]
    entered = next((time for time in entries if wake_up and time >= wake_up.time), events[0].time)
    earliest, latest = entered - length, mark.time
    is_remote = wake_up is not None and wake_up.cpu != cpu
    timers = (e for e in reversed(events) if e.kind == "hrtimer_start" and e.task.pid == pid)
    if timer := next((e for e in timers if e.field("function") == "hrtimer_wakeup"), None):
        # Its expiry is on the monotonic clock, which the trace may not have.
        due = int(timer.field("expires") or 0) // 1000
        if earliest - _ROUNDING <= due <= latest - length + _ROUNDING:
            earliest, latest = due, due + length
        is_remote |= not any(
            e.kind == "hrtimer_expire_entry" and e.cpu == cpu and e.field("hrtimer") == timer.field("hrtimer")
            for e in events
            if e.time >= timer.time
        )
    threads = frozenset([pid])
    return SampleLocation(
        *(cpu, threads, stretches(events, cpu, threads), length, earliest, latest),
        sleeps_on_timer=True,
        timer_doubt="the wake-up did not come from this CPU's timer" if is_remote else "",
    )


def _between_threads(events: Sequence[KernelEvent], name: str, length: int) -> SampleLocation | None:
    """From one thread's reading of the clock to another's, one of them always wants the CPU."""
    switches = [(e.cpu, e.switch.entered) for e in events if e.switch]
    own = [(cpu, task.pid) for cpu, task in switches if task.name == name and task.is_real_time]
    if not own:
        return None
    cpu = own[-1][0]
    threads = frozenset(pid for its_cpu, pid in own if its_cpu == cpu)
    found = stretches(events, cpu, threads)
    runs = [list(run) for is_busy, run in groupby(found, lambda each: each.state != "asleep") if is_busy]
    # A run in which nothing is known of the threads is only the trace's beginning.
    runs = [run for run in runs if run[-1].end - run[0].start >= length - _ROUNDING and _has_run(run)]
    if not runs:
        return None
    is_last = runs[-1][-1] is found[-1]
    run = runs[-1] if is_last else max(runs, key=lambda run: run[-1].end - run[0].start)
    doubt = "" if is_last or len(runs) == 1 else "the trace has several stretches that could be this sample"
    return SampleLocation(cpu, threads, found, length, run[0].start, run[-1].end, doubt=doubt)


def _has_run(run: Sequence[Stretch]) -> bool:
    return any(stretch.state == "running" for stretch in run)
