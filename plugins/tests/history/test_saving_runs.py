"""The plugin's side, on virtual boards."""

import json
import re
import signal

import pytest

from hilbench.history.store import History
from hilbench.report.banner import banner
from hilbench.report.results import results_in
from support.places import target
from support.project import CHECKOUT

SUITE = """
import os, time
import pytest
from hilbench.workloads import CommandWorkload

class Echo(CommandWorkload):
    tool = "echo"

    def arguments(self):
        return [os.environ.get("FIGURE", "100")]

    def parse(self, text):
        return {"latency.max": f"{text} us"}

@pytest.mark.parametrize("size", [4])
def test_echo(board, budget, size):
    budget.check(board.measure(Echo()))
"""
BUDGETS = "- {test: test_echo, require: [same boot], limits: [latency.max < 1 ms]}\n"
GATE = ("--hil-regressions", "--hil-min-runs=2", "--hil-branch=main")


@pytest.fixture
def suite(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.write("test_it.py", SUITE)
    project.write("budgets.yaml", BUDGETS)
    return project


def test_gating_from_the_first_run_to_an_accepted_change_with_and_without_xdist(suite, hilbench):
    first = suite.run(*GATE, "--hil-commit=one", "--hil-ci-link=https://ci.example/1")
    assert first.status == 0
    assert (
        "test_echo[4]: latency.max on dut (virtual) is not gated: too little history (0 of 2" in first.output
    )
    suite.variables["FIGURE"] = "100.001"
    assert suite.run("--hil-branch=main", "--hil-commit=two", "--hil-measure-only").status == 0

    suite.variables["FIGURE"] = "200"
    slow = suite.run(*GATE, "--hil-commit=three", "-n1")
    assert (slow.status, slow.verdicts) == (1, {"test_echo[4-dut]": "fail"})
    assert "Regression: latency.max regressed on dut (virtual): 200 us against 100 us" in slow.output
    assert "first bad commit three, last good commit two" in slow.output
    hilbench(*re.search(r"is intended: hilbench (.*)", slow.output)[1].split())

    # The proposal replaces the budget, so its `where` must fit the test.
    suite.write("budgets.yaml", hilbench("calibrate", "dut"))
    assert "require: [same boot]" in (suite.folder / "budgets.yaml").read_text()
    accepted = suite.run(*GATE, "--hil-no-history")
    assert accepted.status == 0
    assert "<= 250 us" in accepted.output
    assert "0 regressed, 1 steady, 0 with too little history" in accepted.output
    saved = json.loads(hilbench("history", "export", "--format=json"))
    assert [(each["commit"], each["ci_link"], each["verdict"], each["virtual"]) for each in saved] == [
        ("one", "https://ci.example/1", "pass", True),
        ("two", "", "measure-only", True),
        ("three", "", "fail", True),
    ]


def test_a_killed_run_keeps_the_tests_that_ended(suite):
    killer = """
def test_kill():
    from pathlib import Path
    from hilbench.history.store import History
    for _ in range(600):
        time.sleep(0.05)
        if os.path.exists("elsewhere/h.db"):
            with History(Path("elsewhere/h.db"), check=False) as history:
                if history.runs():
                    break
    os.kill(os.getpid(), 9)
"""
    suite.write("test_it.py", SUITE + killer)
    assert suite.run("--hil-history=elsewhere/h.db").status == -signal.SIGKILL
    with History(suite.folder / "elsewhere/h.db") as history:
        (run,) = history.runs()
        verdicts = {test["nodeid"]: test["verdict"] for test in history.tests(run)}
        assert (run.complete, verdicts) == (False, {"test_it.py::test_echo[4-dut]": "pass"})
    assert not (suite.folder / "reports/history.db").exists()


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_a_foreign_file_stops_the_run_before_any_test(suite, workers):
    notes = suite.write("notes.txt", "Not a database.\n")
    run = suite.run("--hil-history=notes.txt", workers)
    assert (run.status, run.cases) == (4, {})
    assert "notes.txt is damaged or not a hilbench history" in run.output
    assert notes.read_text() == "Not a database.\n"


def test_a_baseline_system_without_the_gate_is_refused(suite):
    run = suite.run("--hil-baseline-system=rt")
    assert (run.status, "add --hil-regressions" in run.output) == (4, True)


@pytest.mark.parametrize(("system", "status"), [("rt", 0), ("tr", 4)])
def test_the_baseline_system_is_one_that_a_place_has(suite, system, status):
    suite.place(dut=target(options={"os": "rt"}))
    run = suite.run(*GATE, f"--hil-baseline-system={system}")
    assert (run.status, "choose from rt" in run.output) == (status, bool(status))


def test_a_run_without_board_tests_creates_no_file(project):
    project.write("test_it.py", "def test_plain(): pass")
    run = project.run("--hil-regressions")
    assert run.status == 0
    assert "hilbench history" not in run.output
    assert not (project.folder / "reports").exists()


def test_the_documented_base_and_candidate_example(project):
    (example,) = re.findall(r"```python\n(.*?)```", (CHECKOUT / "docs/regressions.md").read_text(), re.DOTALL)
    project.write("test_it.py", example)
    project.place(same=target(), slower=target(files={"/etc/slow": "yes"}))
    for build, slow in (("base", 100), ("candidate", 111)):
        script = f"#!/bin/sh\n[ -e /etc/slow ] && echo cycle: {slow} us || echo cycle: 100 us\n"
        project.write(f"build/{build}/control-loop", script).chmod(0o755)
    run = project.run("--hil-no-history")
    assert run.verdicts == {
        "test_no_slower_than_base[same]": "pass",
        "test_no_slower_than_base[slower]": "fail",
    }
    assert "cycle is 111 us, limit <= 1.1 * base:cycle = 110 us" in run.output


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_pytest_repeats_turns_are_runs_of_one_test(suite, hilbench, workers):
    first = suite.run(*GATE, "--count=4", workers)
    assert first.output.count("too little history (0 of 2") >= 4
    assert "4 passed, 4 metrics not gated in" in first.output
    proposal = hilbench("calibrate", "dut")
    assert ("repeat" in proposal, "From 4 valid runs" in proposal) == (False, True)
    suite.variables["FIGURE"] = "200"
    assert "200 us against 100 us (+100.0 %) in 4 runs" in suite.run(*GATE).output
    suite.write("test_it.py", SUITE.replace("def test_echo", "@pytest.mark.repeat(2)\ndef test_echo"))
    assert list(suite.run(*GATE).verdicts.values()) == ["fail", "fail"]


def test_a_baseline_survives_a_place_file_elsewhere_and_a_rename(suite, tmp_path_factory, hilbench):
    assert suite.run("--hil-branch=main", "--count=2").status == 0
    elsewhere = tmp_path_factory.mktemp("lab") / "place.yaml"
    elsewhere.write_text((suite.folder / "place.yaml").read_text())
    suite.variables["FIGURE"] = "200"
    shifted = suite.run(*GATE, "--lg-env", elsewhere, place=None)
    assert f"rootdir: {suite.folder}\n" not in shifted.output
    assert shifted.verdicts == {"test_echo[4-dut]": "fail"}
    assert json.loads(hilbench("history", "export", "--format=json"))[-1]["test"].startswith("test_it.py::")

    suite.write("moved/test_new.py", SUITE)
    (suite.folder / "test_it.py").unlink()
    assert "200 us against 100 us" in suite.run(*GATE).output
    suite.write("test_twin.py", SUITE)
    assert "1 regressed, 0 steady, 1 with too little history" in suite.run(*GATE, "-n1").output


def test_an_ungated_metric_is_in_each_headline_and_can_be_made_to_fail(suite):
    run = suite.run(*GATE, "--hil-markdown=summary.md", allure=True)
    assert (run.status, "1 passed, 1 metric not gated in" in run.output.strip().splitlines()[-1]) == (0, True)
    assert (
        (suite.folder / "summary.md").read_text().startswith("## ⚠️ hilbench: 1 passed, 1 metric not gated\n")
    )
    assert "1 metric not gated" in (run.allure_folder / "environment.properties").read_text()
    assert "<b>1 metric not gated</b>" in banner(results_in(run.allure_folder))

    strict = suite.run(*GATE, "--hil-require-baseline", "--hil-invalid-status=75")
    assert (strict.status, strict.verdicts) == (1, {"test_echo[4-dut]": "invalid"})
    ready = suite.run(*GATE, "--hil-require-baseline")
    assert (ready.status, "not gated" in ready.output) == (0, False)
    assert suite.run("--hil-require-baseline").status == 4


def test_a_mistyped_baseline_branch_is_named_as_such(suite):
    fix = ("--hil-regressions", "--hil-branch=fix", "--hil-no-history")
    assert "too little history (0 of 4" in suite.run(*fix, "--hil-baseline-branch=main").output
    assert suite.run("--hil-branch=main").status == 0
    run = suite.run(*fix, "--hil-baseline-branch=mian", "--hil-markdown=summary.md")
    for output in (run.output, (suite.folder / "summary.md").read_text()):
        assert "branch 'mian' is unknown to the history and to git; did you mean 'main'?" in output
        assert "1 metric not gated" in output
        assert "too little history" not in output.lower()
