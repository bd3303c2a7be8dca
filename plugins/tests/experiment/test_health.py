"""The board's own state during a window, against simulated thermal zones and a simulated kernel log."""

import pytest

from hilbench import InvalidMeasurement
from hilbench.board import thermal
from hilbench.target.models import load_models
from hilbench.virtual.vendors.images import IMAGES
from hilbench.workloads import Cyclictest
from support import vendors
from support.lab import leftovers, open_lab
from support.places import target
from support.vendors import CPU, THERMAL
from support.workloads import Scripted

CPU_HEAT, THROTTLE = f"{THERMAL}/thermal_zone1/temp", f"{THERMAL}/cooling_device0/cur_state"
TOP_FREQUENCY = f"{CPU}/cpufreq/policy0/scaling_max_freq"
FILES = {
    **vendors.RDK_X5,
    **vendors.KERNEL_LOG,
    **vendors.zone(0, "thermal-ddr", 99, 95),
    **vendors.zone(1, "thermal-cpu", 50, 95),
    **vendors.cooler(0, "cpufreq-cpu0"),
    **vendors.cooler(1, "pwm-fan", 3),
}


@pytest.fixture(scope="module")
def module_lab(tmp_path_factory):
    board = target(files=FILES, userland="busybox", tools=["cyclictest"], options={"cool_timeout": 3})
    with open_lab(tmp_path_factory.mktemp("lab"), dut=board) as lab:
        yield lab


@pytest.fixture(autouse=True)
def _sound_again(dut):
    dut.run(f"echo 50000 >{CPU_HEAT}; echo 0 >{THROTTLE}; echo 1500000 >{TOP_FREQUENCY}")


def during(action):
    return Scripted(script=f"{action}; echo 1 1")


def test_the_fingerprint(dut):
    seen = dut.measure(Cyclictest(duration="2 s")).record.board
    assert (seen.model, seen.realtime, seen.jailhouse) == ("rdk-x5", "PREEMPT_RT" in seen.kernel, ())
    assert seen.command_line == dut.run("cat /proc/cmdline").stdout.strip()
    assert seen.temperatures_celsius == {"thermal-ddr": (99, 99), "thermal-cpu": (50, 50)}
    assert seen.frequencies_khz == {"policy0": (1500000, 1500000)}
    assert seen.tools["cyclictest"].startswith("cyclictest V ")


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (f"echo 96000 >{CPU_HEAT}", r"throttled .*96 °C"),
        (f"echo 1 >{THROTTLE}; sleep 4; echo 0 >{THROTTLE}", "throttled .*cpufreq-cpu0"),
        (f"echo 1200000 >{TOP_FREQUENCY}", "top frequency fell"),
        (
            "echo '[ 5.1] Out of memory: Killed process 77 (stress)' >>/tmp/kmsg",
            "ran out of memory .*process 77",
        ),
        ("echo '[ 5.2] Internal error: Oops: 96000004 [#1] SMP' >>/tmp/kmsg", "had an oops .*96000004"),
    ],
)
def test_trouble_in_the_window_is_invalid_and_earlier_trouble_is_not(dut, action, cause):
    with pytest.raises(InvalidMeasurement, match=cause):
        dut.measure(during(action))
    dut.run(f"echo 50000 >{CPU_HEAT}")
    assert dut.measure(Scripted())["latency.max"].value == 50


def test_a_hot_board_gets_time_to_cool(dut, monkeypatch):
    monkeypatch.setattr(dut, "settings", dut.settings.model_copy(update={"cool_timeout": 60}))
    waiting = "until [ -e /tmp/hilbench-0/run-*/supervisor.pid ]; do sleep 0.1; done; sleep 2"
    dut.run(f"rm -rf /tmp/hilbench-0/run-*; echo 90000 >{CPU_HEAT}")
    dut.run(f"({waiting}; echo 60000 >{CPU_HEAT}) >/dev/null 2>&1 &")
    record = dut.measure(Scripted()).record
    assert any("for the board to cool" in note for note in record.measurement.notes)
    assert record.board.temperatures_celsius["thermal-cpu"] == (60, 60)


def test_a_board_that_stays_hot(dut):
    dut.run(f"echo 90000 >{CPU_HEAT}")
    with pytest.raises(InvalidMeasurement, match=r"did not cool down within 3 s \(90 °C\)"):
        dut.measure(Scripted())
    assert leftovers(dut) == []


def test_a_busy_bystander_is_named_and_our_own_jobs_are_not(dut):
    pid = dut.run("yes >/dev/null 2>&1 & echo $!").stdout.strip()
    notes = dut.measure(during("timeout 3 md5sum /dev/zero")).measurement.notes
    dut.run(["kill", pid])
    (note,) = (note for note in notes if note.startswith("other processes"))
    assert f"yes (pid {pid})" in note
    assert "md5sum" not in note


@pytest.mark.parametrize(
    ("model", "files", "expected"),
    [
        (
            "rk3568",
            vendors.zone(0, "gpu-thermal", 1, 60) | vendors.zone(1, "soc-thermal", 1, 70, 85),
            (1, 85),
        ),
        ("rdk-x3", vendors.zone(0, "hobot", 1, 80), (0, 80)),
        ("rdk-x3", vendors.zone(0, "hobot", 1), (0, 95)),
        ("generic", vendors.zone(0, "battery", 1, 40) | vendors.zone(1, "cpu-thermal", 1, 80), (1, 80)),
        ("generic", vendors.zone(0, "cpu-thermal", 1), None),
        ("generic", IMAGES["rdk-x5"].files(), (1, 95)),  # its highest passive trip is at 110
        ("rdk-x5-module", IMAGES["rdk-x5-module"].files(), (1, 95)),
        ("rdk-s100", IMAGES["rdk-s100"].files(), (0, 95)),
    ],
)
def test_the_cpus_zone_and_its_limit(model, files, expected):
    zone = thermal.cpu_zone({path: text.strip() for path, text in files.items()}, load_models()[model])
    assert (zone and (int(zone.folder[-1]), zone.throttle_celsius)) == expected
