"""A journalled change is undone whatever happens to the board or the host, or else the run says so."""

import os

import pytest

from hilbench import BoardFault
from support.lab import open_lab
from support.stock_board import stock_board
from support.sudo_board import PASSWORD, USER, sudo_board
from support.workloads import Scripted

CHANGE = "/root/changed"
UNDO = f"rm {CHANGE}"


@pytest.fixture
def stock(tmp_path):
    with stock_board(tmp_path, userland="busybox") as stock:
        yield stock


@pytest.fixture
def open_run(stock, tmp_path):
    return lambda **options: open_lab(tmp_path, dut={**stock.serial_target(), "options": options})


def reset(stock, board):
    stock.machine.ask("reboot")
    board.access.mark_for_recovery()


def next_test(lab):
    lab.release()
    return lab.take("dut")


def is_changed(board):
    return board.run(["test", "-e", CHANGE], check=False).status == 0


@pytest.mark.parametrize(
    ("spoil", "workdirs"),
    [
        ("true", ("/tmp/one", "/tmp/other")),
        ("ln -s /root /var/tmp/hilbench-0", ("/tmp/one", "/tmp/other")),
        ("touch /var/tmp/hilbench-0 /root/.hilbench-0", ("/root/data", "/root/data")),
    ],
    ids=["/var/tmp", "home", "workdir"],
)
def test_a_later_run_undoes_what_outlasted_a_reset(stock, open_run, spoil, workdirs):
    with open_run(workdir=workdirs[0]) as lab:
        board = lab.take("dut")
        board.run(spoil)
        with (
            board.journalled(undo="echo outer >>/root/order"),
            board.journalled(undo="echo inner >/root/order"),
        ):
            reset(stock, board)
        board.journal.outstanding.entries.clear()  # as if the host were killed
        board.connection.disconnect()
    with open_run(workdir=workdirs[1]) as lab:
        assert lab.take("dut").run("cat /root/order").stdout == "inner\nouter\n"
        assert lab.finish_undoing() == []


def test_what_a_reboot_took_back_is_not_undone_again(stock, open_run):
    with open_run(workdir="/root/work") as lab:
        board = lab.take("dut")
        with board.journalled(undo=f"touch {CHANGE}", until_reboot=True):
            reset(stock, board)
        assert not is_changed(next_test(lab))
        assert lab.finish_undoing() == []


def test_without_a_disk_the_host_remembers_and_warns(stock, open_run):
    with open_run() as lab:
        board = lab.take("dut")
        board.run(f"touch /var/tmp/hilbench-0 /root/.hilbench-0 {CHANGE}")
        with board.journalled(undo=UNDO):
            reset(stock, board)
        assert not is_changed(next_test(lab))
        [warning] = lab.finish_undoing()
        assert "dut has no disk" in warning


def test_a_board_that_rebooted_in_the_last_test_is_still_cleaned(stock, open_run):
    with open_run() as lab:
        board = lab.take("dut")
        with board.journalled(undo=UNDO):
            board.run(f"touch {CHANGE}")
            reset(stock, board)
        assert lab.finish_undoing() == []
        assert not is_changed(board)


def test_an_undo_that_fails_is_kept_and_leaves_the_board_usable(module_lab, dut):
    with pytest.raises(BoardFault, match=f"dut is not undone: `{UNDO}` failed"), dut.journalled(undo=UNDO):
        pass
    dut.journal.outstanding.entries.clear()  # as for a later run
    notes = next_test(module_lab).measure(Scripted()).measurement.notes
    [message] = module_lab.finish_undoing()
    assert message in notes
    dut.run(message.split("`")[-2])
    next_test(module_lab)
    assert module_lab.finish_undoing() == []


def test_entries_of_the_first_release_from_an_earlier_boot(module_lab, dut):
    tracing = "echo 0 >/sys/kernel/debug/tracing/tracing_on"
    dut.run(f"touch {CHANGE}; mkdir -p {dut.workdir}/journal")
    for name, undo in ("000", UNDO), ("001", tracing):
        dut.run(f"printf 'earlier\\n! %s\\n' '{undo}' >{dut.workdir}/journal/{name}")
    assert not is_changed(next_test(module_lab))
    assert module_lab.finish_undoing() == []


@pytest.mark.skipif(os.geteuid() != 0, reason="the stand-in for a board with other users needs root")
def test_a_user_without_root_whose_folders_are_all_in_memory(project, tmp_path_factory):
    project.variables["HILBENCH_PASSWORD"] = PASSWORD
    project.write(
        "test_it.py",
        """
        def test_it(board):
            with board.journalled(undo="rm ~/mine"):
                board.run("touch ~/mine")
            board.run("test ! -e ~/mine")
        """,
    )
    with sudo_board(tmp_path_factory.mktemp("board"), rule="") as board:
        project.prefix = board.enter
        run = project.run(f"--hil-ssh={USER}@127.0.0.1:2222", place=None)
    assert run.status == 0
    assert "has no disk with room for its journal" in run.output


@pytest.mark.parametrize("options", [["--no-summary"], ["-n1"]], ids=" ".join)
def test_the_run_ends_by_naming_what_is_left_on_a_dead_board(project, options):
    project.write(
        "test_it.py",
        """
        from support.lab import power

        def test_it(board):
            with board.tuned(governor="performance"), board.journalled(undo="rm /root/" + "mine"):
                power(board).cut_power()
                board.run("true")
        """,
    )
    [warning] = [line for line in project.run(*options).output.splitlines() if line.startswith("WARNING")]
    assert "dut is not undone: `rm /root/mine` has not run" in warning
    assert "The next run" in warning
