"""Reboots that a test asks for, through `board` or through labgrid."""

import pytest

from hilbench import InvalidMeasurement
from hilbench.board.detached import DetachedGroup
from hilbench.board.switching.candidate import candidate_crash
from hilbench.workloads import Boot
from support import vendors
from support.lab import open_lab, power
from support.manual import run_example
from support.places import SERIAL_ONLY, SSH_ONLY, target
from support.workloads import Scripted

TUNABLE = {vendors.GOVERNOR: "ondemand\n"}
SYSTEMS = {
    "plain": {"uboot": ["boot plain"], "expect": {"realtime": False}},
    "rt": {
        "uboot": ["boot rt"],
        "after_boot": ["echo 1 >/sys/devices/jailhouse/enabled"],
        "expect": {"realtime": True, "jailhouse": True},
        "fallback": "plain",
    },
}


def through_strategy(board):
    strategy = board.target.get_driver("ShellStrategy")
    strategy.transition("off")
    strategy.transition("shell")


WAYS = {
    "command": lambda board: board.reboot(),
    "power": lambda board: board.reboot(power=True),
    "strategy": through_strategy,
    "driver": lambda board: power(board).cycle(),
}


def test_the_manual_s_example(project):
    assert run_example(project, "boot-time.md", "def test_the_setting_is_kept").status == 0


@pytest.mark.parametrize("without", [(), SERIAL_ONLY, SSH_ONLY], ids=["both", "serial", "ssh"])
def test_the_board_is_usable_afterwards_and_tuned_as_it_was(tmp_path, without):
    with open_lab(tmp_path, dut=target(without=without, files=TUNABLE)) as lab:
        board = lab.take("dut")
        boots = [board.fingerprint.boot_id]
        with board.tuned(governor="performance"):
            for way in (way for way in WAYS if way != "strategy" or "ShellStrategy" not in without):
                WAYS[way](board)
                record = board.measure(Scripted()).record
                assert record.board.boot_id not in boots, way
                assert board.run(f"cat {vendors.GOVERNOR}").stdout == "performance\n", way
                boots.append(record.board.boot_id)
            power(board).cycle()  # and the block's end is the board's next use
        assert board.run(f"cat {vendors.GOVERNOR}").stdout == "ondemand\n"
        assert (board.connection.loss, lab.finish_undoing()) == (None, [])


def test_a_journalled_change_stays_through_a_reboot_until_its_block_ends(dut):
    with dut.journalled(undo="rm /root/changed"):
        dut.run("touch /root/changed")
        dut.reboot()
        dut.run("test -e /root/changed")
    dut.run("test ! -e /root/changed")


def test_a_command_that_ran_beside_the_test_is_missed_after_a_reboot(dut):
    group = DetachedGroup(dut)
    node = group.start(["sleep", "600"], "node", 600)
    dut.reboot(power=True)
    with pytest.raises(InvalidMeasurement, match="`node` ended when dut was rebooted"):
        group.require_no_failure()
    node.stop()
    group.start(["sleep", "600"], "another", 600)
    group.require_no_failure()


def test_a_reset_that_nobody_asked_for_is_still_a_fault(dut):
    dut.reboot(power=True)
    power(dut).reboot()
    with pytest.raises(InvalidMeasurement, match=r"rebooted|lost"):
        dut.measure(Scripted())


def test_a_system_from_uboot_comes_back_and_its_reboot_is_no_crash(tmp_path):
    files = vendors.uboot("=> ", r"\x03", 0) | vendors.KERNELS
    with open_lab(tmp_path, dut=target(files=files, options={"model": "rk3568", "systems": SYSTEMS})) as lab:
        board = lab.take("dut", "rt")
        board.reboot()
        result = board.measure(Boot(boots=1))
        assert (result.record.board.os, result.record.board.realtime) == ("rt", True)
        assert "typing" in result.measurement.notes[0]
        assert candidate_crash(board) is None
        lab.release()
        assert lab.take("dut", "rt").run("cat /root/boots").stdout.split() == ["rt"] * 3

        power(board).cycle()
        with pytest.raises(
            InvalidMeasurement, match=r"did not come back on the system rt: .* not PREEMPT_RT"
        ):
            board.measure(Scripted())


def test_a_board_that_may_not_be_rebooted_is_left_alone(tmp_path):
    with open_lab(tmp_path, dut=target(options={"may_reboot": False})) as lab:
        board = lab.take("dut")
        boot = board.run("cat /proc/sys/kernel/random/boot_id").stdout
        for attempt in (board.reboot, lambda: board.reboot(power=True), lambda: board.measure(Boot())):
            with pytest.raises(InvalidMeasurement, match="allow it with --hil-reboot"):
                attempt()
        assert board.run("cat /proc/sys/kernel/random/boot_id").stdout == boot


def test_without_a_switch_only_the_command_will_do(tmp_path):
    description = target(without=("VirtualPowerDriver", "ShellStrategy"), powered=True)
    with open_lab(tmp_path, dut=description) as lab:
        board = lab.take("dut")
        with pytest.raises(InvalidMeasurement, match=r"no power switch.*power=False"):
            board.measure(Boot())
        assert board.measure(Boot(power=False, boots=1))["boot.login"].value > 0
