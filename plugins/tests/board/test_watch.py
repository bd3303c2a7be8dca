"""What spoils a window for a while is seen wherever it falls, and a sound window is left alone."""

import re
import shlex
from dataclasses import replace
from types import SimpleNamespace

import pytest

from hilbench import InputError, InvalidMeasurement, SoftwareCrash
from hilbench.board import continuity
from hilbench.board.options import Options
from hilbench.extend import Job, Plan
from hilbench.workloads import (
    CommandWorkload,
    Cyclictest,
    ProcessCost,
    Ptsematest,
    Signaltest,
    Stress,
    StressNg,
)
from hilbench.workloads.thread_span import Placement, ThreadSpan
from support.lab import leftovers, open_lab
from support.places import target
from support.vendors import CPU
from support.workloads import Scripted

GOVERNOR = f"{CPU}/cpufreq/policy0/scaling_governor"
LAST_THREAD = "$(ls /proc/$pid/task | sort -n | tail -n 1)"


class Shell(CommandWorkload):
    tool = "sh"
    script: str

    def arguments(self):
        return ["-c", self.script]

    def parse(self, text):
        return {"elapsed": "1 s"}


class Wandering(Shell):
    keeps_placement = False


def meddle(board, tool, action, after=0.7):
    """Runs the action so long after the tool appears, with its id in $pid."""
    if tool not in ("yes", "tail"):
        board.tool(tool)  # or else its --help might be taken for it
    script = f"until pid=$(pidof {tool}); do sleep 0.05; done; sleep {after}; {action}"
    board.run(f"setsid setsid sh -c {shlex.quote(script)} </dev/null >/dev/null 2>&1")


def details(result):
    return {check.name: check.detail for check in result.measurement.checks}


@pytest.mark.parametrize(
    "workload",
    [
        Cyclictest(duration="4 s", priority=80),
        Signaltest(duration="4 s", priority=80),
        Ptsematest(duration="4 s", priority=80),
    ],
    ids=lambda workload: workload.tool,
)
def test_a_frozen_tool(dut, workload):
    meddle(dut, workload.tool, "kill -STOP $pid; sleep 2.1; kill -CONT $pid")
    with pytest.raises(InvalidMeasurement, match=rf"{workload.tool} \(pid \d+\) was suspended for up to"):
        dut.measure(workload)


def test_a_frozen_process_under_test(dut):
    meddle(dut, "yes", "kill -STOP $pid; sleep 2.1; kill -CONT $pid", after=1)
    with pytest.raises(InvalidMeasurement, match=r"yes \(pid \d+\) was suspended") as raised:
        dut.measure(ProcessCost(command=("yes",), duration="5 s", perf=False))
    assert not isinstance(raised.value, SoftwareCrash)


def test_a_frozen_child_that_left_its_session_and_its_parent(dut):
    meddle(dut, "tail", "kill -STOP $pid; sleep 2.1; kill -CONT $pid")
    with pytest.raises(InvalidMeasurement, match=r"tail \(pid \d+\) was suspended"):
        dut.measure(Shell(script="sleep 0.7; setsid setsid tail -f /dev/null; sleep 4"))


def test_a_frozen_process_with_a_line_break_in_its_name(dut):
    script = "echo robot >/proc/$$/comm; (kill -STOP $$; sleep 2.1; kill -CONT $$) & wait"
    with pytest.raises(InvalidMeasurement, match=r"robot \(pid \d+\) was suspended"):
        dut.measure(Shell(script=script))


@pytest.mark.parametrize(
    ("rests", "is_frozen"), [([0, 0, 0], False), ([2.5], True), ([1, 1, 1], True), ([0.5], False)]
)
def test_a_traced_program_is_frozen_only_while_it_does_not_get_on(rests, is_frozen):
    cpus = frozenset({0})
    traced = ThreadSpan(
        7, 7, 7, "robot", "held", Placement("other", 0, cpus), 0, 1, 8, 3.5, 4.5, 900, 0, 0, cpus
    )
    spans = [replace(traced, resting=rest, longest_rest=rest and rest + 0.9) for rest in rests]
    window = SimpleNamespace(threads=spans, before=SimpleNamespace(uptime=0))
    assert continuity.never_frozen(window, [], periodic=False).passed is not is_frozen
    assert (continuity.seconds_lost(None, window, []) > 0) is any(rests)


def test_a_load_may_trace_its_own_workers(dut):
    result = dut.measure(Shell(script="sleep 2"), load=StressNg(stressors={"ptrace": 1}))
    assert "load at work" in details(result)


def test_a_launcher_may_place_the_program_that_it_becomes(dut):
    assert "never moved or demoted" in details(dut.measure(Shell(script="sleep 1; exec nice sleep 2.5")))


def test_a_thread_that_is_starved_takes_no_samples(dut):
    cpu = dut.cpus[-1]
    meddle(dut, "ptsematest", f"chrt -f 90 timeout 2.5 chrt -f 70 taskset -c {cpu} md5sum /dev/zero")
    with pytest.raises(InvalidMeasurement, match="a thread of ptsematest took no sample for up to"):
        dut.measure(Ptsematest(duration="8 s", priority=60))


@pytest.mark.parametrize(
    ("after", "action", "seen"),
    [
        (0.2, f"t={LAST_THREAD}; chrt -o -p 0 $t; sleep 2; chrt -f -p 80 $t", "SCHED_OTHER on CPU 1"),
        (
            2.5,
            f"t={LAST_THREAD}; chrt -f -p 79 $t; sleep 2; chrt -f -p 80 $t",
            "SCHED_FIFO priority 79 on CPU 1",
        ),
        (3.9, f"taskset -p 1 {LAST_THREAD}", "SCHED_FIFO priority 80 on CPU 0"),
    ],
    ids=["start", "middle", "end"],
)
def test_a_measuring_thread_that_is_moved_or_demoted(dut, after, action, seen):
    meddle(dut, "cyclictest", action, after)
    with pytest.raises(InvalidMeasurement, match=f"threads ran as {seen}, not as .* for up to"):
        dut.measure(Cyclictest(duration="6 s", priority=80, cpu=1))


def test_a_program_of_ones_own_may_take_its_place_but_not_lose_it(dut):
    settling = "sleep 1; taskset -p 2 $$; chrt -f -p 5 $$; sleep 2"
    assert "never moved or demoted" in details(dut.measure(Shell(script=settling)))
    demoted = "chrt -f -p 5 $$; sleep 1.5; chrt -o -p 0 $$; sleep 2.5"
    with pytest.raises(InvalidMeasurement, match=r"went from SCHED_FIFO priority 5 .* to SCHED_OTHER"):
        dut.measure(Shell(script=demoted))
    assert dut.measure(Wandering(script=demoted))["elapsed"].value == 1


def test_tuning_that_is_changed_and_put_back(dut):
    meddling = f"sleep 2.5; echo powersave >{GOVERNOR}; sleep 2; echo performance >{GOVERNOR}; sleep 0.5"
    with dut.tuned(governor="performance"), pytest.raises(InvalidMeasurement, match="read 'powersave'"):
        dut.measure(Shell(script=meddling))


def test_a_governor_that_nobody_asked_for_gets_a_note(dut):
    notes = dut.measure(Shell(script=f"echo powersave >{GOVERNOR}; sleep 2; echo schedutil >{GOVERNOR}"))
    assert any("governor changed from schedutil to powersave" in note for note in notes.measurement.notes)


def test_a_stop_of_everything_is_no_stall_of_the_board(dut):
    meddle(dut, "cyclictest", "s=$(cat /tmp/hilbench-0/run-*/supervisor.pid); " + _stop("$pid -$s", 2.5))
    with pytest.raises(InvalidMeasurement, match=r"could not be watched .*something stopped its processes"):
        dut.measure(Cyclictest(duration="4 s", priority=80))


def _stop(targets, seconds):
    return f"kill -s STOP -- {targets}; sleep {seconds}; kill -s CONT -- {targets}"


def test_a_watcher_that_alone_is_held_up_is_no_false_alarm(dut):
    # Its reading of the governor blocks on a pipe, as it might on a busy disk.
    hold = (
        f"mv {GOVERNOR} {GOVERNOR}.x; mkfifo {GOVERNOR}; sleep 3.5; exec 3<>{GOVERNOR};"
        f" mv {GOVERNOR}.x {GOVERNOR}"
    )
    meddle(dut, "cyclictest", hold, after=2.7)
    result = dut.measure(Cyclictest(duration="7 s", priority=80))
    assert (
        "whole window watched"
        in {each.name for each in result.measurement.unobserved} - details(result).keys()
    )
    assert result.record.measured_seconds < 5.5


def test_a_watch_that_is_killed(dut):
    with pytest.raises(InvalidMeasurement, match="the watch over the window broke off"):
        dut.measure(Shell(script="sleep 1; kill -s KILL $(pidof awk); sleep 1"))
    assert leftovers(dut) == []


def test_the_record_says_what_was_measured_and_where_the_load_ran(dut):
    meddle(dut, "stress", "for each in $(pidof stress); do taskset -p 1 $each; done", after=0.05)
    record = dut.measure(Cyclictest(duration="4 s", priority=80, cpu=1), load=Stress(cpu=2)).record
    assert (record.measured_seconds, 0 in record.load_cpus) == (4, True)
    assert any("the load stress was kept off the measured CPU 1" in note for note in record.measurement.notes)
    record = dut.measure(
        Cyclictest(duration="4 s", priority=80, cpu=1), load=Stress(cpu=2), window="2 s"
    ).record
    assert record.measured_seconds == pytest.approx(4, abs=0.05)
    assert record.load_cpus
    assert not any("kept off" in note for note in record.measurement.notes)


def test_our_own_processes_keep_off_the_measured_cpu_and_jobs_do_not(dut):
    class Lister(Scripted):
        def plan(self, board, needs):
            script = (
                "sleep 1.5; for each in /proc/[0-9]*; do"
                " printf \"%s \" \"$(tr '\\0\\n' '  ' <$each/cmdline)\";"
                " grep Cpus_allowed_list $each/status; done >&2"
            )
            return Plan([Job("lister", ["sh", "-c", script])], 1, cpus=[board.cpus[-1]])

        def evaluate(self, outcome):
            listing.extend(outcome.jobs["lister"].text("stderr").splitlines())
            raise InvalidMeasurement("listed")

    listing = []
    with pytest.raises(InvalidMeasurement, match="listed"):
        dut.measure(Lister())
    everywhere = dut.run("grep Cpus_allowed_list /proc/self/status").stdout.split()[1]
    cpus = {}
    for line in listing:
        if found := re.match(r"(?:sh \S+/(\w+)\.sh|(awk)|sh -c (sleep)) .*Cpus_allowed_list:\s(\S+)$", line):
            cpus.setdefault(found[1] or found[2] or found[3], set()).add(found[4])
    assert cpus.pop("sleep") == {everywhere}
    assert cpus.keys() == {"supervise", "job", "follow", "awk"}
    assert {int(re.split("[-,]", text)[-1]) for seen in cpus.values() for text in seen} == {dut.cpus[-2]}


def test_a_crash_is_told_from_a_failure(dut):
    with pytest.raises(SoftwareCrash, match="killed by SIGSEGV"):
        dut.measure(Shell(script="kill -SEGV $$"))
    with pytest.raises(InvalidMeasurement, match="exit status 3") as raised:
        dut.measure(Shell(script="exit 3"))
    assert not isinstance(raised.value, SoftwareCrash)
    with pytest.raises(SoftwareCrash, match="exit status 3"):
        dut.measure(ProcessCost(command="sleep 1; exit 3", duration="3 s", perf=False))
    dut.run("setsid setsid timeout 3 tail -f /dev/null >/dev/null 2>&1")
    with pytest.raises(SoftwareCrash, match="died"):
        dut.measure(ProcessCost(name="tail", duration="4 s", perf=False))


def test_busybox_watches_too(tmp_path):
    with open_lab(tmp_path, dut=target(userland="busybox")) as lab:
        board = lab.take("dut")
        assert "looks, at most" in details(board.measure(Shell(script="sleep 1")))["whole window watched"]
        meddle(board, "tail", "kill -STOP $pid; sleep 2.1; kill -CONT $pid")
        with pytest.raises(InvalidMeasurement, match=r"tail \(pid \d+\) was suspended"):
            board.measure(Shell(script="timeout 4 tail -f /dev/null; true"))


def test_what_cannot_be_observed_is_never_held_and_a_place_can_require_it(tmp_path):
    blind = {"hide": ["awk", "dmesg"]}
    strict = target(**blind, options={"required_checks": ["no kernel oops"]})
    with open_lab(tmp_path, dut=target(**blind), strict=strict) as lab:
        result = lab.take("dut").measure(Shell(script="true"))
        unobserved = {each.name for each in result.measurement.unobserved}
        assert unobserved >= {"no throttling", "no kernel oops", "whole window watched", "never frozen"}
        assert not unobserved & details(result).keys()
        with pytest.raises(
            InvalidMeasurement, match=r"requires the check 'no kernel oops', .* log could not be"
        ):
            lab.take("strict").measure(Shell(script="true"))


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"required_checks": ["no throtling"]}, "did you mean 'no throttling'"),
        ({"require_checks": ["no throttling"]}, "use required_checks"),
    ],
)
def test_a_slip_in_a_places_requirement(options, remedy):
    with pytest.raises(InputError, match=remedy):
        Options(**options)
