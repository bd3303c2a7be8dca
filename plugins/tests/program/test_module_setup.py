"""A module that sets its board up once."""

from collections import Counter

import pytest

from hilbench import InputError, board_setup
from hilbench.lab.schedule.queues import BoardQueues
from hilbench.lab.schedule.shares import PoolSlot, Task
from support.holding import Runs, entered
from support.manual import example
from support.parallel import member
from support.places import SSH_ONLY, target
from support.stock_board import PORT, stock_board, wait_until

SETUP = """
import pytest
from hilbench import board_setup
from support.lab import power
from support.workloads import Scripted

def note(*words):
    with open("events", "a") as events:
        print(*words, file=events)

@board_setup
def service(board):
    note("up", board.name, __name__)
    with board.journalled(undo="rm -f /tmp/service"):
        board.run(f"[ ! -e /tmp/service ] && echo {__name__} >/tmp/service")
        yield __name__
        note("down", board.name, __name__)

def is_served(board):
    return board.run("cat /tmp/service", check=False).stdout.strip() == __name__
"""
FOUR = """
@pytest.mark.parametrize("n", range(4))
def test_it(board, n):
    note("test", board.name, __name__)
    assert is_served(board)
"""
CLEAN = "def test_clean(board):\n    board.run('[ ! -e /tmp/service ]')\n"


def events(project):
    return [tuple(line.split()) for line in (project.folder / "events").read_text().splitlines()]


def kinds(project):
    return " ".join(event[0] for event in events(project))


def test_the_manuals_example_on_a_desk_board(project, tmp_path_factory):
    project.write("build/robot", "#!/bin/sh\nexec sleep 4711\n").chmod(0o755)
    project.write("test_a.py", example("tests.md", "@board_setup") + "\ndef test_without_a_board(): pass\n")
    gone = "[ ! -e /var/tmp/robot ] && ! grep -qas 'sleep.471[1]' /proc/[0-9]*/cmdline"
    project.write("test_b.py", f"def test_undone(board):\n    board.run({gone!r})\n")
    with stock_board(tmp_path_factory.mktemp("board")) as stock:
        project.prefix = stock.enter
        run = project.run(
            f"--hil-ssh=root@localhost:{PORT}", f"--hil-key={stock.machine.lab.client_key}", place=None
        )
    assert run.status == 0
    assert run.verdicts == {
        "test_idle_cost[desk]": "pass",
        "test_without_a_board": None,
        "test_undone[desk]": None,
    }


@pytest.mark.parametrize("arguments", [[], ["-n2"]])
def test_once_on_each_board_of_a_pool(project, arguments):
    project.place(one=member(), two=member())
    for name in "ab":
        project.write(f"test_{name}.py", SETUP + FOUR)
    project.write("test_c.py", CLEAN)
    assert project.run(*arguments).status == 0
    seen = Counter(events(project))
    used = {event[1:] for event in seen if event[0] == "test"}
    assert sum(times for event, times in seen.items() if event[0] == "test") == 8
    assert all(seen[("up", *each)] == seen[("down", *each)] >= 1 for each in used)
    # A board that runs dry may take a sibling's test of a module that it has ended.
    assert arguments or kinds(project) == " ".join(["up test test test test down"] * 2)


def test_a_shared_pool_keeps_a_modules_tests_together():
    slots = {name: PoolSlot("rack") for name in ("one", "two")}
    tasks = [
        Task(index, seconds=index + 1, slots=("one",), setup="ab "[index % 3].strip()) for index in range(6)
    ]
    assert [task.index for task in BoardQueues(tasks, slots, workers=2).queue("one")] == [5, 4, 1, 3, 0, 2]


def test_it_is_made_again_after_a_recovery_and_keeps_nothing_else_in_place(project):
    project.place(dut=target(without=SSH_ONLY))
    tests = """
def test_leaves_a_change(board, service):
    assert service == __name__
    board.run(["sh", f"{board.scripts}/tune.sh", board.workdir, "900-left", "~", "touch /tmp/undone"])

def test_loses_the_board(board):
    note("test")
    board.run("[ -e /tmp/undone ]")
    assert is_served(board)
    board.connection.mark_for_recovery()

def test_reboots(board, budget):
    note("test")
    assert is_served(board)
    board.reboot(power=True)
    script = "[ -e /tmp/service ] && echo 10 100"
    budget.check(board.measure(Scripted(script=script)), "latency.max < 1 ms")
"""
    project.write("test_a.py", SETUP + tests)
    project.write("test_b.py", CLEAN)
    run = project.run()
    assert (run.status, "WARNING" in run.output) == (0, False)
    assert kinds(project) == "up test down up test down up down"


def test_failures_are_not_green(project):
    head = "import pytest\nfrom hilbench import board_setup\n@board_setup\ndef service(board):\n"
    test = "def test_{}(board, budget):\n    budget.check(board.record(dict(n=1)), 'n == 1')\n"
    bodies = {
        "start": "    with board.journalled(undo='rm /tmp/service'):\n"
        "        board.run('touch /tmp/service; ls /no-robot')\n        yield\n",
        "stop": "    yield\n    board.run('ls /no-brake')\n",
        "tuned": "    with board.tuned(governor='performance'):\n        yield\n",
        "with_peer": "    board.peer\n",
    }
    for name, body in bodies.items():
        project.write(f"test_{name}.py", head + body + test.format(name))
    project.write("test_z.py", CLEAN)
    project.place(dut=target(without=SSH_ONLY, options={"peer": "host", "host_address": "127.0.0.1"}))
    run = project.run()
    assert run.status == 1
    for name, cause in {
        "start": "the set-up service on dut failed: `touch",
        "stop": "the set-up service on dut was not undone: `ls /no-brake",
        "tuned": "pytest.mark.hil_tune",
        "with_peer": "only its own board",
    }.items():
        case = run.cases[f"test_{name}[dut]"]
        assert (case.outcome, case.verdict, cause in case.message) == ("error", "invalid", True), name
    assert run.cases["test_clean[dut]"].outcome == "passed"


def test_a_board_is_handed_over_without_it(tmp_path):
    """Others want the board as a peer: one while a test has it, and one while it rests."""
    tests = """
def test_resting():
    os.environ["RUN"] = "resting"
    gate(SimpleNamespace(fingerprint=SimpleNamespace(place="none")))

def test_later(board):
    assert is_served(board)
"""
    with stock_board(tmp_path) as stock, Runs(tmp_path, stock.enter) as runs:
        runs.place(shared=stock.ssh_target(), own=target(without=SSH_ONLY, options={"peer": "shared"}))
        gated = "from types import SimpleNamespace\n" + (tmp_path / "test_gated.py").read_text()
        served = "\ndef test_again(board):\n    assert is_served(board)\n"
        runs.write("test_a.py", SETUP + gated + served + tests)
        runs.write("test_b.py", "def test_peer(board):\n    board.peer.run('[ ! -e /tmp/service ]')\n")
        resting = runs.write("resting.shut", "")
        first = runs.start("first", "test_a.py", "--hil-board=shared").reaches_gate()
        second = runs.start("second", "test_b.py", "--hil-board=own", shut=False).says("waiting for shared")
        (tmp_path / "first.shut").unlink()
        assert second.status() == 0
        wait_until(lambda: "resting" in dict(entered(tmp_path)), "the board rests")
        assert runs.start("third", "test_b.py", "--hil-board=own", shut=False).status() == 0
        resting.unlink()
        assert first.status() == 0
    assert kinds(runs) == "up down up down up down"


def test_a_set_up_takes_only_the_board():
    with pytest.raises(InputError, match="takes only the board"):
        board_setup(lambda board, ros: None)
