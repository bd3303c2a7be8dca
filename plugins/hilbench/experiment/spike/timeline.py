"""What one CPU did between each two events, and what the measuring threads wanted meanwhile."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

from hilbench.experiment.spike.events import KernelEvent, KernelTask

State = Literal["running", "runnable", "asleep", "blocked", "stopped", "unknown"]
_BY_URGENCY: tuple[State, ...] = ("runnable", "blocked", "stopped", "unknown", "asleep")
_AFTER_SWITCH: dict[str, State] = {
    "R": "runnable",
    "S": "asleep",
    "D": "blocked",
    "T": "stopped",
    "t": "stopped",
}
_HANDLERS = ("irq_handler", "softirq", "hrtimer_expire", "ipi")


class InterruptHandler(NamedTuple):
    kind: str
    """One of irq_handler, softirq, hrtimer_expire and ipi."""
    label: str


@dataclass
class Stretch:
    start: int
    end: int
    task: KernelTask | None
    """None where events are missing."""
    handlers: tuple[InterruptHandler, ...]
    """Those that had interrupted the task, the outermost first."""
    closer: KernelEvent
    state: State = "unknown"
    """Of the most urgent measuring thread."""


def stretches(events: Sequence[KernelEvent], cpu: int, threads: Collection[int]) -> list[Stretch]:
    """`events` are those of all CPUs, since another may wake the `threads`."""
    own = [event for event in events if event.cpu == cpu or (event.woken and event.woken.pid in threads)]
    found = _activity(own, cpu)
    _add_states(found, own, threads)
    return found


def _activity(events: Sequence[KernelEvent], cpu: int) -> list[Stretch]:
    found: list[Stretch] = []
    # On PREEMPT_RT a task can be preempted inside a softirq, so each task has handlers of its own.
    handlers: dict[int, tuple[InterruptHandler, ...]] = defaultdict(tuple)
    task: KernelTask | None = None
    since = known_until = 0
    for event, following in pairwise(events):
        if event.cpu == cpu:
            if task is None or task.pid != event.task.pid:
                for stretch in found[known_until:]:
                    stretch.task, stretch.handlers = None, ()
                task, since = event.task, len(found)
                handlers.pop(task.pid, None)
            known_until = len(found)
            if event.switch:
                _rename(found[since:], event.switch.left)
                task, since = event.switch.entered, len(found)
            else:
                handlers[task.pid] = _nested(handlers[task.pid], event, found[since:] if not since else ())
        found.append(Stretch(event.time, following.time, task, handlers[task.pid] if task else (), following))
    if task and events[-1].cpu == cpu and events[-1].task.pid != task.pid:
        found[-1].task = None
    return found


def _rename(run: Sequence[Stretch], left: KernelTask) -> None:
    """A task may take a new name or raise its priority as it runs, which shows only when it leaves."""
    for stretch in run:
        if stretch.task:
            priorities = [each for each in (stretch.task.priority, left.priority) if each is not None]
            stretch.task = left._replace(priority=min(priorities))


def _nested(
    handlers: tuple[InterruptHandler, ...], event: KernelEvent, opening: Sequence[Stretch]
) -> tuple[InterruptHandler, ...]:
    """`opening` is all of the trace so far, if no switch has come yet."""
    kind, _, end = event.kind.rpartition("_")
    if kind not in _HANDLERS:
        return handlers
    if end == "entry":
        return (*handlers, _handler(kind, event))
    kinds = [handler.kind for handler in handlers]
    if kind in kinds:
        return handlers[: len(kinds) - 1 - kinds[::-1].index(kind)]
    for stretch in opening:  # the trace began inside this handler
        stretch.handlers = (_handler(kind, event), *stretch.handlers)
    return handlers


def _handler(kind: str, event: KernelEvent) -> InterruptHandler:
    if kind == "irq_handler":
        name = event.body.partition(" name=")[2]
        return InterruptHandler(kind, f"irq {event.field('irq')}" + (f" ({name})" if name else ""))
    if kind == "softirq":
        return InterruptHandler(kind, f"softirq {event.field('action')}")
    if kind == "ipi":
        return InterruptHandler(kind, f"IPI {event.body}")
    return InterruptHandler(kind, f"timer callback {event.field('function')}".strip())


def _add_states(found: Sequence[Stretch], events: Sequence[KernelEvent], threads: Collection[int]) -> None:
    states: dict[int, State] = dict.fromkeys(threads, "unknown")
    left_at: dict[int, int] = {}
    for number, (event, stretch) in enumerate(zip(events, found, strict=False)):
        if event.woken and event.woken.pid in threads:
            states[event.woken.pid] = "runnable"
        if event.switch and (pid := event.switch.left.pid) in threads:
            states[pid], left_at[pid] = _AFTER_SWITCH.get(event.switch.state, "asleep"), number
        if event.switch and (pid := event.switch.entered.pid) in threads:
            if states[pid] != "runnable":  # the wake-up is missing, so its sleep and its wait look alike
                for earlier in found[left_at.get(pid, number) : number]:
                    earlier.state = "running" if earlier.state == "running" else "unknown"
            states[pid] = "runnable"
        is_running = stretch.task is not None and stretch.task.pid in threads
        stretch.state = "running" if is_running else min(states.values(), key=_BY_URGENCY.index)
