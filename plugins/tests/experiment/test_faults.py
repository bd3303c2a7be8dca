"""Whatever spoils a measurement makes it invalid, names the cause, and leaves nothing running."""

import shutil
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from hilbench import BoardFault, InvalidMeasurement
from hilbench.workloads import Stress, StressNg
from support.lab import leftovers, open_lab, power
from support.places import SERIAL_ONLY, SSH_ONLY, target
from support.processes import family_of
from support.stock_board import wait_until
from support.workloads import Scripted

LONG = Scripted(script="sleep 4; echo 10 100", seconds=4)


def sabotage(board, program, action):
    """Acts on the board a second after the program appears. `$pids` are its processes."""
    find = f"pids=$(grep -lsx {program} /proc/[0-9]*/comm | cut -d/ -f3 | sort -n)"
    board.run(
        f'(until {find}; [ -n "$pids" ]; do sleep 0.1; done; sleep 1; {find}; {action}) >/dev/null 2>&1 &'
    )


def init_of(board):
    """As the host numbers it."""
    family = family_of(power(board).board.machine.pid)
    return next(pid for pid in sorted(family) if Path(f"/proc/{pid}/root/etc/hilbench-virtual").exists())


@contextmanager
def later(seconds, fault):
    timer = threading.Timer(seconds, fault)
    timer.start()
    try:
        yield
    finally:
        timer.join()


@pytest.mark.parametrize(
    ("load", "action", "cause"),
    [
        (Stress(cpu=1), "kill -9 $pids", r"the load stress on dut died [\d.]+ s into .*SIGKILL"),
        (
            Stress(cpu=2),
            "kill -9 $(echo $pids | cut -d' ' -f2)",
            "the load stress (on dut died|lost workers)",
        ),
        (Stress(cpu=1), "sleep 1.5; kill -STOP $pids; sleep 0.3; kill -CONT $pids", "stress was suspended"),
        (Stress(cpu=1), "kill -STOP $pids", "the load stress was suspended"),
        (
            StressNg(cpu=1, io=1),
            "kill $(echo $pids | cut -d' ' -f1)",
            "the load stress-ng (on dut died|lost)",
        ),
    ],
)
def test_a_load_that_stops_working(dut, load, action, cause):
    sabotage(dut, load.tool, action)
    with pytest.raises(InvalidMeasurement, match=cause):
        dut.measure(LONG, load=load)
    assert leftovers(dut) == []


@pytest.mark.parametrize(
    "load", [Stress(hdd=1, directory="/no/such/folder"), StressNg(stressors={"no-such-stressor": 1})]
)
def test_a_load_that_fails_to_start(dut, load):
    with pytest.raises(InvalidMeasurement, match=f"the load {load.tool} on dut failed to start.*no.such"):
        dut.measure(Scripted(script="touch /tmp/began"), load=load)
    assert dut.run("test -e /tmp/began", check=False).status == 1
    assert leftovers(dut) == []


def test_a_tool_that_ends_early_with_status_zero(dut):
    with pytest.raises(InvalidMeasurement, match=r"cut short: scripted ran for .* of 30 s"):
        dut.measure(Scripted(seconds=30))


def test_a_killed_supervisor(dut):
    sabotage(dut, "stress", "kill -9 $(cat /tmp/hilbench-*/run-*/supervisor.pid)")
    with pytest.raises(InvalidMeasurement, match="supervisor was killed"):
        dut.measure(LONG, load=Stress(cpu=1))
    assert leftovers(dut) == []


def test_a_full_disk(tmp_path):
    with open_lab(tmp_path, dut=target(disk_mib=8)) as lab:
        board = lab.take("dut")
        with pytest.raises(InvalidMeasurement, match="full"):
            board.measure(Scripted(script="echo 1 1; cat /dev/zero >/tmp/filler; sleep 1; true", seconds=1))
        assert leftovers(board) == []


@pytest.mark.parametrize("without", [(), SERIAL_ONLY], ids=["ssh", "serial"])
def test_a_disk_that_is_full_beforehand(tmp_path, without):
    with open_lab(tmp_path, dut=target(disk_mib=8, without=without)) as lab:
        board = lab.take("dut")
        board.run("echo kept >/tmp/stored; (sleep 0.5; cat /dev/zero >/tmp/filler) >/dev/null 2>&1 &")
        root = Path(f"/proc/{init_of(board)}/root/tmp")
        wait_until(lambda: shutil.disk_usage(root).free == 0, "the disk is full")
        with pytest.raises(InvalidMeasurement, match="full"):
            board.measure(Scripted())
        with pytest.raises(BoardFault, match=r"full|No space"):
            board.put(__file__, "/tmp/stored")
        (root / "filler").unlink()
        lab.release()
        assert lab.take("dut").measure(Scripted())["latency.max"].value == 50
        assert (root / "stored").read_text() == "kept\n"


@pytest.mark.parametrize("without", [(), SSH_ONLY, SERIAL_ONLY], ids=["both", "ssh", "serial"])
@pytest.mark.parametrize(("fault", "cause"), [("reboot", "dut rebooted"), ("cut_power", "dut lost power")])
def test_a_board_that_goes_away_is_recovered_for_the_next_test(tmp_path, without, fault, cause):
    with open_lab(tmp_path, dut=target(without=without)) as lab:
        board = lab.take("dut")
        with later(2, getattr(power(board), fault)), pytest.raises(BoardFault, match=cause):
            board.measure(Scripted(script="sleep 20", seconds=20))
        lab.release()
        assert lab.take("dut").measure(Scripted())["latency.max"].value == 50
        assert leftovers(board) == []


def test_a_board_that_hangs(tmp_path):
    with open_lab(tmp_path, dut=target()) as lab:
        board = lab.take("dut")
        # Leaving the tuning raises no second error.
        with (
            board.tuned(governor="performance"),
            later(1, power(board).hang),
            pytest.raises(BoardFault, match=r"board was lost .*no heartbeat"),
        ):
            board.measure(LONG)
        lab.release()
        assert lab.take("dut").run("echo back").stdout == "back\n"


def test_a_reboot_between_two_measurements_of_one_test(dut):
    power(dut).reboot()
    time.sleep(1)
    with pytest.raises(BoardFault, match="dut rebooted"):
        dut.measure(Scripted())


def test_a_dropped_link_loses_nothing_and_is_recorded(dut):
    with later(1.5, power(dut).drop_ssh):
        result = dut.measure(LONG, load=Stress(cpu=1))
    assert result["latency.count"].value == 100
    assert "The link to dut was lost" in result.measurement.notes[0]


def test_the_console_takes_over_though_the_kernel_never_stops_talking(tmp_path):
    with open_lab(tmp_path, dut=target()) as lab:
        board, done = lab.take("dut"), threading.Event()
        switch = power(board)

        def chatter():
            switch.board.machine.ask("kill dropbear")
            while not done.wait(0.3):
                switch.noise()

        with later(1, chatter):
            try:
                result = board.measure(LONG)
            finally:
                done.set()
    assert result["latency.count"].value == 100
    assert "restored over the serial console" in result.measurement.notes[0]


def test_a_link_that_closed_between_two_commands_is_replaced(dut):
    with dut.tuned(governor="performance"):
        power(dut).drop_ssh()
        wait_until(lambda: dut.target.get_driver("SSHDriver")._keepalive.poll() is not None, "SSH closes")
        assert dut.measure(Scripted())["latency.max"].value == 50


@pytest.mark.parametrize(
    ("board", "cause"),
    [
        (target(boots=False, patience=2), "dut failed to boot"),
        (target(without=SSH_ONLY, ssh=False, patience=2), r"dut is unreachable \(over SSH"),
        (target(options={"state": "nonsense"}), "there is no 'nonsense'"),
        (target(options={"workdir": "/usr/nowhere"}), "option 'workdir'"),
    ],
)
def test_a_board_that_does_not_come_up(tmp_path, board, cause):
    with open_lab(tmp_path, dut=board) as lab, pytest.raises(BoardFault, match=cause):
        lab.take("dut")


def test_a_board_that_keeps_failing_is_quarantined(tmp_path):
    with open_lab(tmp_path, dut=target(options={"state": "nonsense"})) as lab:
        causes = []
        for _ in range(4):
            with pytest.raises(BoardFault) as fault:
                lab.take("dut")
            causes.append(str(fault.value))
            lab.release()
    assert ["quarantined" in cause for cause in causes] == [False, False, False, True]


def test_the_console_stands_in_for_ssh_that_does_not_come_up(tmp_path):
    board = target(ssh=False)
    board["drivers"]["VirtualSSHDriver"]["connection_timeout"] = 1.0
    with open_lab(tmp_path, dut=board) as lab:
        assert (
            "dut: SSH failed, so the serial console was used"
            in lab.take("dut").measure(Scripted()).measurement.notes
        )


def test_a_missing_load(tmp_path, monkeypatch):
    monkeypatch.setenv("HILBENCH_CACHE", str(tmp_path))
    with (
        open_lab(tmp_path, dut=target(hide=["stress"])) as lab,
        pytest.raises(InvalidMeasurement, match="stress is missing"),
    ):
        lab.take("dut").measure(Scripted(), load=Stress(cpu=1))


def test_scripts_that_a_power_cut_emptied_are_sent_again(module_lab, dut):
    dut.run(f'for script in {dut.scripts}/*; do : >"$script"; done')
    module_lab.release()
    assert module_lab.take("dut").measure(Scripted())["latency.max"].value == 50


def test_pstore_is_fetched_from_a_board_that_is_slow_to_restart(tmp_path):
    files = {
        "/etc/bootloader": "#!/bin/sh\necho U-Boot; [ ! -e /root/booted ] || sleep 20; touch /root/booted\n",
        "/sys/fs/pstore/dmesg-ramoops-0": "simulated panic\n",
    }
    with open_lab(tmp_path, dut=target(without=SERIAL_ONLY, files=files)) as lab:
        board = lab.take("dut")
        with pytest.raises(BoardFault):
            board.measure(Scripted(script="reboot; sleep 9"))
        assert "simulated panic" in board.crash_logs()
