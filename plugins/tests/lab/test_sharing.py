"""Boards, peers and generators that several tests want."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from hilbench.errors import BoardFault, InputError
from support.holding import Runs
from support.instruments import simulated
from support.lab import open_lab
from support.places import SSH_ONLY, bench, target, write_place
from support.stock_board import PORT, stock_board, wait_until
from support.workloads import Scripted


def test_a_run_waits_for_a_board_that_another_knows_only_by_another_link_until_kill_9(tmp_path):
    with stock_board(tmp_path) as stock, Runs(tmp_path, stock.enter) as runs:
        runs.place(console=stock.serial_target())
        write_place(tmp_path / "network.yaml", network=stock.ssh_target())
        first = runs.start("first").reaches_gate()
        second = runs.start("second", place="network.yaml", shut=False)
        second.says("waiting for network: console is held by")
        status, output = runs.hilbench("doctor", f"--hil-ssh=root@localhost:{PORT}", "--hil-wait=0")
        assert (status, "desk did not come free" in output) == (1, True)
        first.process.kill()
        assert second.status() == 0


def test_two_boards_that_are_each_others_peers_do_not_deadlock_and_keep_their_tuning(tmp_path):
    with Runs(tmp_path) as runs:
        runs.place(
            one=target(options={"peer": "two"}),
            two=target(options={"peer": "one"}),
        )
        runs.write(
            "test_gated.py",
            """
            import time, pytest
            from pathlib import Path

            @pytest.mark.hil_tune(governor="performance")
            def test_peer(board):
                Path(board.name).touch()
                while not (Path("one").exists() and Path("two").exists()):
                    time.sleep(0.05)
                board.peer.run("true")
                Path("alone").mkdir()
                governors = board.run("cat /sys/devices/system/cpu/cpufreq/policy*/scaling_governor").stdout
                assert set(governors.split()) == {"performance"}
                time.sleep(0.5)
                Path("alone").rmdir()
            """,
        )
        run = runs.run("-n2", timeout=280)
    assert {name: case.outcome for name, case in run.cases.items()} == {
        "test_peer[one]": "passed",
        "test_peer[two]": "passed",
    }


def test_two_boards_take_turns_at_one_generator(tmp_path):
    sharing = target(SSH_ONLY, options={"generator": "dut-generator", "pin_volts": 3.3})
    with open_lab(tmp_path, **bench() | {"dut": sharing, "other": sharing}) as lab:
        for name in ("dut", "other"):
            lab.release()
            lab.take(name).generator.square("1 kHz")
            assert lab.instruments.is_driving
            with pytest.raises(InputError, match="one test cannot use it for both"):
                lab.take("other" if name == "dut" else "dut").generator.square("1 kHz")
            lab.instruments.end_test()


def test_a_tests_threads_measure_one_after_the_other(tmp_path):
    script = "mkdir /tmp/alone && sleep 0.5 && rmdir /tmp/alone && echo 10 10000"
    with open_lab(tmp_path, dut=target(SSH_ONLY)) as lab, ThreadPoolExecutor() as threads:
        results = list(threads.map(lab.take("dut").measure, [Scripted(script=script)] * 2))
    assert len(results) == 2


def test_a_board_that_boots_well_but_keeps_being_lost_is_quarantined(tmp_path):
    def one_test(workload):
        with suppress(BoardFault):
            board = lab.take("dut")
            if workload:
                board.measure(workload)
        lab.release()
        return lab.is_quarantined("dut")

    crash, sound = Scripted(script="reboot; sleep 60"), Scripted()
    with open_lab(tmp_path, dut=target(SSH_ONLY, options={"quarantine_after": 2})) as lab:
        assert [one_test(each) for each in (crash, sound, crash, None, crash)] == [False] * 4 + [True]
        with pytest.raises(BoardFault, match="dut is quarantined after 2 failures in a row"):
            lab.take("dut")


def test_a_generator_that_a_killed_run_left_on_is_switched_off_before_the_board_is_touched(tmp_path):
    with simulated() as server:
        dead = {
            "resources": {"RawSerialPort": {"port": str(tmp_path / "unplugged")}},
            "options": {"generator": "generator", "pin_volts": 3.3},
        }
        generator = {
            "resources": {"VisaInstrument": {"address": server.resource_string}},
            "drivers": {"SignalGeneratorDriver": {}},
        }
        with socket.create_connection(("127.0.0.1", int(server.resource_string.split("::")[2]))) as link:
            link.sendall(b"OUTP1 ON\n")
            wait_until(lambda: server.wire.is_driven, "the output is on")
        with open_lab(tmp_path, dut=dead, generator=generator) as lab:
            with pytest.raises(BoardFault):
                lab.take("dut")
            assert not server.wire.is_driven
