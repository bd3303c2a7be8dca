"""A waived failure does not fail the run, and every output says that it was waived."""

from click.testing import CliRunner

from hilbench.cli.main import main
from hilbench.report.allure.banner import banner
from hilbench.report.allure.results import results_in

BUDGETS = """
- test: test_it
  limits: [score < 2]
  waivers: {ceiling: score < 5, until: 2999-01-31, reason: "<b>known</b>"}
"""
TESTS = """
import pytest

@pytest.fixture
def clean_up(board, then):
    yield
    assert then != "breaks_in_teardown"
    if then == "measures_in_teardown":
        board.record({"score": 1})

@pytest.mark.parametrize("then", [
    "ends", "skips", "asserts", "exceeds", "measures", "inline", "breaks_in_teardown", "measures_in_teardown",
])
def test_it(board, budget, clean_up, then):
    result = board.record({"score": 3})
    budget.check(result)
    if then == "skips":
        pytest.skip("no more")
    assert then != "asserts"
    if then == "exceeds":
        budget.check(board.record({"score": 5}))
    if then == "measures":
        board.record({"score": 1})
    if then == "inline":
        budget.check(result, "score < 2")
"""


def test_every_output_says_waived(project):
    project.write("budgets.yaml", BUDGETS)
    project.write("test_it.py", TESTS)
    run = project.run("-n1", "-k", "ends", "--hil-markdown=summary.md", allure=True)
    ((name, case),) = run.cases.items()
    assert (run.status, case.outcome, case.verdict) == (0, "skipped", "fail")
    assert ("hilbench.waived", "true") in case.properties
    assert "waived until 2999-01-31, while score < 5: <b>known</b>" in run.output
    assert any(line.split()[-3:] == ["-50", "%", "waived"] for line in run.output.splitlines())
    summary = (project.folder / "summary.md").read_text()
    assert summary.startswith("## ⚠️ hilbench: 1 waived")
    assert "&lt;b&gt;known" in summary.partition("<details>")[0]
    page = run.allure[name]
    assert (page["status"], page["statusDetails"]["message"][:13]) == ("skipped", "Waived on dut")
    assert "&lt;b&gt;known" in banner(results_in(run.allure_folder))
    listed = CliRunner().invoke(main, ["history", f"--hil-history={project.folder}/reports/history.db"])
    assert "1 waived" in listed.output


def test_a_waiver_hides_nothing_that_follows(project):
    project.write("budgets.yaml", BUDGETS)
    project.write("test_it.py", TESTS)
    run = project.run()
    found = {
        name[8:-5]: (case.verdict, "hilbench.waived" in dict(case.properties))
        for name, case in run.cases.items()
    }
    assert found == {
        "ends": ("fail", True),
        "skips": ("fail", True),
        "asserts": ("fail", False),
        "exceeds": ("fail", False),
        "measures": ("invalid", False),
        "inline": ("fail", False),
        "breaks_in_teardown": ("fail", False),
        "measures_in_teardown": ("invalid", False),
    }
    assert "a waiver does not cover limits in the test's code" in run.output
    assert project.run("-k", "ends", "--runxfail").status == 1
