"""A user's own output, on `pytest_hilbench_result`."""

import csv
import json
import re

import pytest

from support.places import SSH_ONLY, target
from support.project import CHECKOUT

OUTPUT = """
import json, os, pytest
from hilbench.types import Record, ReportedTest

def note(hook, result):
    assert isinstance(result, ReportedTest) and all(isinstance(each, Record) for each in result.records)
    assert "PYTEST_XDIST_WORKER" not in os.environ
    with open("calls", "a") as calls:
        print(json.dumps([hook, json.loads(result.model_dump_json())]), file=calls)

def pytest_hilbench_result(result):
    note("result", result)
    result.report.user_properties.append(("own", result.verdict))

def pytest_hilbench_measure_only(result):
    note("measure_only", result)
"""
# Unlike most rerun plugins, this one reports each attempt in full.
RERUNS = """
from _pytest.runner import runtestprotocol

def pytest_runtest_protocol(item, nextitem):
    if any(report.failed for report in runtestprotocol(item, nextitem=nextitem)):
        runtestprotocol(item, nextitem=nextitem)
    return True
"""
SUITE = """
import os, pytest
from support.workloads import Scripted

def test_pass(board, budget):
    workload = Scripted(script=f": '{board.options['sudo_password']}'; echo 1 1")
    budget.check(board.measure(workload), "latency.max < 1 s")

def test_fail(board, budget):
    budget.check(board.measure(Scripted()), "latency.max < 1 ns")

def test_invalid(board, budget):
    pass

def test_skipped(board):
    pytest.skip()

def test_commands(board):
    board.run("true")

def test_without_a_board():
    pass
"""
JUDGED = [("result", "pass", "pass", 1), ("result", "fail", "fail", 1), ("result", "invalid", "invalid", 0)]


@pytest.fixture
def project(project, monkeypatch):
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # these tests may run in a worker themselves
    project.place(dut=target(SSH_ONLY, options={"sudo_password": "Zq7&kettle9"}))
    project.write("conftest.py", OUTPUT)
    project.write("test_it.py", SUITE)
    return project


def calls(project):
    """Each as its hook, test, verdict and number of records."""
    lines = map(json.loads, (project.folder / "calls").read_text().splitlines())
    name = re.compile(r"test_it.py::test_(.*)\[dut]").fullmatch
    return [(hook, name(each["nodeid"])[1], each["verdict"], len(each["records"])) for hook, each in lines]


@pytest.mark.parametrize("workers", ["0", "1"])
def test_each_judged_test_gives_one_call_without_passwords_even_if_it_is_rerun(project, workers):
    project.write("conftest.py", OUTPUT + RERUNS)
    run = project.run("-n", workers)
    assert (run.status, calls(project)) == (1, JUDGED)
    assert "echo 1 1" in (project.folder / "calls").read_text()
    assert "kettle" not in (project.folder / "calls").read_text()
    for name in ("pass", "fail", "invalid"):
        properties = run.cases[f"test_{name}[dut]"].properties
        assert (properties.count(("hilbench.verdict", name)), properties.count(("own", name))) == (1, 1)


def test_figures_that_were_not_judged_never_come_as_a_verdict(project):
    project.run("--hil-measure-only")
    unjudged = [("measure_only", name, "measure-only", 1) for name in ("pass", "fail")]
    assert calls(project) == [*unjudged, JUDGED[2]]


def test_the_test_of_a_lost_worker_is_invalid(project):
    project.write("test_it.py", "import os\ndef test_lost(board): os._exit(9)")
    run = project.run("-n", "1")
    assert calls(project) == [("result", "lost", "invalid", 0)]
    assert run.cases["test_lost[dut]"].properties.count(("hilbench.verdict", "invalid")) == 1


def test_pytest_exit_in_a_test_costs_no_call(project):
    project.write("test_it.py", SUITE.replace("pytest.skip()", "pytest.exit('enough', returncode=0)"))
    assert (project.run().status, calls(project)) == (2, [*JUDGED, ("result", "skipped", "invalid", 0)])


def test_pytest_exit_in_one_output_does_not_cut_off_the_manuals_example(project):
    manual = (CHECKOUT / "docs/reports.md").read_text()
    project.write("example.py", re.search(r"## Your own output.*?```python(.*?)```", manual, re.DOTALL)[1])
    project.write("conftest.py", "import pytest\ndef pytest_hilbench_result(): pytest.exit('enough', 0)")
    run = project.run("-p", "example")
    assert (run.status, run.verdicts) == (2, {"test_pass[dut]": "pass"})
    rows = csv.reader((project.folder / "verdicts.csv").read_text().splitlines())
    assert list(rows) == [["test_it.py::test_pass[dut]", "pass", "Scripted"]]
