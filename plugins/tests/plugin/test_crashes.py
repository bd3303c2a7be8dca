"""A crash of the software under test, or of a candidate kernel, is never retried as a lab fault."""

import pytest

from support import vendors
from support.places import target

HEAD = """
import time
import pytest
from hilbench import BoardFault, SoftwareCrash
from hilbench.workloads.plan import Job
from support.workloads import Scripted, planned

def crash(board):
    board.measure(planned(Job("node", ["sh", "-c", "kill -SEGV $$"], under_test=True))[0])

def check(board, budget, script=""):
    budget.check(board.measure(Scripted(script=script + "echo 10 1")), "latency.max < 1 s")
"""
CRASHES = """
@pytest.fixture
def crashing_late():
    yield
    raise SoftwareCrash("the node died")

def test_raised(board):
    crash(board)

def test_in_a_command(board, budget):
    board.run("sh -c 'kill -SEGV $$'")

def test_caught(board):
    with pytest.raises(SoftwareCrash):
        crash(board)
    raise BoardFault("the board went away")

def test_in_a_fixture(board, crashing_late):
    raise BoardFault("the board went away")

def test_under_another_error(board):
    try:
        raise SoftwareCrash("the node died")
    finally:
        raise BoardFault("the board went away")
"""
REBOOTS = """
def test_reboots(board, budget):
    check(board, budget, "sleep 0.5; reboot; sleep 60; ")
"""
MISHAPS = """
def test_sound(board, budget):
    check(board, budget)

def test_slow_command(board):
    board.run("sleep 9", timeout=0.2)

def test_oops(board, budget):
    check(board, budget, "echo '[ 9.1] Internal error: Oops: 96000004' >>/tmp/kmsg; ")

def test_power_cut(board, budget):
    board.target.get_driver("VirtualPowerDriver").off()
    check(board, budget)
"""


def categories(run):
    return {
        name.partition("[")[0]: dict(case.properties).get("hilbench.category")
        for name, case in run.cases.items()
    }


def with_candidate(kernel="6.1-g1234", **more):
    systems = {
        "good": {"uboot": ["boot plain"], "expect": {"realtime": False}},
        "mr": {"install": ["true"], "uboot": [f"boot {kernel}"], "expect": {"release": "*-g1234"}, **more},
    }
    files = vendors.uboot("=> ", r"\x03", 0) | vendors.KERNELS | vendors.KERNEL_LOG
    options = {"model": "rk3568", "systems": systems, "quarantine_after": 1}
    return target(files=files, patience=8, options=options)


def run_on(project, system, tests, board):
    project.place(dut=board)
    project.write("test_it.py", HEAD + tests)
    return project.run("--hil-invalid-status=75", f"--hil-system={system}")


def test_a_crash_has_its_own_category_and_is_not_retried(project):
    project.write("test_it.py", HEAD + CRASHES)
    run = project.run("-n1", "--hil-invalid-status=75", "--hil-markdown=summary.md", allure=True)
    assert (run.status, set(categories(run).values())) == (1, {"software crash"})
    assert {each["statusDetails"]["message"].partition(" on ")[0] for each in run.allure.values()} == {
        "Software crash"
    }
    assert "lab fault" not in (project.folder / "summary.md").read_text().lower()


def test_only_what_the_candidate_did_is_held_against_it(project):
    run = run_on(project, "mr", REBOOTS + MISHAPS, with_candidate())
    assert run.status == 1
    assert categories(run) == {
        "test_reboots": "software crash",
        "test_sound": None,
        "test_slow_command": "lab fault",
        "test_oops": "software crash",
        "test_power_cut": "lab fault",
    }


def test_a_good_kernel_that_dies_is_retried(project):
    run = run_on(project, "good", REBOOTS, with_candidate())
    assert (run.status, categories(run)) == (75, {"test_reboots": "lab fault"})


def test_a_candidate_that_reboots_between_tests_is_not_green(project):
    tests = """
def test_before(board):
    board.run("setsid sh -c 'sleep 4; reboot' </dev/null >/dev/null 2>&1 &")

def test_without_a_board():
    time.sleep(6)

def test_after(board, budget):
    check(board, budget)
"""
    run = run_on(project, "mr", tests, with_candidate())
    assert (run.status, "software crash" in categories(run).values()) == (1, True)


@pytest.mark.parametrize("more", [{"fallback": "good"}, {}], ids=["fallback", "no fallback"])
def test_a_candidate_that_does_not_boot_is_not_retried(project, more):
    run = run_on(project, "mr", "def test_it(board): pass", with_candidate("broken", **more))
    assert (run.status, categories(run)) == (1, {"test_it": "software crash"})


def test_a_power_switch_that_fails_is_no_fault_of_the_candidate(project):
    board = with_candidate(fallback="good")
    del board["drivers"]["VirtualPowerDriver"]
    board["drivers"]["ExternalPowerDriver"] = {"cmd_on": "false", "cmd_off": "false"}
    run = run_on(project, "mr", "def test_it(board): pass", board)
    assert (run.status, categories(run)) == (75, {"test_it": "lab fault"})


def test_a_candidate_that_hangs_under_a_command_is_not_retried(project):
    tests = """
def test_it(board):
    board.target.get_driver("VirtualPowerDriver").hang()
    board.run("true", timeout=1)
"""
    run = run_on(project, "mr", tests, with_candidate())
    assert (run.status, categories(run)) == (1, {"test_it": "software crash"})
