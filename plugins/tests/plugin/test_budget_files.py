"""budgets.yaml as a test meets it, and --hil-measure-only."""

import re

import pytest

from support.places import target

SUITE = """
import pytest
from support.workloads import Scripted

@pytest.mark.parametrize("size", [1, 2])
def test_sizes(board, budget, size):
    budget.check(board.measure(Scripted()))

def test_named(board, budget):
    budget.check(board.measure(Scripted(), name="loose"))
    budget.check(board.measure(Scripted(), name="tight"))

def test_hopeless(board, budget):
    try:
        budget.check(board.measure(Scripted(script="touch /tmp/ran; echo 1 1")))
    finally:
        assert board.run("test -e /tmp/ran", check=False).status == 1

def test_mistyped_key(board, budget):
    budget.check(board.measure(Scripted()))
"""
BUDGETS = """\
- test: test_sizes
  fallback: true
  limits: [latency.max < 1 ms]
- test: test_sizes
  where: {size: 2, model: rk3568, os: oee-rt, length: nightly, board: dut, virtual: true}
  limits:
    - latency.max < 20 us
- {test: test_named, limits: [latency.max < 1 ms]}
- {test: test_named, where: {measurement: tight}, limits: [latency.max < 30 us]}
- {test: test_hopeless, limits: [share(latency >= 70 us) < 1 ppm]}
- {test: test_mistyped_key, where: {modle: rk3568}, limits: [latency.max < 1 ms]}
"""


@pytest.fixture
def project(project):
    project.place(dut=target(options={"model": "rk3568", "os": "oee-rt"}))
    project.write("suite/deep/test_it.py", SUITE)
    project.write("suite/budgets.yaml", BUDGETS)
    project.write("budgets.yaml", "- {test: test_sizes, limits: [latency.max < 1 ns]}")
    return project


def test_the_last_matching_entry_of_the_nearest_file_applies(project):
    run = project.run("--hil-length", "nightly")
    assert run.verdicts == {
        "test_sizes[1-dut]": "pass",
        "test_sizes[2-dut]": "fail",
        "test_named[dut]": "fail",
        "test_hopeless[dut]": "invalid",
        "test_mistyped_key[dut]": "invalid",
    }
    assert run.cases["test_sizes[2-dut]"].message.splitlines()[0].endswith("budgets.yaml:7)")
    assert "budgets.yaml:4" in dict(run.cases["test_sizes[2-dut]"].properties)["hilbench.budget"]
    assert "test_sizes[1] on dut: general fall-back budget" in run.output
    assert "30 us" in run.cases["test_named[dut]"].message
    assert "so it was not started" in run.cases["test_hopeless[dut]"].message
    assert "model" in run.cases["test_mistyped_key[dut]"].message


def test_an_entry_whose_test_is_mistyped_is_an_error_and_other_absent_ones_are_not(project):
    project.write("suite/other/test_more.py", "def test_names(): pass")
    strict = [
        f"- {{test: test_{name}, limits: [latency.max < 1 us]}}\n" for name in ("szies", "names", "old")
    ]
    project.write("suite/budgets.yaml", "".join(strict) + BUDGETS.replace("30 us", "1 ms"))
    run = project.run("suite/deep", "-k", "named or (sizes and 1-dut)")
    assert run.verdicts == {"test_sizes[1-dut]": "invalid", "test_named[dut]": "pass"}
    assert re.search(r"budgets.yaml:1: .*'test_szies'.*'test_sizes'", run.cases["test_sizes[1-dut]"].message)


def test_measure_only_gives_figures_and_says_so_everywhere(project):
    run = project.run("--hil-measure-only", "-k", "named", allure=True)
    assert (run.status, run.verdicts) == (0, {"test_named[dut]": "measure-only"})
    assert ("hilbench.tight.latency.max", "50 us") in run.cases["test_named[dut]"].properties
    assert any("tight: latency.max" in line and "50 us" in line for line in run.output.splitlines())
    assert "nothing was judged" in run.output
    assert "nothing was judged" in run.allure["test_named[dut]"]["descriptionHtml"]


def test_measure_only_does_not_excuse_an_invalid_run(project):
    project.write("suite/deep/test_it.py", SUITE.replace("Scripted()", "Scripted(seconds=30)"))
    run = project.run("--hil-measure-only", "-k", "named")
    assert (run.status, run.verdicts) == (1, {"test_named[dut]": "invalid"})
