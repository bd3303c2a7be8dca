"""--hil-explain, on virtual boards. They have no ftrace, so one replays a trace that was recorded in QEMU."""

import json

import pytest

from support.places import target
from support.project import Project
from support.traces import recorded, stand_in_ftrace

TESTS = """
    from typing import ClassVar
    import pytest
    from hilbench.extend import Job
    from hilbench.workloads import Cyclictest, Load
    from support.workloads import Scripted

    # Each run notes the swappiness that it finds, and only the first is late.
    ONCE = "cat /proc/sys/vm/swappiness >>/tmp/{0};"
    ONCE += "if [ $(wc -l </tmp/{0}) = 1 ]; then echo 900 1; else {1}; fi"

    class Hog(Load):
        tool: ClassVar[str] = "hog"

        def job(self, board):
            spin = "i=0; while [ $((i += 1)) -lt 9000 ]; do :; done"
            script = f"printf hog >/proc/$$/comm; while sleep 0.1; do {spin}; done"
            placed = ["taskset", "-c", str(board.cpus[-1]), "chrt", "-f", "90"]
            return Job("hog", [*placed, "sh", "-c", script], background=True)

        def verify(self, job, window):
            return []

    def test_hog(board, budget):
        result = board.measure(Cyclictest(duration="2 s", priority=80), load=Hog())
        budget.check(result, "latency.max < 2 us")

    def test_tuned(board, budget):
        with board.tuned(sysctls={"vm.swappiness": 7}):
            result = board.measure(Scripted(script=ONCE.format("tuned", "echo 5 1")))
        try:
            budget.check(result, "latency.max < 100 us")
        finally:
            print("swappiness:", board.run("cat /tmp/tuned /proc/sys/vm/swappiness").stdout.split())

    def test_pass_fails(board, budget):
        budget.check(board.measure(Scripted(script=ONCE.format("fails", "exit 3"))), "latency.max < 100 us")

    def test_green(board, budget):
        budget.check(board.measure(Scripted(script=ONCE.format("green", "exit 3"))), "latency.max < 1 ms")
        assert len(board.run("cat /tmp/green").stdout.split()) == 1

    def test_too_prompt(board, budget):
        budget.check(board.measure(Scripted()), "latency.min > 1 ms", "latency.count > 20000")

    def test_own_figures(board, budget):
        budget.check(board.record({"latency": ["4 ms", "5 ms"]}), "latency.max < 1 ms")
"""


def make(folder, **settings):
    project = Project(folder)
    project.place(dut=target(**settings))
    project.write("test_board.py", TESTS)
    return project


@pytest.fixture(scope="module")
def untraced(tmp_path_factory):
    return make(tmp_path_factory.mktemp("untraced")).run("--hil-explain", allure=True)


def message(run, test):
    case = run.cases[f"{test}[dut]"]
    assert (case.outcome, case.verdict) == ("failure", "fail")
    return case.message


def test_without_the_option_the_failure_names_it(tmp_path):
    run = make(tmp_path).run("-k", "tuned")
    assert "run the test again with --hil-explain" in message(run, "test_tuned")
    assert "swappiness: ['7', '" in run.output
    assert "swappiness: ['7', '7'" not in run.output


def test_without_ftrace_it_names_the_suspects(untraced):
    said = message(untraced, "test_hog")
    assert "the cause is not known, since this login finds no ftrace on dut" in said
    assert "ms for `hog` (pid " in said
    assert ", FIFO 90) on CPU " in said


def test_a_prompt_second_pass_leaves_the_verdict_and_no_record(untraced):
    assert "had a worst sample of 5 us" in message(untraced, "test_tuned")
    (record,) = untraced.records("test_tuned[dut]")
    assert record["measurement"]["latency"]["series"][0]["max"] == 900


def test_the_second_pass_is_tuned_as_the_measurement_was(untraced):
    assert "swappiness: ['7', '7', '" in untraced.output
    assert "swappiness: ['7', '7', '7'" not in untraced.output


def test_a_second_pass_that_fails_leaves_the_verdict(untraced):
    said = message(untraced, "test_pass_fails")
    assert "latency.max is 900 us" in said
    assert "the second pass found no cause: " in said


def test_only_late_samples_of_a_workload_get_a_second_pass(untraced):
    assert untraced.verdicts["test_green[dut]"] == "pass"
    for test in ("test_too_prompt", "test_own_figures"):
        assert "cause" not in message(untraced, test)


def test_a_traced_pass_is_told_drawn_and_attached(tmp_path):
    project = make(tmp_path, files=stand_in_ftrace(recorded("hard-interrupt")))
    run = project.run("--hil-explain", "-k", "hog", allure=True)
    assert "in a traced pass, 301.0 ms at " in message(run, "test_hog")
    assert (
        "on CPU 1: 300.3 ms in irq 16 (slow-hard), "
        in run.allure["test_hog[dut]"]["statusDetails"]["message"]
    )
    assert "Cause of the spike" in run.allure["test_hog[dut]"]["descriptionHtml"]
    attached = dict(run.attachments("test_hog[dut]"))
    assert attached["spike"].startswith(b"\x89PNG")
    assert "next_comm=cyclictest" in json.loads(attached["kernel trace for Perfetto"])["systemTraceEvents"]
    assert b"irq=16 name=slow-hard" in attached["kernel trace"]
    assert len(run.records("test_hog[dut]")) == 1
