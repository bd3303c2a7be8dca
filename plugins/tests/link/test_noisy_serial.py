"""A serial line alone gives exact results, whatever the kernel says in between and whatever gets lost."""

import random

import pytest

from hilbench.link import terminal
from support.noisy_line import board_on_a_noisy_line
from support.workloads import Scripted

NOISES = {
    "kernel messages": {"message_every": 1500},
    "messages without a time stamp": {"message_every": 1500, "message": b"eth0: link becomes ready\r\n"},
    "messages that are not UTF-8": {"message_every": 1500, "message": "[ 1.5] 温度过高\r\n".encode("gbk")},
    "dropped characters": {"drop_rate": 1 / 3000},
    "changed characters": {"flip_rate": 1 / 60_000},
}


@pytest.fixture(scope="module")
def line_and_board(tmp_path_factory):
    with board_on_a_noisy_line(tmp_path_factory.mktemp("lab"), userland="busybox") as (board, line):
        yield line, board


@pytest.fixture(params=NOISES)
def board(request, line_and_board, monkeypatch):
    line, board = line_and_board
    for name, value in NOISES[request.param].items():
        monkeypatch.setattr(line, name, value)
    return board


def test_a_file_makes_the_round_trip(board, tmp_path):
    data = random.Random(3).randbytes(60_000)
    (tmp_path / "up").write_bytes(data)
    board.put(tmp_path / "up", "/tmp/file")
    board.get("/tmp/file", tmp_path / "down")
    assert (tmp_path / "down").read_bytes() == data


def test_a_block_whose_name_was_damaged_is_sent_again(line_and_board, tmp_path, monkeypatch):
    _, board = line_and_board
    exchange, damaged = terminal.ConsoleTerminal.exchange, []

    def damaging(self, line, *arguments, **options):
        if ".000001" in line and not damaged:
            damaged.append(line := line.replace(".000001", ".000201", 1))
        return exchange(self, line, *arguments, **options)

    monkeypatch.setattr(terminal.ConsoleTerminal, "exchange", damaging)
    (tmp_path / "up").write_bytes(random.Random(4).randbytes(60_000))
    board.put(tmp_path / "up", "/tmp/file")
    assert damaged
    assert board.run("wc -c </tmp/file").stdout.strip() == "60000"


def test_each_command_runs_exactly_once_and_its_figures_are_whole(board):
    board.run("rm -f /tmp/count")
    answers = [board.run("echo >>/tmp/count; echo Max: 1234 $(wc -l </tmp/count)").stdout for _ in range(12)]
    assert answers == [f"Max: 1234 {number}\n" for number in range(1, 13)]


@pytest.mark.parametrize("from_the_end", range(2, 44))
def test_a_character_lost_from_the_end_mark_costs_no_timeout(line_and_board, monkeypatch, from_the_end):
    _, board = line_and_board
    console = board.target.get_driver("SerialDriver")
    write = console.write
    monkeypatch.setattr(console, "write", lambda data: write(data[:-from_the_end] + data[1 - from_the_end :]))
    assert b"is-42" in board.link._terminal.exchange("echo is-$((6 * 7)); : some more words", 15)


def test_a_measurement(board):
    assert board.measure(Scripted(script="echo 1234 5678"))["latency.max"].value == 1234


def test_a_shell_that_logged_out_while_idle(line_and_board, monkeypatch):
    _, board = line_and_board
    board.target.get_driver("SerialDriver").sendline("exit")
    monkeypatch.setattr(terminal, "IDLE_SECONDS", 0.5)
    board.target.get_driver("SerialDriver").expect("login: ", timeout=30)
    board.link._terminal._last_use -= 1
    assert board.run("echo back").stdout == "back\n"
