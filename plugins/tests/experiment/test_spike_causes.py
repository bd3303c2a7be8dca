"""From a kernel trace to a spike's causes."""

import json
import random
import re

import pytest

from hilbench.experiment.spike import perfetto
from hilbench.experiment.spike.analysis import analyse
from hilbench.experiment.spike.events import parse
from support.traces import recorded

# What was seeded in each recorded trace: the kind, words of the answer, and whether a trace can prove it.
SEEDED = {
    "real-time-task": ("task", "behind `hog`", True),
    "hard-interrupt": ("interrupt", "in irq 16 (slow-hard)", True),
    "interrupt-thread": ("interrupt", "in the thread of irq 17 (slow; pid", True),
    "softirq": ("softirq", "in softirq TASKLET", True),
    "RT-throttling": ("throttling", "in RT throttling", True),
    "CPU-taken-away": ("late timer", "with nothing running", True),
    "interrupts-off": ("late timer", "while `driver`", False),
    "preemption-off": ("task", "behind `driver`", True),
}


def spike_of(text, tool="cyclictest", worst=0, policies=None):
    analysis = analyse(parse(text), tool, worst, 0, policies or {})
    return analysis and analysis.spike


def is_right(spike, name):
    kind, words, _ = SEEDED[name]
    return spike.causes[0].kind == kind and words in spike.causes[0].phrase


def without(pattern):
    return lambda text: re.sub(rf"(?m)^.*: ({pattern}): .*\n", "", text)


FORMS = {
    "as recorded": lambda text: text,
    "scheduler and interrupt events alone": without(r"hrtimer_\w+|ipi_\w+"),
    "the four flags of Linux 4": lambda text: re.sub(r"(\] ..).(..)..", r"\1\2", text),
    "with thread groups": lambda text: re.sub(r"(?m)^(.*?-\d+ +)\[", r"\1(   1234) [", text),
    "on another clock": lambda text: re.sub(r" (\d+)(\.\d{6}: )", lambda m: f" {int(m[1]) + 7}{m[2]}", text),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", SEEDED)
def test_the_seeded_cause_comes_first(name, form):
    spike = spike_of(FORMS[form](recorded(name)))
    assert is_right(spike, name), str(spike)
    assert (not spike.doubt) == SEEDED[name][2], str(spike)
    assert sum(cause.microseconds for cause in spike.causes) == spike.microseconds


@pytest.mark.parametrize("name", SEEDED)
def test_a_trace_that_begins_late_or_lacks_events_gives_no_wrong_cause_as_sure(name):
    text, chance = recorded(name), random.Random(1)
    lines = text.splitlines(keepends=True)
    lacking = ["".join(lines[-chance.randrange(2, min(len(lines), 600)) :]) for _ in range(12)]
    lacking += [without("sched_wakeup")(text), without("sched_switch")(text)]
    lacking += [re.sub(r"(\[\d+\]) \S{7}", r"\1", text)]
    for each in lacking:
        spike = spike_of(each)
        assert spike is None or spike.doubt or is_right(spike, name), str(spike)
        assert spike is None or sum(cause.microseconds for cause in spike.causes) == spike.microseconds


@pytest.mark.parametrize(
    ("tool", "worst", "seeded"),
    [
        ("signaltest", 212_926, "hard-interrupt"),
        ("sigwaittest", 30_374, "hard-interrupt"),
        ("oslat", 352_828, "real-time-task"),
    ],
)
def test_other_tools_are_explained_too(tool, worst, seeded):
    spike = spike_of(recorded(tool), tool, worst)
    assert (is_right(spike, seeded), spike.doubt, spike.microseconds) == (True, "", worst), str(spike)


def line(time, task, event, flags="d..2", cpu=1):
    return f"{task:>24} [{cpu:03}] {flags} {100 + time / 1e6:.6f}: {event}\n"


def switch(time, left, state, entered):
    (name, pid, priority), (other, its_pid, its_priority) = left, entered
    return line(
        time,
        f"{name}-{pid}",
        f"sched_switch: prev_comm={name} prev_pid={pid} prev_prio={priority} prev_state={state}"
        f" ==> next_comm={other} next_pid={its_pid} next_prio={its_priority}",
    )


TOOL = ("cyclictest", 7, 19)


def made_up(other, *between, woken=1000, waker=1):
    """A sample that was due at 1,000 us and came at 3,000 us."""
    wake_up = line(
        woken,
        f"{other[0]}-{other[1]}",
        "sched_wakeup: comm=cyclictest pid=7 prio=19 target_cpu=001",
        cpu=waker,
    )
    mark = line(3000, "cyclictest-7", "tracing_mark_write: hit latency threshold (2000 > 100)")
    return "".join([switch(0, TOOL, "S", other), wake_up, *between, switch(3000, other, "R+", TOOL), mark])


def test_the_sentence_has_each_part_with_its_time():
    interrupt = [
        line(2000, "hog-812", "irq_handler_entry: irq=45 name=eth0"),
        line(2200, "hog-812", "irq_handler_exit: irq=45 ret=handled"),
    ]
    assert str(spike_of(made_up(("hog", 812, 9), *interrupt), policies={(812, 90): "FIFO"})) == (
        "2.00 ms at 00:01:40 on CPU 1: 1.80 ms behind `hog` (pid 812, FIFO 90), 0.20 ms in irq 45 (eth0)"
    )


@pytest.mark.parametrize("name", ["a b-1", "x ==> y", "<b>$a$", "prev_pid=3"])
def test_a_task_may_have_any_name(name):
    (cause,) = spike_of(made_up((name, 812, 9))).causes
    assert cause.phrase == f"behind `{name}` (pid 812, real-time priority 90)"


def test_a_normal_task_that_kept_the_cpu_may_have_been_boosted():
    spike = spike_of(made_up(("app", 812, 120), line(2990, "app-812", "softirq_raise: vec=1")))
    assert spike.causes[0].kind == "throttling"
    assert "may have had a higher priority" in spike.doubt


def test_an_idle_cpu_is_not_blamed_for_the_timer_of_another():
    idle = ("swapper/1", 0, 120)
    assert not spike_of(made_up(idle, woken=2990)).doubt
    assert "did not come from this CPU" in spike_of(made_up(idle, woken=2990, waker=0)).doubt


def test_a_task_that_came_without_a_switch_is_not_attributed():
    spike = spike_of(made_up(("hog", 812, 9), line(2900, "other-9", "softirq_raise: vec=1")))
    assert [cause.kind for cause in spike.causes] == ["unattributed"]
    assert "2.00 ms that cannot be attributed; not sure" in str(spike)


@pytest.mark.parametrize("text", ["", "# tracer: nop\n", "simulated\n", switch(0, TOOL, "S", ("a", 1, 120))])
def test_a_trace_without_the_sample_gives_no_spike(text):
    assert spike_of(text, worst=2000) is None


def test_perfetto_gets_the_spike_its_causes_and_the_kernels_events():
    events = parse(recorded("softirq"))
    analysis = analyse(events, "cyclictest", 0, 0, {})
    document = json.loads(perfetto.document(analysis, events))
    assert document["systemTraceEvents"].startswith("# tracer: nop\n")
    handed = parse(document["systemTraceEvents"])
    assert [(e.time, e.switch) for e in handed if e.switch] == [
        (e.time, e.switch) for e in events if e.switch
    ]
    # Perfetto takes five flags at most, and this kernel prints seven.
    assert all(re.search(r"\] \S{4,5} +\d+\.\d+: ", event.line) for event in handed)
    (whole,) = [each for each in document["traceEvents"] if each["name"] == str(analysis.spike)]
    assert (whole["ts"], whole["dur"]) == (analysis.start, analysis.spike.microseconds)
    tasklet = sum(each["dur"] for each in document["traceEvents"] if each["name"] == "in softirq TASKLET")
    assert tasklet == analysis.spike.causes[0].microseconds
