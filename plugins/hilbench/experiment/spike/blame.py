"""Says of each stretch why the measuring thread did not get on, and how sure that is."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from hilbench.budget.explanation import Kind
from hilbench.experiment.spike.events import IDLE, LOWEST_REAL_TIME, KernelEvent, KernelTask
from hilbench.experiment.spike.location import SampleLocation
from hilbench.experiment.spike.timeline import InterruptHandler, Stretch

Policies = Mapping[tuple[int, int], str]
"""`FIFO` or `RR`, by pid and real-time priority. The trace itself does not tell them apart."""

# A CPU that runs a task has a tick at least every 10 ms.
_LONGEST_TICK = 25_000
_LONGEST_ROUTINE = 1000
_ROUTINE = re.compile(r"\((arch_timer|IPI)\)|^IPI |callback (hrtimer_wakeup|tick_\w+)")
_INTERRUPT_THREAD = re.compile(r"irq/(\d+)-(.*)")
_NORMAL = 120
TAKEN_AWAY = "interrupts were off, or firmware or a hypervisor had the CPU"


class Blame(NamedTuple):
    kind: Kind
    phrase: str
    doubt: str = ""
    longest_silence: float = math.inf
    """After so many microseconds without an event, the CPU may not have been running this at all."""


UNATTRIBUTED = Blame("unattributed", "that cannot be attributed", "the trace lacks the events of that time")
_THROTTLED = Blame("throttling", "in RT throttling (kernel.sched_rt_runtime_us)")


class Blamer:
    def __init__(self, location: SampleLocation, events: Sequence[KernelEvent], policies: Policies) -> None:
        self._location = location
        self._policies = policies
        self._refills = [e.time for e in events if "function=sched_rt_period_timer" in e.body]
        tasks = (each.task for each in location.stretches if each.task and each.task.pid in location.threads)
        priorities = [task.priority for task in tasks if task.priority is not None]
        self._priority, self._knows_priority = min(priorities, default=_NORMAL), bool(priorities)

    def blames(self) -> Iterator[Blame]:
        """One for each of the location's stretches."""
        for is_waiting, group in groupby(self._location.stretches, lambda each: each.state == "runnable"):
            run = list(group)
            yield from self._of_wait(run) if is_waiting else map(self._of, run)

    def activity(self, stretch: Stretch) -> str:
        """What had the CPU, whatever the measuring thread wanted."""
        if handler := _innermost(stretch):
            return handler.label
        if stretch.task is None:
            return "unknown"
        return "idle" if stretch.task.pid == IDLE else f"{stretch.task.name} ({self._facts(stretch.task)})"

    def _of_wait(self, wait: Sequence[Stretch]) -> Iterator[Blame]:
        """RT throttling has no event. It shows as the scheduler passing a real-time thread over."""
        lesser = [each for each in wait if self._is_lesser(each.task)]
        passed_over = next((each for each in lesser if self._was_passed_over(each)), None)
        is_proven = any(self._proves_throttling(each) for each in wait) or any(
            0 <= wait[-1].end - time <= _LONGEST_ROUTINE for time in self._refills
        )
        doubt = "" if is_proven else "the task that ran instead may have had a higher priority for that time"
        for stretch in wait:
            if passed_over and stretch.start >= passed_over.start and self._is_lesser(stretch.task):
                yield _THROTTLED._replace(doubt=doubt)
            else:
                yield self._of(stretch)

    def _is_lesser(self, task: KernelTask | None) -> bool:
        """It runs before a real-time thread only while real-time threads are throttled."""
        if task is None or self._priority > LOWEST_REAL_TIME:
            return False
        return task.pid == IDLE or (task.priority is not None and not task.is_real_time)

    def _was_passed_over(self, stretch: Stretch) -> bool:
        if switch := stretch.closer.switch:
            return False if stretch.closer.cpu != self._location.cpu else self._is_lesser(switch.entered)
        return stretch.closer.cpu == self._location.cpu and stretch.closer.wants_switch is False

    def _proves_throttling(self, stretch: Stretch) -> bool:
        is_idle = stretch.task is not None and stretch.task.pid == IDLE
        return (is_idle or stretch.closer.switch is not None) and self._was_passed_over(stretch)

    def _of(self, stretch: Stretch) -> Blame:
        task, state = stretch.task, stretch.state
        if task is None or state == "unknown":
            return UNATTRIBUTED
        if state == "stopped":
            return Blame("blocked", "stopped by a signal or a debugger")
        if state == "blocked" or (state == "asleep" and not self._location.sleeps_on_timer):
            return Blame("blocked", "blocked in the kernel, as on a page fault or a lock")
        if handler := _innermost(stretch):
            return self._in_handler(handler, stretch)
        if state == "running":
            return Blame("own", f"in `{task.name}` itself", "", _LONGEST_TICK)
        return self._late_timer(task) if state == "asleep" else self._behind(task, stretch)

    def _in_handler(self, handler: InterruptHandler, stretch: Stretch) -> Blame:
        is_asleep = stretch.state == "asleep"
        doubt = self._location.timer_doubt if is_asleep else ""
        if {each.kind for each in stretch.handlers} <= {"softirq", "hrtimer_expire"} and (
            stretch.handlers[0].kind == "softirq"
        ):
            doubt = "a softirq alone does not hold a timer up" if is_asleep else ""
            return Blame("softirq", f"in {handler.label}", doubt, _LONGEST_TICK)
        silence = _LONGEST_ROUTINE if _ROUTINE.search(handler.label) else math.inf
        return Blame("interrupt", f"in {handler.label}", doubt, silence)

    def _late_timer(self, task: KernelTask) -> Blame:
        if task.pid == IDLE:
            phrase = "for a timer that fired late with nothing running"
            return Blame("late timer", phrase, self._location.timer_doubt)
        phrase = f"for a timer that fired late while {self._named(task)} ran"
        return Blame("late timer", phrase, self._location.timer_doubt or TAKEN_AWAY)

    def _behind(self, task: KernelTask, stretch: Stretch) -> Blame:
        if task.pid == IDLE:
            doubt = "RT throttling, a CPU quota and a slow wake-up of the CPU can all look like this"
            return Blame("idle", "waiting although the CPU was idle", doubt)
        if task.priority is None or not self._knows_priority:
            return Blame("task", f"behind {self._named(task)}", "the trace does not show both priorities")
        if self._priority <= LOWEST_REAL_TIME and task.priority > self._priority:
            is_asked = stretch.closer.switch is not None or stretch.closer.wants_switch
            doubt = "" if is_asked else "it may have had a higher priority, or RT throttling let it run"
            doubt = doubt if stretch.closer.wants_switch is not None else "the trace has no flags"
            return Blame("task", f"behind {self._named(task)}, which was not preempted", doubt, _LONGEST_TICK)
        if thread := _INTERRUPT_THREAD.fullmatch(task.name):
            phrase = f"in the thread of irq {thread[1]} ({thread[2]}; {self._facts(task)})"
            return Blame("interrupt", phrase, "", _LONGEST_TICK)
        return Blame("task", f"behind {self._named(task)}", "", _LONGEST_TICK)

    def _named(self, task: KernelTask) -> str:
        return f"`{task.name}` ({self._facts(task)})"

    def _facts(self, task: KernelTask) -> str:
        if task.priority is None or not task.is_real_time:
            return f"pid {task.pid}"
        if task.priority < 0:
            return f"pid {task.pid}, DEADLINE"
        priority = LOWEST_REAL_TIME - task.priority
        return f"pid {task.pid}, {self._policies.get((task.pid, priority), 'real-time priority')} {priority}"


def _innermost(stretch: Stretch) -> InterruptHandler | None:
    """The kernel's routine timer callbacks count as part of the interrupt that runs them."""
    named = [h for h in stretch.handlers if h.kind != "hrtimer_expire" or not _ROUTINE.search(h.label)]
    return next(reversed(named or stretch.handlers), None)
