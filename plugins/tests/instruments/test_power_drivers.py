"""The drivers against each simulated supply and multimeter, over pyvisa."""

import math

import pytest
from labgrid import Target

from hilbench.errors import BoardFault, InputError
from hilbench.instruments import PowerMeterDriver, PowerSupplyDriver, VisaInstrument
from hilbench.virtual.instruments.scpi import Fault
from hilbench.virtual.instruments.supplies import POWER_METERS, Consumer

SUPPLIES = [model for model in POWER_METERS if model != "34465A"]


@pytest.fixture
def connect():
    """Gives an instrument that feeds 4 W through its last channel, and a driver on it."""
    opened = []

    def connect(model, kind=PowerMeterDriver, serial=False, **settings):
        last = POWER_METERS[model].channels
        instrument, target = POWER_METERS[model](Consumer(lambda: 4.0, last)), Target("meter")
        opened.extend([instrument.close, target.cleanup])
        address = instrument.open_serial_port() if serial else instrument.resource_string
        VisaInstrument(target, None, address=address, timeout="20 s", stop_bits=2)
        usual = {"volts": "5 V"} if model == "34465A" else {"channel": last}
        driver = kind(target, None, **usual | settings)
        target.activate(driver)
        return instrument, driver

    yield connect
    for close in reversed(opened):
        close()


@pytest.mark.parametrize("model", POWER_METERS)
def test_a_meter_only_asks(connect, model):
    instrument, driver = connect(model)
    assert driver.watts() == pytest.approx(4)
    assert model in driver.identity
    driver.target.cleanup()
    assert not instrument.errors
    assert all("?" in command for command in instrument.received)


@pytest.mark.parametrize("model", ["E3631A", "E3640A"])
def test_an_old_supply_is_made_remote_on_a_serial_line(connect, model):
    instrument, driver = connect(model, serial=True)
    assert driver.watts() == pytest.approx(4)
    assert not instrument.errors


@pytest.mark.parametrize("model", SUPPLIES)
def test_a_switch_changes_its_own_output_and_no_voltage(connect, model):
    together = model in ("E3631A", "E3646A")
    instrument, driver = connect(model, PowerSupplyDriver, delay=0, all_outputs=together)
    assert driver.get()
    driver.off()
    assert list(instrument.is_on.values()) == [not together] * (instrument.channels - 1) + [False]
    assert (driver.get(), driver.watts()) == (False, 0)
    driver.cycle()
    driver.target.cleanup()
    assert all(instrument.is_on.values())
    assert set(instrument.volts.values()) == {5}
    assert not instrument.errors
    assert all("?" in command or "OUTP" in command for command in instrument.received)


def test_an_output_that_does_not_switch_is_a_fault(connect):
    instrument, driver = connect("DP832", PowerSupplyDriver)
    instrument.inject(Fault.IGNORED, on="OFF")
    with pytest.raises(BoardFault, match="channel 3 did not go off"):
        driver.off()


def test_it_reads_again_after_a_lost_answer(connect):
    instrument, driver = connect("E36312A")
    instrument.inject(Fault.LATE, on="VOLT")
    driver._link._timeout_ms = 100
    with pytest.raises(BoardFault, match="failed at MEAS:VOLT"):
        driver.watts()
    driver._link._timeout_ms = 20_000
    assert driver.watts() == pytest.approx(4)


def test_a_multimeter_is_never_set_up(connect):
    instrument, driver = connect("34465A", shunt_ohms=0.01)
    with pytest.raises(BoardFault, match="set to CURR, not to VOLT"):
        driver.watts()
    instrument.function = "VOLT"
    assert driver.watts() == pytest.approx(4)
    instrument.range = 0.001
    assert driver.watts() == math.inf
    instrument.samples = 2
    with pytest.raises(BoardFault, match="not one reading"):
        driver.watts()


@pytest.mark.parametrize(
    ("model", "settings", "cause"),
    [
        ("DP832", {"channel": None}, "set 'channel'"),
        ("DP832", {"channel": "1;:VOLT 30"}, "set 'channel'"),
        ("SPD3303X", {"channel": 3}, "from 1 to 2"),
        ("SPD1305X", {"channel": 2}, "leave out the channel"),
        ("DP832", {"volts": "12 V"}, "never sets it"),
        ("DP832", {"dialect": "rigl"}, "choose from rigol"),
        ("DP832", {"interval": 100}, "interval"),
        ("34465A", {"volts": None}, "volts: 5 V"),
        ("34465A", {"shunt_ohms": "10m"}, "not a resistance"),
        ("34465A", {"kind": PowerSupplyDriver}, "cannot switch"),
        ("E3631A", {"kind": PowerSupplyDriver}, "all of its outputs together"),
    ],
)
def test_bad_settings(connect, model, settings, cause):
    with pytest.raises(InputError, match=cause):
        connect(model, **settings)
