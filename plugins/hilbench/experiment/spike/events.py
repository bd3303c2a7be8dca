"""Reads ftrace's text. Times are whole microseconds of the trace's clock."""

import re
from collections.abc import Iterable
from typing import NamedTuple

LOWEST_REAL_TIME = 99
"""In the kernel's numbers, where 0 is the highest real-time priority and -1 is SCHED_DEADLINE."""
IDLE = 0
"""The pid of every CPU's idle task."""

_LINE = re.compile(
    r" *(?P<name>.*?)-(?P<pid>\d+) +(?:\( *[\d-]+\) +)?\[(?P<cpu>\d+)\] +(?:(?P<flags>\S{4,8}) +)?"
    r"(?P<seconds>\d+)\.(?P<microseconds>\d{6}): (?P<kind>\w+): (?P<body>.*)"
)
_SWITCH = re.compile(
    r"prev_comm=(.*) prev_pid=(\d+) prev_prio=(-?\d+) prev_state=(\S+)"
    r" ==> next_comm=(.*) next_pid=(\d+) next_prio=(-?\d+)"
)
_WAKE_UP = re.compile(r"comm=(.*) pid=(\d+) prio=(-?\d+) ")


class KernelTask(NamedTuple):
    name: str
    pid: int
    priority: int | None = None
    """The kernel's number. None for a task that no switch names."""

    @property
    def is_real_time(self) -> bool:
        return self.priority is not None and self.priority <= LOWEST_REAL_TIME


class Switch(NamedTuple):
    left: KernelTask
    state: str
    """Of the task that left: R if it was preempted, S or D if it sleeps, T if it was stopped."""
    entered: KernelTask


class KernelEvent(NamedTuple):
    time: int
    cpu: int
    task: KernelTask
    """The one that was running."""
    wants_switch: bool | None
    """The scheduler had asked for that task's CPU. None if the trace has no flags."""
    kind: str
    body: str
    line: str
    switch: Switch | None
    woken: KernelTask | None

    def field(self, name: str) -> str:
        found = re.search(rf"\b{name}=([^\s\]]+)", self.body)
        return found[1] if found else ""


def parse(text: str) -> list[KernelEvent]:
    """In the order of time. Lines of another form are left out."""
    matches = filter(None, map(_LINE.fullmatch, text.split("\n")))
    return sorted(map(_event, matches), key=lambda event: event.time)


def as_text(events: Iterable[KernelEvent]) -> str:
    """With the first line by which Perfetto knows the format."""
    return "".join(["# tracer: nop\n#\n", *(f"{event.line}\n" for event in events)])


def _event(line: re.Match[str]) -> KernelEvent:
    kind, body, flags = line["kind"], line["body"], line["flags"]
    switch = woken = None
    if kind == "sched_switch" and (found := _SWITCH.match(body)):
        left, entered = (KernelTask(found[n], int(found[n + 1]), int(found[n + 2])) for n in (1, 5))
        switch = Switch(left, found[4][0], entered)
    elif kind == "sched_wakeup" and (found := _WAKE_UP.match(body)):
        woken = KernelTask(found[1], int(found[2]), int(found[3]))
    return KernelEvent(
        time=int(line["seconds"] + line["microseconds"]),
        cpu=int(line["cpu"]),
        task=KernelTask(line["name"], int(line["pid"])),
        wants_switch=None if flags is None else flags[1] not in ".l",
        kind=kind,
        body=body,
        line=line[0],
        switch=switch,
        woken=woken,
    )
