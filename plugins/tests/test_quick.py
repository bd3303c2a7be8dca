"""`make quick` leaves out what starts a board, by whatever road, and runs the rest."""

TESTS = """
import subprocess

from support.lab import open_lab
from support.places import target
from support.project import Project

def test_plain():
    assert subprocess.check_output(["echo", "word"]) == b"word\\n"

def test_board_in_this_process(tmp_path):
    with open_lab(tmp_path, dut=target()) as lab:
        lab.take("dut")

def test_another_pytest(tmp_path):
    Project(tmp_path).run()

def test_through_a_shell():
    subprocess.run("true && pytest --version", shell=True)
"""


def test_only_tests_without_a_board_run(project):
    project.write("test_all.py", TESTS)
    run = project.run("-p", "support.quick", place=None)
    assert {name: case.outcome for name, case in run.cases.items()} == {
        "test_plain": "passed",
        "test_board_in_this_process": "skipped",
        "test_another_pytest": "skipped",
        "test_through_a_shell": "skipped",
    }
