"""`board.compare`, as a user's tests meet it."""

import pytest

from hilbench.history.store import History
from support import vendors
from support.manual import example
from support.places import target
from support.project import Project

SUITE = """
from itertools import count

import pytest
from support.workloads import Scripted

SLOW = Scripted(script="echo 12 9000; echo 60 1000")

def own(board, value):
    return lambda: board.record({"wake": f"{value} ms"})

def test_slower(board, budget):
    result = board.compare(Scripted(), SLOW, rounds=2)
    assert (result.change("latency.mean").low, str(result["change(latency.max)"])) == (0.2, "20 %")
    budget.check(result, "change(latency.mean) < 5 %", "latency.max < 70 us", "latency.count == 20000")

def test_drift(board, budget):
    clock = count(10)
    side = lambda: board.record({"wake": f"{next(clock)} ms"})
    budget.check(board.compare(side, side), "change(wake) < 1 %", "change(wake) > -1 %")

def test_undecided(board, budget):
    values = iter([70, 130, 140, 60])
    result = board.compare(own(board, 100), lambda: own(board, next(values))(), rounds=4)
    budget.check(result, "change(wake) < 5 %")

def test_from_the_file(board, budget):
    budget.check(board.compare(own(board, 4), own(board, 5), time_limit="1 min", name="ab"))

def test_unchecked(board):
    board.compare(own(board, 4), own(board, 4), rounds=2)

def test_stale(board, budget):
    result = own(board, 4)()
    budget.check(board.compare(lambda: result, own(board, 4)), "change(wake) < 5 %")

def test_stray(board, budget):
    def twice():
        board.record({"stray": 1}, name="stray")
        return own(board, 4)()
    budget.check(board.compare(twice, own(board, 4), rounds=2), "change(wake) < 5 %")

def test_invalid_round(board, budget):
    with pytest.raises(Exception):
        board.compare(own(board, 4), Scripted(script="exit 3"))
    budget.check(own(board, 4)(), "wake < 5 ms")

def test_checked_within(board, budget):
    def checked():
        budget.check(result := own(board, 4)(), "wake < 5 ms")
        return result
    budget.check(board.compare(checked, checked, rounds=2), "change(wake) < 5 %")

SLIPS = [{"rounds": 1}, {"until": "change(wake) < 5 %"}, {"time_limit": "1 s"}]

@pytest.mark.parametrize("slip", SLIPS, ids=str)
def test_slip(board, budget, slip):
    budget.check(board.compare(own(board, 4), own(board, 4), **slip), "change(wake) < 5 %")
"""
BUDGETS = """
- {test: test_from_the_file, where: {measurement: ab}, limits: [change(wake) < 5 %, wake < 9 ms]}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("comparing"))


@pytest.fixture(scope="module")
def run(project):
    project.write("test_it.py", SUITE)
    project.write("budgets.yaml", BUDGETS)
    for folder, time in (("old", 10), ("build", 10.5)):
        project.write(
            f"{folder}/detect", f"#!/bin/sh\nprintf 'inference: %s ms\\n' {time} {time}; echo fps: 9"
        )
    builds = example("comparisons.md", "def test_new_build")
    project.write("test_builds.py", builds.replace("rounds=10", "rounds=2"))
    project.write("test_until.py", example("comparisons.md", "def test_until_decided"))
    return project.run("--hil-regressions", allure=True)


@pytest.mark.parametrize(
    ("test", "verdict", "said"),
    [
        ("test_new_build_is_no_slower[dut]", "pass", ""),
        ("test_until_decided[dut]", "pass", ""),
        ("test_drift[dut]", "pass", ""),
        ("test_checked_within[dut]", "pass", ""),
        ("test_slower[dut]", "fail", "change(latency.mean) is +20 % (95 % interval +20 to +20 %)"),
        ("test_from_the_file[dut]", "fail", "4 ms -> 5 ms in 10 rounds"),
        ("test_undecided[dut]", "invalid", "rounds would do"),
        ("test_unchecked[dut]", "invalid", "no check looked at"),
        ("test_stale[dut]", "invalid", "Round 1, base: the function returned an earlier result"),
        ("test_stray[dut]", "invalid", "no check looked at the measurement stray"),
        ("test_invalid_round[dut]", "invalid", "status 3"),
        ("test_slip[{'rounds': 1}-dut]", "invalid", "one round shows no noise"),
        ("test_slip[{'until': 'change(wake) < 5 %'}-dut]", "invalid", "until needs a time limit"),
        ("test_slip[{'time_limit': '1 s'}-dut]", "invalid", "time_limit has no limit to decide"),
    ],
)
def test_verdicts(run, test, verdict, said):
    assert run.cases[test].verdict == verdict
    assert said in run.cases[test].message


def test_the_history_has_one_record_and_follows_the_change(project, run):
    with History(project.folder / "reports/history.db") as history:
        (account,) = (each for each in history.accounts(history.runs()[0]) if each["test"] == "test_slower")
        (record,) = account["records"]
        assert [point.value for point in history.trend(record.id, "change(latency.mean)").points] == [20]
    assert [finding["verdict"] for finding in account["judgements"][0]["findings"]] == [
        "fail",
        "pass",
        "pass",
    ]
    assert record.base.measurement.latency.series[0].max == 50


def test_the_page_shows_the_rounds_and_what_differs(run):
    page = run.allure["test_slower[dut]"]["descriptionHtml"]
    assert all(text in page for text in ("Base and candidate, in 2 rounds", "what differs", "echo 12 9000"))
    assert "is missing" not in page
    assert "latency.mean by round" in dict(run.attachments("test_slower[dut]"))


SYSTEMS = """
import pytest
from hilbench import board_setup

@board_setup
def marked(board):
    board.run(["touch", f"/root/set-up-on-{board.fingerprint.os}"])
    yield
    board.run("rm /root/set-up-on-*")

@pytest.mark.hil_tune(governor="performance")
def test_one_side_forgets_to_switch(board, budget):
    def as_it_is():
        assert board.run("ls /root/set-up-on-*").stdout.strip() == f"/root/set-up-on-{board.fingerprint.os}"
        assert board.tuner.notes or board.tuner.in_effect
        return board.record({"wake": "1 ms"})
    def on_rt():
        board.switch_system("rt")
        return as_it_is()
    budget.check(board.compare(as_it_is, on_rt, rounds=2), "change(wake) < 5 %")

def test_only_the_base_switches(board, budget):
    def on_rt():
        board.switch_system("rt")
        return board.record({"wake": "1 ms"})
    budget.check(board.compare(on_rt, lambda: board.record({"wake": "1 ms"}), rounds=2), "change(wake) < 5 %")

def test_the_next_test_gets_its_own_system(board):
    assert not board.fingerprint.realtime
"""


def test_systems_and_tunings_as_sides(tmp_path):
    project = Project(tmp_path)
    systems = {
        name: {"uboot": [f"boot {name}"], "expect": {"realtime": name == "rt"}} for name in ("plain", "rt")
    }
    files = vendors.uboot("=> ", r"\x03", 0) | vendors.KERNELS
    project.place(dut=target(files=files, options={"model": "rk3568", "systems": systems}))
    for name in ("test_rt_kernel", "test_tuning"):
        source = example("comparisons.md", f"def {name}").replace("rounds=10", "rounds=2")
        scripted = "from support.workloads import Scripted\nCyclictest = lambda duration: Scripted()"
        project.write(f"{name}.py", source.replace("from hilbench.workloads import Cyclictest", scripted))
    project.write("test_it.py", SYSTEMS)
    run = project.run()
    assert list(run.verdicts.values()) == ["invalid", "invalid", None, "fail", "pass"]
    assert "to which the base had switched" in run.cases["test_only_the_base_switches[dut]"].message
    forgetful, _, following, *_ = run.cases.values()
    assert "the base's system was plain in round 1, but rt in round 2" in forgetful.message
    assert following.outcome == "passed"
    with History(project.folder / "reports/history.db") as history:
        (record,) = history.accounts(history.runs()[0])[2]["records"]
    assert (record.base.board.realtime, record.board.realtime) == (False, True)


RARE = """
def test_rare_loss(board, budget):
    losses = iter([0, 500, 0, 0])
    def side():
        return board.record({"lost": next(losses)})
    budget.check(board.compare(side, side, rounds=2), "lost == 0")

def test_undecided(board, budget):
    times = iter([10, 5, 20, 10])
    def side():
        return board.record({"wake": f"{next(times)} ms"})
    budget.check(board.compare(side, side, rounds=2), "change(wake) < 5 %")
"""


def test_ci_gets_no_second_try_at_a_rare_loss_or_an_undecided_change(project):
    project.write("test_it.py", RARE)
    assert project.run("-k", "rare").verdicts == {"test_rare_loss[dut]": "fail"}
    run = project.run("-k", "undecided", "--hil-invalid-status=75")
    assert (run.verdicts, run.status) == ({"test_undecided[dut]": "invalid"}, 1)
