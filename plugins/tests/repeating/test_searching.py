"""`board.find_highest` and `board.find_cheapest`, as a user's tests meet them."""

import pytest

from hilbench.history.store import History
from support.manual import example
from support.project import Project

STREAM = """#!/bin/sh
rate=${1%% *}
echo "lost: $((${rate%.*} > 450))"
"""
SUITE = """
import os

from support.workloads import Scripted

def losing_above(board, most):
    return lambda count: board.record({"lost": max(count - most, 0)})

def overloaded(board):
    return lambda count: board.record({"lost": 0 if count <= 5 else None})

def test_from_the_file(board, budget):
    result = board.find_highest(losing_above(board, int(os.environ["MOST"])), between=(1, 16))
    budget.check(result)
    assert result.winner == result["search.highest"].value == int(os.environ["MOST"])

def test_too_low(board, budget):
    budget.check(board.find_highest(losing_above(board, 3), between=(1, 16)))

def test_no_winner(board, budget):
    board.find_highest(losing_above(board, 0), between=(1, 16), meets="lost == 0")

def test_unchecked(board):
    board.find_highest(losing_above(board, 3), between=(1, 16), meets="lost == 0")

def test_invalid_try(board, budget):
    budget.check(board.find_highest(overloaded(board), between=(1, 16), meets="lost == 0"), "lost == 0")

def test_rejecting_invalid(board, budget):
    result = board.find_highest(overloaded(board), between=(1, 16), meets="lost == 0", reject_invalid=True)
    budget.check(result, "search.highest == 5")

def test_crash(board, budget):
    from hilbench.workloads import Program
    variants = {"crashes": Program("exit 139"), "sound": Program("echo lost: 0")}
    budget.check(board.find_cheapest(variants, meets="lost == 0", reject_invalid=True), "lost == 0")

def test_in_order(board, budget):
    variants = {"small": Scripted(script="echo 900 1"), "large": Scripted(), "unused": lambda: 1 / 0}
    result = board.find_cheapest(variants)
    assert result.winner == "large"
    budget.check(result)
"""
BUDGETS = """
- {test: test_from_the_file, limits: [lost == 0, search.highest > 3]}
- {test: test_too_low, limits: [lost == 0, search.highest > 3]}
- {test: test_in_order, limits: [latency.max < 100 us, search.position <= 2]}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("searching"))


@pytest.fixture(scope="module")
def run(project):
    project.write("test_it.py", SUITE)
    project.write("budgets.yaml", BUDGETS)
    project.write("build/stream", STREAM)
    for name, time, accuracy in (("int8", 5, 80), ("fp16", 20, 95), ("fp32", 40, 99)):
        script = f"#!/bin/sh\necho inference: {time} ms; echo accuracy: {accuracy} %"
        project.write(f"models/{name}.sh", script).chmod(0o755)
    project.write("test_rate.py", example("searches.md", "def test_highest_rate"))
    project.write("test_builds.py", example("searches.md", "def test_fastest_build"))
    project.variables["MOST"] = "12"
    return project.run("--hil-stop-on-max", "--hil-markdown=summary.md", allure=True)


@pytest.mark.parametrize(
    ("test", "verdict", "said"),
    [
        ("test_highest_rate_without_loss", "pass", "rejected 10000 Hz (fail): lost is 1, limit == 0"),
        (
            "test_fastest_build_that_is_accurate",
            "pass",
            "the winner is fp16; confirmed by the last of 4 tries",
        ),
        ("test_from_the_file", "pass", "the winner is 12"),
        ("test_in_order", "pass", "rejected small (fail): latency.max is 900 us"),
        ("test_rejecting_invalid", "pass", "rejected 16 (invalid)"),
        ("test_too_low", "fail", "search.highest is 3, limit > 3"),
        ("test_no_winner", "fail", "tried 1 (fail): lost is 1, limit == 0"),
        ("test_unchecked", "invalid", "no check looked at the measurement"),
        ("test_invalid_try", "invalid", "the search ended at an invalid try"),
        ("test_crash", "invalid", "exit on dut failed"),
    ],
)
def test_verdicts(run, test, verdict, said):
    assert run.verdicts[f"{test}[dut]"] == verdict
    assert f"{test} on dut: {said}" in run.output


def test_reports_show_the_tries(project, run):
    page = run.allure["test_fastest_build_that_is_accurate[dut]"]["descriptionHtml"]
    assert all(text in page for text in ("Tries of the search", "accuracy is 80 %", "40 ms"))
    assert "rejected int8 (fail)" in (project.folder / "summary.md").read_text()


def test_another_winner_continues_the_history(project, run):
    project.variables["MOST"] = "7"
    assert project.run("-k", "from_the_file", "--hil-measure-only").status == 0
    with History(project.folder / "reports/history.db") as history:
        (account,) = history.accounts(history.runs()[-1])
        (record,) = account["records"]
        assert [point.value for point in history.trend(record.id, "search.highest").points] == [12, 7]
