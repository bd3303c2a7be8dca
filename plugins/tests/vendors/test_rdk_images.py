"""The stand-ins' heat, kernel logs, headers and modules."""

from contextlib import contextmanager

import pytest

from hilbench import InputError, InvalidMeasurement
from hilbench.virtual.settings import VirtualSettings
from hilbench.workloads.interrupts.responder import interrupt_count, loaded
from support.lab import open_lab
from support.places import SSH_ONLY, target
from support.vendors import THERMAL
from support.workloads import Scripted

MEMORY_COOLER = f"{THERMAL}/cooling_device0/cur_state"


def wired(model):
    irq = {"input": {"chip": "gpio3", "line": 5}, "output": {"chip": "gpio3", "line": 6}}
    return target(without=SSH_ONLY, model=model, responder=True, options={"irq": irq, "cool_timeout": 1})


@pytest.fixture(scope="module")
def module_lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab"), dut=wired("rdk-x5")) as lab:
        yield lab


@contextmanager
def running(board, release):
    board.run(f"cp /.board/kernel /tmp/kernel; echo 'Linux {release} #2 SMP' >/.board/kernel")
    yield
    board.run("cp /tmp/kernel /.board/kernel")


def test_an_x5_whose_memory_is_throttled(dut):
    briefly = f"echo 1 >{MEMORY_COOLER}; sleep 4; echo 0 >{MEMORY_COOLER}; echo 1 1"
    with pytest.raises(InvalidMeasurement, match=r"the memory was throttled .*devfreq-soc:ddrc-freq"):
        dut.measure(Scripted(script=briefly))
    dut.run(f"echo 1 >{MEMORY_COOLER}")
    with pytest.raises(InvalidMeasurement, match="did not cool down"):
        dut.measure(Scripted())
    dut.run(f"echo 0 >{MEMORY_COOLER}")


def test_an_s100_is_watched_by_its_own_zone_and_its_fan_is_no_throttling(tmp_path):
    with open_lab(tmp_path, dut=wired("rdk-s100")) as lab:
        board = lab.take("dut")
        board.run(f"echo 70000 >{THERMAL}/thermal_zone0/temp; echo 6 >{THERMAL}/cooling_device2/cur_state")
        assert board.measure(Scripted()).record.board.model == "rdk-s100"
        with pytest.raises(InvalidMeasurement, match=r"throttled .*96 °C"):
            board.measure(Scripted(script=f"echo 96000 >{THERMAL}/thermal_zone0/temp; echo 1 1"))


@pytest.mark.parametrize(
    "warning",
    [
        "WARNING: CPU: 1 PID: 7 at kernel/softirq.c:386 do_it+0x1c/0x40",
        "WARNING: kernel/softirq.c:386 at do_it+0x1c/0x40, CPU#1: worker/7",
        "WARNING: at do_it+0x1c/0x40, CPU#1: worker/7",
    ],
)
def test_a_kernels_warning_is_noted_in_each_of_its_forms(dut, warning):
    result = dut.measure(Scripted(script=f"echo '[ 9.1] {warning}' >>/var/log/kernel; echo 1 1"))
    assert f"the kernel warned: [ 9.1] {warning}" in result.measurement.notes


@pytest.mark.parametrize("release", ["6.1.83", "6.1.83-rt28"])
def test_the_responder_is_built_with_the_headers_of_the_kernel_that_runs(dut, release):
    with running(dut, release), loaded(dut):
        assert interrupt_count(dut) == 0


def test_another_kernels_headers_are_not_used(dut):
    message = r"no headers of 6\.1\.8 in /usr/src"
    with running(dut, "6.1.8"), pytest.raises(InvalidMeasurement, match=message), loaded(dut):
        pass


def test_an_older_x3_signs_the_responder(tmp_path):
    with open_lab(tmp_path, dut=wired("rdk-x3")) as lab:
        board = lab.take("dut")
        with loaded(board):
            assert interrupt_count(board) == 0
        board.run(f"rm {board.workdir}/responder-*.ko; echo '#!/bin/sh' >/opt/board/bin/hobot-sign-file")
        with pytest.raises(InvalidMeasurement, match="loads only signed modules"), loaded(board):
            pass


def test_an_rk3568_whose_kernel_says_that_its_pins_sleep(tmp_path):
    (tmp_path / "responder.ko").write_text("vermagic=6.19.0\n")
    place = wired("rk3568")
    place["options"]["irq"]["module"] = str(tmp_path / "responder.ko")
    with open_lab(tmp_path, dut=place) as lab:
        board, message = lab.take("dut"), r"no other pin will help.*7ca497be0016"
        with running(board, "6.19.0"), pytest.raises(InvalidMeasurement, match=message), loaded(board):
            pass


def test_a_model_that_has_no_stand_in():
    with pytest.raises(InputError, match="use one of rk3568, "):
        VirtualSettings.read({"model": "rk3586"})
