"""A desk board without a place file, a login that is not root, and its password."""

import os
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest
import yaml
from click.testing import CliRunner

from hilbench.cli.main import main
from hilbench.cli.status import Status
from hilbench.errors import InputError
from hilbench.lab.config.desk import Desk
from support.sudo_board import PASSWORD, USER, sudo_board

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="the stand-in for a board with sudo needs root")

TEST = """
from pathlib import Path
from support.workloads import Scripted

# Each process's command line, many times over, while hilbench starts commands of its own.
SPY = "for i in $(seq 300); do cat /proc/[0-9]*/cmdline; sleep 0.01; done >/var/tmp/seen 2>&1 &"

def test_it(board, budget, tmp_path):
    board.run(SPY)
    assert board.run("id -u").stdout == "{uid}\\n"
    (tmp_path / "file").write_text("text")
    board.put(tmp_path / "file", "{folder}/file")
    budget.check(board.measure(Scripted(script="sleep 1; echo $(id -u) 1")), "latency.max == {uid} us")
    seen = board.run("cat {folder}/file; tr '\\\\0' ' ' </var/tmp/seen | sort -u; rm /var/tmp/seen").stdout
    assert seen.startswith("text")
    assert "s3c" + "ret" not in seen
"""
SSH = f"--hil-ssh={USER}@127.0.0.1:2222"


@pytest.fixture(scope="module")
def board_with(tmp_path_factory):
    rules = {
        "password": f"{USER} ALL=(ALL) ALL",
        "nopasswd": f"{USER} ALL=(ALL) NOPASSWD: ALL",
        "refused": "",
    }
    return lambda kind: sudo_board(tmp_path_factory.mktemp("board"), rules[kind])


def prepare(project, board, uid=0):
    project.prefix = board.enter
    project.variables["HILBENCH_PASSWORD"] = PASSWORD
    project.write("test_it.py", TEST.format(uid=uid, folder="/var/tmp" if uid else "/run"))


@pytest.mark.parametrize("link", ["ssh", "serial"])
@pytest.mark.parametrize("rule", ["password", "nopasswd"])
def test_commands_run_as_root_and_the_password_shows_nowhere(project, board_with, link, rule):
    with board_with(rule) as board:
        prepare(project, board)
        where = [SSH] if link == "ssh" else ["--hil-serial", board.serial_port, "--hil-user", USER]
        run = project.run(*where, "--log-file=debug.log", "--log-file-level=DEBUG", place=None, allure=True)
    assert (run.status, run.verdicts) == (0, {"test_it[desk]": "pass"})
    written = [project.folder / "debug.log", project.folder / "junit.xml", *run.allure_folder.iterdir()]
    assert [path.name for path in written if b"s3cret" in path.read_bytes()] == []
    assert "s3cret" not in run.output


def test_a_user_whom_sudo_refuses(project, board_with):
    with board_with("refused") as board:
        prepare(project, board, uid=4711)
        assert project.run(SSH, place=None).verdicts == {"test_it[desk]": "pass"}
        service = {"address": "127.0.0.1", "port": 2222, "username": USER, "password": PASSWORD}
        target = {
            "resources": {"NetworkService": service},
            "drivers": {"SSHDriver": {}},
            "options": {"sudo": True},
        }
        project.write("place.yaml", yaml.safe_dump({"targets": {"main": target}}))
        assert "sudo refused the password or the user" in project.run().cases["test_it[main]"].message
        doctor = [*board.enter, str(Path(sys.executable).with_name("hilbench")), "doctor", SSH]
        report = subprocess.run(doctor, env=project.environment, capture_output=True, text=True)
    assert report.returncode == 1
    assert "FAULT  privilege" in report.stdout
    assert "rtprio 99" in report.stdout


def test_the_password_is_asked_for_at_a_terminal(project, board_with):
    with board_with("password") as board:
        prepare(project, board)
        del project.variables["HILBENCH_PASSWORD"]
        program, *arguments = project.command(SSH, place=None)
        child = pexpect.spawn(program, arguments, cwd=project.folder, env=project.environment, timeout=120)
        child.expect_exact(f"Password for {USER}@127.0.0.1:2222")
        child.sendline(PASSWORD)
        output = child.read()
        assert child.wait() == 0
    assert b"s3cret" not in output


BAD_OPTIONS = pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([SSH, "--hil-model=rk9999"], "--hil-model rk9999: choose from"),
        (["--hil-ssh=localhost"], "write USER@HOST"),
        (["--hil-ssh=-oProxyCommand=x@localhost"], "write USER@HOST"),
        (["--hil-serial=/dev/no-such-tty"], "no such device"),
        ([SSH, "--lg-env=place.yaml"], "either a place file"),
        (["--hil-model=rk3568", "--lg-env=place.yaml"], "--hil-model describes a desk board"),
    ],
)


@BAD_OPTIONS
def test_bad_desk_options_exit_4(project, arguments, message):
    project.write("test_it.py", "def test_it(board): pass")
    run = project.run(*arguments, place=None)
    assert run.status == 4
    assert message in run.output


@BAD_OPTIONS
def test_doctor_refuses_the_same_options(arguments, message):
    result = CliRunner().invoke(main, ["doctor", *arguments])
    assert (result.exit_code, message in result.output) == (Status.BAD_USAGE, True)


def test_a_host_without_ssh_is_told_to_install_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="install openssh-client"):
        Desk(ssh="root@127.0.0.1").environment()


def test_ctrl_d_at_the_password_prompt_is_no_crash(project):
    program, *arguments = project.command("--hil-serial=/dev/null", place=None)
    project.write("test_it.py", "def test_it(board): pass")
    child = pexpect.spawn(program, arguments, cwd=project.folder, env=project.environment, timeout=120)
    child.expect_exact("Password for /dev/null")
    child.sendeof()
    assert b"no password was entered" in child.read()
    assert child.wait() == 4
