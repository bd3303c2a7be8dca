"""openEuler's console, simulated, with the real bash."""

from contextlib import contextmanager

import pytest

from hilbench import BoardFault
from support.lab import open_lab
from support.places import SERIAL_ONLY, target
from support.vendors import OPENEULER_LOGIN
from support.workloads import Scripted


@contextmanager
def lab_with(folder, files=OPENEULER_LOGIN, **login):
    board = target(without=(*SERIAL_ONLY, "ShellDriver", "ShellStrategy"), files=files)
    board["drivers"] |= {"BoardShellDriver": login, "ShellStrategy": {}}
    with open_lab(folder, dut=board) as lab:
        yield lab


def test_the_first_login_sets_the_password_and_the_next_uses_it(tmp_path):
    with lab_with(tmp_path, password="Long-enough-1") as lab:
        board = lab.take("dut")
        assert board.measure(Scripted())["latency.max"].value == 50
        board.connection.reboot()
        assert board.run("cat /root/password").stdout == "Long-enough-1\n"
        assert "Long-enough-1" not in lab.console_logs()["dut"]


@pytest.mark.parametrize(
    ("login", "cause"),
    [
        ({}, "demands a new password at its first login; give one"),
        ({"password": "tiny"}, "rejected the new password .*shorter than 8"),
        ({"password": "wrong", "files": {}}, "refused the login of root"),
    ],
)
def test_a_login_that_cannot_succeed_says_why(tmp_path, login, cause):
    with lab_with(tmp_path, **login) as lab, pytest.raises(BoardFault, match=cause):
        lab.take("dut")


def test_labgrids_own_driver_is_pointed_to_ours(tmp_path):
    board = target(files=OPENEULER_LOGIN, patience=8)
    with open_lab(tmp_path, dut=board) as lab, pytest.raises(BoardFault, match="BoardShellDriver"):
        lab.take("dut")


def test_a_boot_message_that_arrives_in_pieces_is_not_taken_for_a_prompt(tmp_path):
    loader = """#!/usr/bin/bash
        for piece in '## ' 'Checking' ' # ' 'hash'; do printf %s "$piece"; sleep 0.1; done; echo
        ! read -r -n 1 -t 0.5 || sleep 600
    """
    with lab_with(tmp_path, files={"/etc/bootloader": loader}, password="hilbench", login_timeout=20) as lab:
        assert lab.take("dut").run("echo up").stdout == "up\n"
