"""Measurements on virtual boards whose places have a simulated power meter."""

import pytest

from hilbench import InputError
from hilbench.virtual.instruments.scpi import Fault
from hilbench.workloads import Boot, Program
from support.lab import open_lab
from support.manual import run_example
from support.places import target
from support.tool_outputs import figures
from support.workloads import Scripted, Windowed

PATIENT = {"channel": 2, "longest_gap": "30 s"}
TWO_SECONDS = Scripted(script="sleep 2; echo 10 9000", seconds=2)
LONGER = Scripted(script="sleep 4; echo 10 9000", seconds=4)


def metered(board="dut", **settings):
    meter = {
        "resources": {"VirtualPowerMeter": {"board": board, "channel": 2, "timeout": "20 s"}},
        "drivers": {"PowerMeterDriver": PATIENT | settings},
    }
    return {"dut": target(options={"power_meter": "supply"}), "supply": meter}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab"), **metered()) as lab:
        yield lab


@pytest.fixture
def board(lab):
    yield lab.take("dut")
    lab.release()


def test_any_measurement_gains_the_figures(board):
    record = board.measure(
        Scripted(script="timeout 4 sh -c 'while :; do :; done'; echo 10 9", seconds=4)
    ).record
    found = figures(record.measurement)
    assert 2 < found["power.mean"] < found["power.max"]
    assert found["energy"] == pytest.approx(found["power.mean"] * record.seconds, rel=0.01)
    assert "power" in [line.name for line in record.measurement.timelines]
    assert "the power meter and its readings are simulated" in record.measurement.notes


@pytest.mark.parametrize(
    "workload", [Windowed(seconds=4), Program("sleep 4", read="nothing", duration="4 s")]
)
def test_a_long_run_is_covered_from_its_first_window_to_its_last(board, workload):
    record = board.measure(workload, window="2 s").record
    found, last = figures(record.measurement), record.windows[-1]
    assert len(record.windows) > 1
    assert found["energy"] / found["power.mean"] >= 0.99 * (last.start + last.seconds) >= 3.9


def test_a_silent_meter_spoils_only_its_own_figures(board):
    driver = board.instrument("power_meter")
    driver._link._timeout_ms = 200
    driver.instrument.instrument.inject(Fault.IGNORED, on="MEAS", times=1000)
    measurement = board.measure(TWO_SECONDS).measurement
    assert "have a gap" in measurement.unavailable["power.mean"]
    assert "check its address, cable and power" in measurement.unavailable["energy"]
    assert {"latency.max", "energy"} & figures(measurement).keys() == {"latency.max"}


def test_a_meter_that_cannot_be_reached_or_has_the_wrong_channel(project):
    place = metered(channel=1)
    place["lost"] = target(options={"power_meter": "absent"})
    place["absent"] = {
        "resources": {"VisaInstrument": {"address": "ASRL/dev/hilbench-absent::INSTR"}},
        "drivers": {"PowerMeterDriver": {}},
    }
    project.place(**place, bare=target())
    project.write(
        "test_it.py",
        """
        from support.workloads import Scripted

        def test_it(board, budget):
            budget.check(board.measure(Scripted(script="sleep 4; echo 10 9", seconds=4)), "power.mean < 9 W")
        """,
    )
    run = project.run()
    assert set(run.verdicts.values()) == {"invalid"}
    assert "does not draw its power through it" in run.cases["test_it[dut]"].message
    assert "hilbench-absent" in run.cases["test_it[lost]"].message
    assert "takes a place with a 'power_meter'" in run.cases["test_it[bare]"].message


def test_a_supply_that_is_the_power_switch_measures_a_boot(tmp_path):
    dut = target(without=["VirtualPowerDriver"])
    dut["resources"]["VirtualPowerMeter"] = {"model": "E36312A", "channel": 2, "timeout": "60 s"}
    dut["drivers"] = {"PowerSupplyDriver": PATIENT | {"delay": 1}, **dut["drivers"]}
    with open_lab(tmp_path, dut=dut) as lab:
        board = lab.take("dut")
        before = board.fingerprint.boot_id
        measurement = board.measure(Boot(boots=1)).measurement
        assert board.fingerprint.boot_id != before
        (line,) = [line for line in measurement.timelines if line.name == "power"]
        assert min(watts for _, watts in line.points) == 0
        assert figures(measurement)["power.max"] >= 2
        lab.release()
        assert figures(lab.take("dut").measure(LONGER).measurement)["power.mean"] >= 2


def test_made_up_readings_are_never_given_to_a_real_board(tmp_path):
    with (
        open_lab(tmp_path, **metered(board="supply")) as lab,
        pytest.raises(InputError, match="virtual board"),
    ):
        lab.take("dut").measure(TWO_SECONDS)


def test_the_manuals_example(project):
    project.place(**metered())
    run = run_example(project, "power.md", "def test_power", allure=True)
    assert run.verdicts == {"test_power[dut]": "pass"}
    assert "the power meter and its readings are simulated" in run.output
    assert any("power" in title for title, _ in run.attachments("test_power[dut]"))
