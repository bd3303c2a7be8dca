"""What CI relies on: the exit status for retries, the folder of results, and the examples."""

import os
import re
import subprocess
import sys
from contextlib import closing
from html import unescape
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from hilbench.plugin.summary import Summary
from hilbench.report.folder import Hold
from support.accounts import account
from support.project import CHECKOUT

SUITE = """
import pathlib
import pytest
from support.workloads import Scripted

class TestIt:
    @pytest.mark.parametrize("odd", ["it's $HOME; a::b ü", "plain"])
    def test_flaky(self, board, budget, hil_length, odd, request):
        with open(request.config.rootpath / "calls", "a") as calls:
            print(odd, hil_length, file=calls)
        if odd == "plain" and not (seen := pathlib.Path("seen")).exists():
            seen.touch()
            board.run(["sleep", "9"], timeout=0.2)
        budget.check(board.measure(Scripted()), "latency.max < 1 s")
"""


def shell(project, script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = {**project.environment, "PATH": path}
    return subprocess.run(["bash", "-ec", script], cwd=project.folder, env=variables, timeout=300).returncode


def test_the_github_example_retries_only_the_lab_fault_also_under_xdist(project):
    steps = yaml.safe_load((CHECKOUT / "docs/ci/github.yml").read_text())["jobs"]["boards"]["steps"]
    (script,) = [step["run"] for step in steps if "pytest" in step.get("run", "")]
    project.write("test_it.py", SUITE)
    project.write("places/lab.yaml", (project.folder / "place.yaml").read_text())
    summary = project.write("step.md", "earlier\n")
    project.variables = {"GITHUB_STEP_SUMMARY": str(summary)}
    assert shell(project, script.replace("--cache-clear", "--cache-clear -n 1")) == 0
    assert [line.split()[0] for line in (project.folder / "calls").read_text().splitlines()] == [
        "it's",
        "plain",
        "plain",
    ]
    assert re.findall("^(?:earlier|## .*)", summary.read_text(), re.MULTILINE) == [
        "earlier",
        "## ⚠️ hilbench: 1 lab fault, 1 passed, 1 metric not gated",
        "## ⚠️ hilbench: 1 passed, 1 metric not gated",
    ]
    assert "Too little history" in summary.read_text()


def test_a_live_runs_results_stay_and_the_rerun_command_runs_just_its_test(project):
    project.write("pytest.ini", (project.folder / "pytest.ini").read_text() + "hil_reports = out\n")
    project.write("tests/test_it.py", SUITE)
    theirs, stale = (
        project.write("out/allure-results/theirs", ""),
        project.write("out/allure-results-2/stale", ""),
    )
    with closing(Hold(theirs.parent, alone=True)):
        run = project.run("tests", "-k", "HOME", "--hil-length", "nightly")
    assert (run.status, theirs.exists(), stale.exists()) == (0, True, False)
    assert "hilbench report out/allure-results-2" in run.output
    run.allure_folder = stale.parent
    (result,) = run.allure.values()
    command = unescape(re.search("<code>(.*)</code>", result["descriptionHtml"])[1])
    assert "HOME -" not in command
    assert shell(project, f"{command} -o hil_reports=") == 0
    assert (project.folder / "calls").read_text() == "it's $HOME; a::b ü nightly\n" * 2


INVALID = {"account": account(verdict="invalid").model_dump_json(), "unplaced": False}
OVER = {"account": account(verdict="fail").model_dump_json(), "unplaced": False, "no_retry": True}


@pytest.mark.parametrize(
    ("option", "failures", "before", "after"),
    [
        (75, [INVALID, INVALID], 1, 75),
        (None, [INVALID], 1, 1),
        (75, [INVALID, OVER], 1, 1),
        (75, [INVALID | {"no_retry": True}], 1, 1),  # it broke a limit, and then lost its board
        (75, [INVALID, None], 1, 1),  # a test without a board failed
        (75, [INVALID], 2, 2),
        (75, [], 1, 1),
        (75, [INVALID, "not run"], 1, 1),  # as with -x
    ],
)
def test_the_status_for_retries_hides_no_other_failure(option, failures, before, after):
    summary = Summary(SimpleNamespace(getoption=lambda _: option))
    for number, tags in enumerate(each for each in failures if each != "not run"):
        summary.pytest_runtest_logreport(
            pytest.TestReport(str(number), ("", 0, ""), {}, "failed", "", "teardown", hilbench=tags)
        )
    session = SimpleNamespace(exitstatus=before, testscollected=len(failures))
    summary.pytest_sessionfinish(session)
    assert session.exitstatus == after


def test_the_status_for_retries_can_never_be_success(project):
    run = project.run("--hil-invalid-status=0", place=None)
    assert (run.status, "6 to 125" in run.output) == (4, True)
