"""`hilbench shell` and `hilbench console`, at a real terminal."""

import sys
from contextlib import contextmanager

import pexpect
import pytest
import yaml

from support.holding import Runs
from support.places import SERIAL_ONLY, target, write_place
from support.stock_board import PORT, stock_board

CTRL_BRACKET = "\x1d"


@contextmanager
def terminal(runs, *arguments):
    program, *words = [*runs.prefix, sys.executable, "-m", "hilbench.cli", *map(str, arguments)]
    with pexpect.spawn(program, words, cwd=runs.folder, env=runs.environment, timeout=120) as child:
        child.logfile_read = sys.stdout.buffer
        yield child


@contextmanager
def with_virtual(folder, **targets):
    with Runs(folder) as runs:
        write_place(folder / "place.yaml", **targets)
        yield runs


def status(child):
    child.expect(pexpect.EOF)
    return child.wait()


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    with stock_board(tmp_path_factory.mktemp("board")) as board:
        yield board


@pytest.fixture
def runs(tmp_path, stock):
    with Runs(tmp_path, stock.enter) as started:
        started.write("place.yaml", yaml.safe_dump({"targets": {"main": stock.ssh_target()}}))
        yield started


def test_a_test_waits_until_the_person_leaves_the_shell(runs, stock):
    desk = [f"--hil-ssh=root@127.0.0.1:{PORT}", f"--hil-key={stock.machine.lab.client_key}"]
    with terminal(runs, "shell", *desk) as child:
        child.expect_exact("desk is locked until you leave its shell")
        child.expect_exact("# ")
        child.sendline("[ -t 0 ] && echo has-$((6 * 7))")
        child.expect_exact("has-42")
        waiting = runs.start("waiting").says("aiting for")
        assert not (runs.folder / "order").exists()
        child.sendline("exit 7")
        assert status(child) == 7
    waiting.reaches_gate()


def test_the_person_waits_for_a_test(runs):
    running = runs.start("running").reaches_gate()
    code, output = runs.hilbench("shell", "--lg-env=place.yaml", "--hil-wait=1 s")
    assert (code, "held until you" in output, "held by" in output) == (3, False, True)
    running.finish()


def test_the_console_holds_the_board_and_passes_every_key(runs, stock):
    runs.write("place.yaml", yaml.safe_dump({"targets": {"main": stock.serial_target()}}))
    boot = stock.board.fingerprint.boot_id
    with terminal(runs, "console", "--hil-serial", stock.machine.serial_port) as child:
        child.expect_exact("is locked until you press Ctrl-]")
        for answer, question in (("", "login: "), ("root", "assword"), ("hilbench", "# ")):
            child.sendline(answer)
            child.expect_exact(question)
        child.sendline("echo be$((0))gun; sleep 600")
        child.expect_exact("be0gun")
        child.sendintr()
        child.expect_exact("# ")
        child.sendline("cat /proc/sys/kernel/random/boot_id")
        child.expect_exact(boot)
        waiting = runs.start("waiting").says("aiting for")
        child.send(CTRL_BRACKET)
        assert status(child) == 0
    waiting.reaches_gate()


def test_a_board_that_is_off_boots_in_sight(tmp_path):
    with (
        with_virtual(tmp_path, dut=target()) as runs,
        terminal(runs, "console", "--lg-env=place.yaml") as child,
    ):
        child.expect_exact("login: ")
        child.send(CTRL_BRACKET)
        assert status(child) == 0


def test_without_ssh_the_shell_is_on_the_console(tmp_path):
    with (
        with_virtual(tmp_path, dut=target(without=SERIAL_ONLY)) as runs,
        terminal(runs, "shell", "--lg-env=place.yaml") as child,
    ):
        child.expect_exact("This is its console")
        child.expect_exact("# ")
        child.sendline("echo user-$(id -u)")
        child.expect_exact("user-0")
        child.send(CTRL_BRACKET)
        assert status(child) == 0


def test_one_of_several_boards_must_be_chosen(tmp_path):
    with with_virtual(tmp_path, a=target(), b=target()) as runs:
        code, output = runs.hilbench("shell", "--lg-env=place.yaml")
    assert (code, "choose one board with --hil-board: a, b" in output) == (2, True)


def test_a_board_with_ssh_alone_has_no_console(runs):
    code, output = runs.hilbench("console", "--lg-env=place.yaml")
    assert (code, "main has no serial console" in output) == (2, True)
