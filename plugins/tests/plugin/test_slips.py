"""Slips in budget files, markers and options end in an error or in a warning that shows."""

import re
import subprocess
import sys

import pytest

from support.places import SSH_ONLY, target
from support.project import Project

SUITE = """\
import pytest
from support.workloads import Scripted

@pytest.mark.parametrize("mode", ["reliable", "volatile"])
def test_near(board, budget, mode):
    budget.check(board.measure(Scripted(), name="stressed"))

def test_respelt(board, budget):
    budget.check(board.measure(Scripted()))

def test_shared(board, budget):
    budget.check(board.measure(Scripted(), name="run-1"))

def test_inline(board, budget):
    budget.check(board.measure(Scripted()), "latency.max < 1 s")

def test_inline_and_filed(board, budget):
    result = board.measure(Scripted())
    budget.check(result, "latency.max < 1 s")
    budget.check(result)

def test_required(board, budget):
    budget.check(board.measure(Scripted()))

@pytest.mark.hil_needs("camrea")
def test_mistyped_need(board): pass

@pytest.mark.hil_needs("Camera")
def test_respelt_need(board): pass

@pytest.mark.hil_needs("can1", "rclpy")
def test_other_labs_need(board): pass
"""
BUDGETS = """\
- {test: test_near, limits: [latency.max < 1 s]}
- {test: test_near, where: {model: rk3658}, limits: [latency.max < 1 us]}
- {test: test_near, where: {board: [bench-2, bnech-1]}, limits: [latency.max < 1 us]}
- {test: test_near, where: {measurement: stresed}, limits: [latency.max < 1 us]}
- {test: test_near, where: {mode: relaible}, limits: [latency.max < 1 us]}
- {test: test_near, where: {mode: volatile}, limits: [latency.max < 1 us]}
- {test: test_respelt, limits: [latency.max < 1 s]}
- {test: test_respelt, where: {os: OEE_RT}, limits: [latency.max < 1 us]}
- {test: test_shared, limits: [latency.max < 1 s]}
- {test: test_shared, where: {model: rk3588, board: bench-10, os: oee}, limits: [latency.max < 1 us]}
- {test: test_shared, where: {measurement: run-2}, limits: [latency.max < 1 us]}
- {test: test_inline, limits: [latency.max < 1 us]}
- {test: test_inline_and_filed, limits: [latency.max < 1 ms]}
- {test: test_former_name, limits: [latency.max < 1 us]}
- {test: TestElsewhere::test_uncollected, limits: [latency.max < 1 us]}
- {test: TestElsewhere::test_shared, limits: [latency.max < 1 us]}
- {test: test_required, require: [same boot, no earthquake], limits: [latency.max < 1 s]}
"""
CLASSES = """
from support.workloads import Scripted

class TestFast:
    def test_it(self, board, budget):
        budget.check(board.measure(Scripted(script="echo 10 1")))

class TestSlow:
    def test_it(self, board, budget):
        budget.check(board.measure(Scripted(script="echo 800 1")))
"""


def warnings_of(run):
    return dict(re.findall(r"^warning: (\S+): (.*)", run.output, re.MULTILINE))


@pytest.fixture(scope="module", params=["-n0", "-n1"])
def run(request, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("slips"))
    options, features = {"model": "rk3568", "os": "oee-rt"}, ["camera", "can0", "fastdss"]
    project.place(**{"bench-1": target(SSH_ONLY, options, features)})
    project.write("test_it.py", SUITE)
    project.write("test_more.py", "class TestElsewhere:\n    def test_uncollected(self): pass")
    project.write("budgets.yaml", BUDGETS)
    found = project.run("test_it.py", request.param, "-k", "not volatile", "-p", "no:warnings")
    found.feature_line = (project.folder / "place.yaml").read_text().splitlines().index("    - fastdss") + 1
    return found


def test_each_slip_is_named_once_with_its_line_and_nothing_else_is(run):
    expected = {
        "budgets.yaml:2": "did you mean 'rk3568'",
        "budgets.yaml:3": "did you mean 'bench-1'",
        "budgets.yaml:4": "did you mean 'stressed'",
        "budgets.yaml:5": "did you mean 'reliable'",
        "budgets.yaml:14": "'test_former_name'",
        "budgets.yaml:16": "'TestElsewhere::test_shared'",
        "test_it.py:15": "budgets.yaml:12 (latency.max < 1 us)",
        "test_it.py:25": "did you mean 'camera'",
        "test_it.py:28": "did you mean 'camera'",
        f"place.yaml:{run.feature_line}": "did you mean 'fastdds'",
    }
    found = warnings_of(run)
    assert found.keys() == expected.keys()
    assert [origin for origin, words in expected.items() if words not in found[origin]] == []
    assert run.output.count("warning: ") == len(expected)
    assert any("rk3658" in text for _, text in run.cases["test_near[reliable-bench-1]"].properties)


def test_a_sure_slip_is_an_error(run):
    assert {name for name, verdict in run.verdicts.items() if verdict == "invalid"} == {
        f"test_{name}[bench-1]" for name in ("respelt", "respelt_need", "required")
    }
    assert re.search("budgets.yaml:8: .*'oee-rt'", run.cases["test_respelt[bench-1]"].message)


def test_an_unmet_requirement_is_named(run):
    message = run.cases["test_required[bench-1]"].message
    assert "budgets.yaml:17 requires the check 'no earthquake'" in message
    assert "check 'same boot'" not in message


def test_stop_on_max_says_where_it_has_nothing_to_stop_at(project):
    project.write("test_it.py", CLASSES)
    project.write(
        "budgets.yaml",
        """\
        - {test: TestFast::test_it, limits: [latency.max < 1 s]}
        - {test: TestSlow::test_it, limits: [latency.mean < 1 s]}
        """,
    )
    run = project.run("--hil-stop-on-max")
    assert (run.status, list(warnings_of(run))) == (0, ["budgets.yaml:2"])
    assert "--hil-stop-on-max has no limit to stop TestSlow::test_it at" in run.output


def test_methods_of_two_classes_are_calibrated_and_judged_apart(project):
    project.write("test_it.py", CLASSES)
    assert project.run("--hil-measure-only").status == 0
    calibrate = [sys.executable, "-m", "hilbench.cli", "calibrate", "-o", "budgets.yaml"]
    subprocess.run(calibrate, cwd=project.folder, env=project.environment, check=True)
    project.write("test_it.py", CLASSES.replace("echo 10", "echo 700"))
    run = project.run()
    assert re.search(r"^TestFast::test_it .* latency.max .* <= 13 us .* fail", run.output, re.MULTILINE)
    assert re.search(r"^TestSlow::test_it .* latency.max .* <= 1000 us .* pass", run.output, re.MULTILINE)
    assert warnings_of(run) == {}


def test_limits_in_the_code_do_not_lift_an_entrys_requirement(project):
    project.write("test_it.py", SUITE)
    entry = "- {{test: test_inline, require: [{}], limits: [latency.max < 1 s]}}"
    project.write("budgets.yaml", entry.format("no throttling"))
    run = project.run("test_it.py::test_inline")
    assert run.verdicts == {"test_inline[dut]": "invalid"}
    assert "budgets.yaml:1 requires the check 'no throttling'" in run.output
    project.write("budgets.yaml", entry.format("same boot"))
    run = project.run("test_it.py::test_inline")
    assert (run.status, "hide the stricter entry" in run.output) == (0, False)
