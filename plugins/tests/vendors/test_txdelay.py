"""A console with labgrid's `txdelay`, as real place files have it."""

import random

from hilbench.link import text_blocks
from support.lab import open_lab
from support.places import SERIAL_ONLY, target
from support.workloads import Scripted

FIFO = 16


def test_a_board_that_keeps_up_gets_our_traffic_at_full_speed(tmp_path):
    place = target(without=SERIAL_ONLY, model="rk3568")
    place["drivers"]["SerialDriver"] = {"txdelay": 0.01}
    with open_lab(tmp_path, dut=place) as lab:
        board = lab.take("dut")
        assert not board.link._terminal.is_paced
        assert board.measure(Scripted())["latency.max"].value == 50
        assert board.target.get_driver("SerialDriver").txdelay == 0.01


def test_a_board_that_overruns_keeps_the_delay_and_no_timeout_counts_it(tmp_path, monkeypatch):
    place = target(without=SERIAL_ONLY)
    place["drivers"]["SerialDriver"] = {"txdelay": 0.001, "txchunk": FIFO}
    with open_lab(tmp_path, dut=place) as lab:
        board = lab.take("dut")
        console = board.target.get_driver("SerialDriver")
        write = console.serial.write
        monkeypatch.setattr(console.serial, "write", lambda burst: write(burst[:FIFO]))
        board.connection.relink(60)
        assert board.link._terminal.is_paced

        data = random.Random(1).randbytes(6000)
        (tmp_path / "up").write_bytes(data)
        # Typing this one block takes longer than all the time that its answer is given.
        monkeypatch.setattr(text_blocks, "_time_for", lambda _: 5)
        monkeypatch.setattr(console, "txdelay", 0.01)
        board.put(tmp_path / "up", "/tmp/file")
        assert board.run("md5sum </tmp/file").stdout[:32] == text_blocks.checksum(data)
        monkeypatch.undo()
