"""labgrid's own fixtures, and drivers that a fixture holds, outlast a board's recovery."""

import pytest

from support.places import target

TESTS = """
import pytest
from support.lab import power

@pytest.fixture(scope="session")
def shell(target, strategy):
    strategy.transition("shell")
    return target.get_driver("ShellDriver")

def test_before(shell):
    assert shell.run_check("echo up") == ["up"]

def test_fault(board):
    {fault}

def test_recovery(board):
    board.run("true")

def test_after(shell, env, target, strategy):
    assert shell.run_check("echo up", timeout=20) == ["up"]
    assert env.get_target() is target is strategy.target
    strategy.transition("off")
    strategy.transition("shell")
    assert target.get_driver("ShellDriver") is shell
"""
CUT = 'power(board).cut_power(); board.run("true")'


@pytest.mark.parametrize(
    ("fault", "chosen"),
    [
        (CUT, "test"),
        (CUT, "not recovery"),
        ("power(board).drop_ssh(); board.connection.relink(20); assert False", "not recovery"),
    ],
    ids=["recovered by a board test", "still lost", "only the link was lost"],
)
def test_a_session_fixture_works_after_a_fault(project, fault, chosen):
    project.place(main=target())
    project.write("test_it.py", TESTS.format(fault=fault))
    cases = project.run("-k", chosen).cases
    assert list(cases)[-1] == "test_after"
    assert [name for name, case in cases.items() if case.outcome != "passed"] == ["test_fault[main]"]
