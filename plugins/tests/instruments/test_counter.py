import contextlib
import itertools
import random
import time
from collections import Counter as Tally

import pytest

from hilbench.errors import BoardFault, InputError
from hilbench.instruments.intervals import Intervals
from hilbench.virtual.instruments.counter import Counter
from hilbench.virtual.instruments.scpi import Fault
from hilbench.virtual.instruments.wire import Wire
from support.instruments import counter_on, simulated

SETTINGS = {"period": 0.001, "reach": 100e-6, "threshold_volts": 1.65}


@contextlib.contextmanager
def armed(delays=None, speed=1, timeout="5 s", **settings):
    wire = Wire(itertools.repeat(3000) if delays is None else iter(delays), speed)
    with contextlib.closing(Counter(wire, **settings)) as server, counter_on(server, timeout) as meter:
        meter.arm(**SETTINGS)
        yield wire, server, meter


def send(wire, edges):
    goal = wire.edges + edges
    wire.drive(1000, 3.3, burst=edges)
    while wire.edges < goal:
        time.sleep(0.001)


def test_a_known_distribution_comes_back_exactly():
    chance = random.Random(6)
    delays = [chance.randint(2000, 4000) for _ in range(20_000)]
    delays[5], delays[7000], delays[19_999] = 87_654, 999_999, 551_000
    # Misses at the start, alone, and for longer than the instrument's own timeout.
    for index in [0, 1, 900, *range(10_000, 11_500)]:
        delays[index] = None
    answered = [delay for delay in delays if delay is not None]
    with armed(delays, speed=1000) as (wire, _, meter):
        assert "simulated" in meter.identity
        assert not meter.follows_a_toggle
        send(wire, len(delays))
        reading = meter.finish()
    assert (reading.stimuli, reading.missed, reading.overruns, reading.spurious) == (20_000, 1503, 0, 0)
    series = reading.delays
    assert (series.count, series.min, series.max) == (len(answered), min(answered), 999_999)
    assert series.mean == sum(answered) / len(answered)
    assert series.histogram.counts == Tally(delay for delay in answered if delay < 100_000)
    assert (series.histogram.width, series.histogram.overflows) == (1, 2)


def test_polling_empties_the_memory_and_loses_nothing():
    with armed(speed=10) as (wire, server, meter):
        meter.poll()
        wire.drive(1000, 3.3)
        for _ in range(3):
            time.sleep(0.02)
            meter.poll()
        wire.release()
        assert len(server.readings) < wire.edges - 500
        reading = meter.finish()
    assert (reading.stimuli, reading.delays.count) == (wire.edges, wire.edges)
    assert (reading.missed, reading.overruns) == (0, 0)


@pytest.mark.parametrize("has_stimulus", [False, True])
def test_no_stimulus_is_told_from_no_response(has_stimulus):
    with armed(itertools.repeat(None)) as (wire, _, meter):
        if has_stimulus:
            wire.drive(1000, 3.3)
        meter.poll()
        wire.release()
        reading = meter.finish()
    assert (reading.stimuli > 0, reading.missed, reading.delays.count) == (has_stimulus, reading.stimuli, 0)


def test_responses_that_cease_are_missed():
    with armed() as (wire, _, meter):
        wire.drive(1000, 3.3)
        meter.poll()
        wire.is_answered = lambda: False
        time.sleep(0.3)
        meter.poll()
        wire.release()
        reading = meter.finish()
    assert reading.delays.count > 0
    assert 200 < reading.missed <= wire.edges - reading.delays.count


def test_a_stimulus_that_stops_makes_no_misses():
    with armed() as (wire, _, meter):
        send(wire, 30)
        meter.poll()
        reading = meter.finish()
    assert (reading.stimuli, reading.missed, reading.overruns) == (30, 0, 0)


def test_an_answer_after_the_next_stimulus_is_a_miss():
    with armed([3000, 2_400_000, 3000, 3000, 3000]) as (wire, _, meter):
        send(wire, 5)
        reading = meter.finish()
    assert (reading.stimuli, reading.missed, reading.delays.max) == (5, 2, 400_000)


def test_a_memory_that_overflowed_is_an_overrun():
    with armed(speed=100, memory=100) as (wire, _, meter):
        send(wire, 101)
        assert meter.finish().overruns == 1


def test_stimuli_that_pass_between_readings_are_overruns():
    with armed(blind_edges=4) as (wire, _, meter):
        wire.drive(1000, 3.3)
        meter.poll()
        time.sleep(0.5)
        meter.poll()
        wire.release()
        reading = meter.finish()
    assert 100 < reading.overruns <= wire.edges - reading.stimuli


@pytest.mark.parametrize("fault", [Fault.LATE, Fault.DROPPED_AFTER])
def test_readings_that_were_lost_on_the_way_spoil_the_run(fault):
    with armed(timeout="300 ms") as (wire, server, meter):
        wire.drive(1000, 3.3)
        server.inject(fault, on=r"^R\?")
        with pytest.raises(BoardFault, match=r"failed at R\?"):
            meter.poll()
        with pytest.raises(BoardFault, match="may have been lost"):
            meter.finish()
        wire.release()
        meter.arm(**SETTINGS)
        send(wire, 10)
        assert meter.finish().stimuli == 10


@pytest.mark.parametrize(
    "command", ["CONF:TINT", "INP2:COUP DC", "INP1:LEV 1", "SYST:TIM INF", "SAMP:COUN 1"]
)
def test_a_setting_that_did_not_take_is_refused(command):
    with armed() as (_, server, meter):
        server.settings["SYST:TIM"] = 1.0
        server.inject(Fault.IGNORED, on=command)
        with pytest.raises(BoardFault):
            meter.arm(**SETTINGS)
        with pytest.raises(InputError, match="not armed"):
            meter.finish()


def test_the_inputs_are_a_megohm_from_activation_to_the_end():
    with contextlib.closing(Counter(Wire(iter([])))) as server:
        server.settings["INP2:IMP"] = 50.0
        with counter_on(server) as meter:
            assert server.settings["INP2:IMP"] == 1e6
            meter.arm(**SETTINGS)
            server.settings["INP2:IMP"] = 50.0
            with pytest.raises(BoardFault, match="INP2:IMP"):
                meter.finish()


def test_another_instrument_is_refused():
    with simulated() as server, pytest.raises(InputError, match="not a Keysight 53220A"), counter_on(server):
        pass


def test_a_reading_that_is_no_delay_is_a_miss():
    intervals = Intervals(period=0.001, reach=0.001)
    for seconds in 9.91e37, 9.9e37, float("nan"), -1e-9, 3e-6:
        intervals.add(seconds)
    assert (intervals.stimuli, intervals.missed, intervals.spurious) == (5, 4, 1)
    assert intervals.series().max == 3000


@pytest.mark.parametrize(("reach", "width"), [(100e-6, 1), (101e-6, 10), (0.5, 10_000)])
def test_the_histogram_has_a_fixed_size_whatever_its_reach(reach, width):
    intervals = Intervals(period=1, reach=reach)
    intervals.add(reach - 1e-9)
    histogram = intervals.series().histogram
    assert (histogram.width, histogram.buckets, histogram.overflows) == (width, 100_000, 0)
