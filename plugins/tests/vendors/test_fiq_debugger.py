"""Rockchip's console, which enters the kernel's debugger at the letters `fiq`."""

import base64
import gzip
import logging
import os
import random
import subprocess

import pytest

from hilbench import BoardFault
from hilbench.link.fiq_guard import FiqGuard
from hilbench.virtual.site import firmware
from support.lab import chassis, open_lab
from support.places import SERIAL_ONLY, target

USER, PASSWORD = "rafiq", "my-fiq-Secret"


def rk3568(shell="ShellDriver", **settings):
    files = firmware.logins({USER: PASSWORD}, None) | settings.pop("files", {})
    board = target(without=(*SERIAL_ONLY, "ShellStrategy"), model="rk3568", files=files, **settings)
    board["drivers"][shell] = board["drivers"].pop("ShellDriver") | {"username": USER, "password": PASSWORD}
    return board


def visits(board):
    return chassis(board).ask("debugger_visits")


def type_from_elsewhere(board, text):
    """As a person would who had the serial port before."""
    line = os.open(chassis(board).serial_port, os.O_WRONLY | os.O_NOCTTY)
    os.write(line, text)
    os.close(line)


@pytest.fixture(scope="module")
def module_lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab"), dut=rk3568(userland="busybox")) as lab:
        yield lab


@pytest.fixture
def board(dut):
    before = visits(dut)
    yield dut
    assert visits(dut) == before


def test_a_command_and_a_file_that_hold_the_letters(board, tmp_path):
    assert board.run("echo fiq_debugger; echo afiq").stdout == "fiq_debugger\nafiq\n"
    # Data that does not compress is stored as it is, so at one of three offsets its base64 holds them.
    noise, letters = random.Random(1).randbytes, base64.b64decode("AfiqfiqA")
    data = b"".join(noise(1000) + letters for _ in range(6))
    assert b"fiq" in base64.b64encode(gzip.compress(data))
    (tmp_path / "up").write_bytes(data)
    board.put(tmp_path / "up", "/tmp/fiq")
    board.get("/tmp/fiq", tmp_path / "down")
    assert (tmp_path / "down").read_bytes() == data


def test_labgrids_own_driver(board, tmp_path):
    shell = board.target.get_driver("ShellDriver")
    assert shell.run_check("echo fiqfiq") == ["fiqfiq"]
    kernel = b"\0\1fiq_debugger\0" + random.Random(2).randbytes(500)
    shell.put_bytes(kernel, "/tmp/Image")
    board.get("/tmp/Image", tmp_path / "Image")
    assert (tmp_path / "Image").read_bytes() == kernel


@pytest.mark.parametrize("pieces", [("f", "iq"), ("fi", "q"), ("f", "i", "q")])
def test_the_letters_in_several_writes(board, pieces):
    console = board.target.get_driver("SerialDriver")
    for piece in "echo ", *pieces, f"{len(pieces[0])}{len(pieces)} >/tmp/typed\n":
        console.write(piece.encode())
    assert board.run("cat /tmp/typed").stdout == f"fiq{len(pieces[0])}{len(pieces)}\n"


def test_binary_data_that_holds_them_is_refused(board):
    with pytest.raises(BoardFault, match=r"not sent; copy it with board\.put"):
        board.target.get_driver("SerialDriver").write(b"\x01\x00fiq")


def test_a_board_that_is_in_the_debugger_at_the_next_command(dut):
    before = visits(dut)
    type_from_elsewhere(dut, b"touch /tmp/never 'fiq")
    assert dut.run("ls /tmp/never*; echo back", check=False).stdout == "back\n"
    assert visits(dut) == before + 1


@pytest.mark.parametrize("shell", ["ShellDriver", "BoardShellDriver"])
def test_a_login_on_a_board_that_was_left_in_the_debugger(tmp_path, shell, caplog):
    caplog.set_level(logging.DEBUG)
    subprocess.run(["ssh-keygen", "-qN", "", "-ted25519", "-Crafiq@host", "-f", tmp_path / "key"], check=True)
    place = rk3568(shell, powered=True)
    place["drivers"][shell]["keyfile"] = str(tmp_path / "key.pub")
    place["drivers"]["SerialDriver"] = {"txdelay": 0.0001}
    with open_lab(tmp_path, dut=place) as lab:
        board = lab.board("dut")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(FiqGuard, "heard", lambda *_: None)
            lab.take("dut").target.get_driver("SerialDriver").sendline("exit")
            board.target.get_driver("SerialDriver").expect("login: ", timeout=30)
            type_from_elsewhere(board, b"fiq")
            board.target.get_driver("SerialDriver").expect("debug> ", timeout=30)
        board.connection.relink(60)
        assert board.run("cat /root/.ssh/authorized_keys").stdout.count("rafiq@host") == 1
        assert visits(board) == 1
    assert "\\x7f" not in caplog.text  # the password was logged only as `mask` knows it


def test_labgrids_own_fixtures_before_any_board(project):
    project.place(main=target(without=SERIAL_ONLY, model="rk3568"))
    project.write(
        "test_it.py",
        """
        def test_first(target, strategy):
            strategy.transition("shell")
            assert target.get_driver("ShellDriver").run_check("echo fiq") == ["fiq"]

        def test_board(board):
            pass
        """,
    )
    cases = project.run("-x").cases
    assert (next(iter(cases)), cases["test_first"].outcome) == ("test_first", "passed")


@pytest.mark.parametrize("seed", range(20))
def test_any_text_in_any_pieces_is_read_as_it_was_written(seed):
    chance, guard = random.Random(seed), FiqGuard(print, lambda: False)
    pieces = [bytes(chance.choices(b"fiq\n", k=chance.randrange(6))) for _ in range(300)]
    sent = b"".join(map(guard.to_send, pieces))
    assert b"fiq" in b"".join(pieces)
    assert b"fiq" not in sent
    assert sent.replace(b"i\x7f", b"") == b"".join(pieces)


def test_a_boot_loader_gets_binary_data_as_it_is():
    guard = FiqGuard(print, lambda: True)
    guard.announce(b"\x01fiq")
    assert guard.to_send(b"\x01fiq") == b"\x01fiq"


def test_another_program_with_the_debuggers_prompt_is_asked_once_and_not_interrupted():
    written = []
    guard = FiqGuard(written.append, lambda: False)
    for byte in b"\r\ndebug> \r\ndebug> console\r\nunknown\r\ndebug> ":
        guard.heard(bytes([byte]))
    assert written == [b"\nconsole\n"]
