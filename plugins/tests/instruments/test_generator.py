import dataclasses
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from labgrid import Environment

from hilbench.errors import BoardFault, InputError
from hilbench.instruments import OutputMayBeOn, dialects
from hilbench.virtual.instruments.generators import GENERATORS
from hilbench.virtual.instruments.scpi import Fault
from support.instruments import connect, driver_on, simulated

each_make = pytest.mark.parametrize("make", GENERATORS)


@pytest.fixture
def make():
    return "keysight"


@pytest.fixture
def server(make):
    with simulated(make) as server:
        yield server


@pytest.fixture
def generator(server):
    with driver_on(server.resource_string) as driver:
        yield connect(driver)


@each_make
def test_square_pulse_and_burst_reach_the_pin_as_asked(server, generator):
    assert "simulated" in generator.identity
    generator.square("2 kHz")
    generator.verify()
    assert (server.output.shape, server.output.duty, server.wire.period) == ("SQU", 50, 0.0005)
    assert server.wire.is_driven

    # The default width does not fit in this period.
    generator.pulse("100 kHz", width="1 us", high="1800 mV", low="0.2 V")
    assert (server.output.shape, server.output.width, server.wire.period) == ("PULS", 1e-6, 1e-5)
    assert (server.output.pin_high, server.output.pin_low) == (1.8, 0.2)

    generator.off()
    assert not server.wire.is_driven
    before = server.wire.edges
    generator.burst("30 kHz", cycles=7)
    time.sleep(0.005)
    assert server.wire.edges - before == 7
    assert (server.wire.peak_volts, server.lowest_volts) == (3.3, 0)


@each_make
def test_what_an_earlier_user_left_is_undone_without_a_reset(server):
    left = server.output
    left.is_on = left.is_modulated = left.is_swept = left.is_burst = True
    left.polarity, left.pin_low = "INV", 4.0
    with driver_on(server.resource_string, reset=False) as driver:
        assert not left.is_on
        connect(driver).square("1 kHz")
        assert (left.is_modulated, left.is_swept, left.is_burst, left.polarity) == (
            False,
            False,
            False,
            "NORM",
        )
    assert (server.wire.peak_volts, server.lowest_volts, server.wire.is_driven) == (3.3, 0, False)


@pytest.mark.parametrize("make", [make for make in GENERATORS if make != "keysight-33220a"])
def test_the_second_channel_can_leave_the_first_alone(make):
    with (
        simulated(make, channel=2) as server,
        driver_on(server.resource_string, channel=2, reset=False) as two,
    ):
        server.channels[1].is_on = True
        first = dataclasses.replace(server.channels[1])
        connect(two).square("1 kHz")
        assert (server.wire.is_driven, server.wire.peak_volts) == (True, 3.3)
        two.off()
        assert server.channels[1] == first


def test_the_raw_resource_can_double_the_voltage_and_off_still_ends_it(server, generator):
    raw = generator.resource
    for command in "SOURce1:VOLTage:HIGH 3.3", "OUTP1?", "OUTPut1 ON":
        raw.write(command)
    # The unread "0" must not be taken for a confirmation.
    server.inject(Fault.IGNORED, on="OUTP1 OFF")
    generator.off()
    assert (server.wire.peak_volts, server.wire.is_driven) == (6.6, False)


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("square", {"high": "3.31 V"}, "more than the pin takes"),
        ("square", {"low": "-0.1 V"}, "negative"),
        ("square", {"low": "3.3 V"}, "less than the high level"),
        ("square", {"high": 3.3}, "has no unit"),
        ("square", {"high": "3 ms"}, "not a voltage"),
        ("square", {"high": "1 MV"}, "not a unit"),
        ("square", {"high": "nan V"}, "not a number"),
        ("square", {"frequency": "0 Hz"}, "more than zero"),
        ("square", {"frequency": "1 kHz;:OUTP ON"}, "not a unit"),
        ("square", {"frequency": "1000\nOUTP ON"}, "not a unit"),
        ("pulse", {"width": "1 ms"}, "less than one period"),
        ("burst", {"cycles": "1;*TRG"}, "not a count"),
        ("burst", {"cycles": 0}, "not a count"),
    ],
)
def test_bad_input_sends_nothing(server, generator, method, arguments, message):
    server.received.clear()
    with pytest.raises(InputError, match=message):
        getattr(generator, method)(**{"frequency": "1 kHz", **arguments})
    assert not server.received


@pytest.mark.parametrize(("logic", "most"), [(3.3, 1.8), (0, 3.3), (3.3, float("nan")), (3.3, float("inf"))])
def test_a_pin_that_makes_no_sense_leaves_none_connected(generator, logic, most):
    with pytest.raises(InputError, match="logic level"):
        generator.connect_pin(logic_volts=logic, max_volts=most, is_powered=lambda: True)
    with pytest.raises(InputError, match="connect_pin"):
        generator.square("1 kHz")
    with pytest.raises(InputError, match="connect_pin"):
        _ = generator.resource


@pytest.mark.parametrize(("powered_checks", "peak"), [(0, 0), (1, 0), (2, 3.3), (3, 3.3)])
def test_the_output_is_on_only_while_the_board_is_powered(server, generator, powered_checks, peak):
    answers = iter([True] * powered_checks)
    connect(generator, lambda: next(answers, False))
    with pytest.raises(BoardFault, match="not powered"):
        generator.square("1 kHz") or generator.verify()
    assert (server.wire.peak_volts, server.wire.is_driven) == (peak, False)


@each_make
def test_what_the_instrument_clips_is_never_switched_on(server, generator):
    with pytest.raises(BoardFault, match="range"):
        generator.burst("1 kHz", cycles=50_000_000)
    server.rail_volts = 3.0
    with pytest.raises(BoardFault, match=r"was told .*3\.3"):
        generator.square("1 kHz")
    assert server.wire.peak_volts == 0


def test_an_entry_in_the_error_queue_is_enough_to_refuse(server, generator):
    server.inject(Fault.REJECTED, on="VOLT:LOW 0", after=1)
    with pytest.raises(BoardFault, match="Execution error"):
        generator.square("1 kHz")
    assert server.wire.peak_volts == 0


@each_make
@pytest.mark.parametrize("change", [{"is_on": False}, {"load": 50}, {"hertz": 999}, {"pin_high": 3.2}])
def test_verify_notices_a_hand_on_the_front_panel(server, generator, change):
    generator.square("1 kHz")
    vars(server.output).update(change)
    with pytest.raises(BoardFault, match="was told"):
        generator.verify()
    assert not server.wire.is_driven
    with pytest.raises(BoardFault, match="switched off"):
        generator.verify()


def test_off_that_cannot_be_confirmed_is_loud(server, generator, capfd):
    generator.square("1 kHz")
    server.inject(Fault.IGNORED, on="OFF", times=1000)
    with pytest.raises(OutputMayBeOn, match="by hand"):
        generator.off()
    assert "MAY STILL BE ON" in capfd.readouterr().err
    server.heal()


def test_any_thread_may_switch_off_but_only_the_main_one_on(server, generator):
    def in_thread(*call):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(*call).result()

    with pytest.raises(InputError, match="main thread"):
        in_thread(generator.square, "1 kHz")
    assert server.wire.peak_volts == 0
    generator.square("1 kHz")
    in_thread(generator.off)
    assert not server.wire.is_driven
    generator.off()


def test_an_unknown_instrument_is_told_nothing_until_it_has_a_dialect(server, monkeypatch):
    server.identity = "Acme,WG1,simulated,1"
    with pytest.raises(InputError, match="not a known signal generator"), driver_on(server.resource_string):
        pass
    assert list(server.received) == ["*IDN?"]

    acme = dataclasses.replace(dialects.KEYSIGHT, name="Acme WG", identity="Acme,WG")
    monkeypatch.setattr(dialects, "DIALECTS", [acme, *dialects.DIALECTS])
    with driver_on(server.resource_string) as driver:
        connect(driver).square("1 kHz")
        assert server.wire.is_driven


@pytest.mark.parametrize("make", ["keysight-33220a"])
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"channel": 2}, "no channel 2"),
        ({"channel": "1 ON"}, "not a count"),
        ({"timeout": 5}, "timeout.*no unit"),
        ({"address": ""}, "not a VISA resource string"),
        ({"address": "generator:5025"}, "not a VISA resource string"),
    ],
)
def test_a_bad_place_file_is_named(server, settings, message):
    with (
        pytest.raises(InputError, match=message),
        driver_on(**{"address": server.resource_string, **settings}),
    ):
        pass


def test_a_late_answer_on_a_serial_line_is_not_taken_for_the_next(server):
    with driver_on(server.open_serial_port(), timeout="300 ms") as driver:
        connect(driver).square("1 kHz")
        server.inject(Fault.LATE, on=r"OUTP1\?")
        with pytest.raises(BoardFault, match=r"failed at OUTP1\?") as failure:
            driver.verify()
        assert not isinstance(failure.value, OutputMayBeOn)
        assert not server.wire.is_driven
        driver.square("2 kHz")
        assert (server.wire.is_driven, server.wire.period) == (True, 0.0005)


def test_an_on_that_arrives_after_the_timeout_is_still_followed_by_off(server, monkeypatch):
    take, may_arrive = server._take, threading.Event()

    def held_up(command):
        if command == "OUTP1 ON":
            may_arrive.wait(30)
        return take(command)

    monkeypatch.setattr(server, "_take", held_up)
    with driver_on(server.resource_string, timeout="300 ms") as driver:
        with pytest.raises(BoardFault, match="failed at"):
            connect(driver).square("1 kHz")
        may_arrive.set()
        deadline = time.monotonic() + 5
        while (not server.wire.peak_volts or server.wire.is_driven) and time.monotonic() < deadline:
            time.sleep(0.005)
        assert (server.wire.peak_volts, server.wire.is_driven) == (3.3, False)


def test_a_place_file_builds_it_and_cleanup_switches_off(server, tmp_path):
    place = tmp_path / "place.yaml"
    place.write_text(f"""
imports: [hilbench.instruments]
targets:
  generator:
    resources:
      VisaInstrument: {{address: "{server.resource_string}"}}
    drivers:
      SignalGeneratorDriver: {{channel: 1}}
""")
    target = Environment(str(place)).get_target("generator")
    connect(target.get_driver("SignalGeneratorDriver")).square("1 kHz")
    assert server.wire.is_driven
    target.cleanup()
    assert not server.wire.is_driven
