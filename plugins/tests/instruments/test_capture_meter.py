"""The capture meter's driver, through labgrid and a pty, against the firmware's own core."""

import itertools
import random
import time
from collections import Counter
from contextlib import ExitStack
from fractions import Fraction

import pytest
from labgrid import Target
from labgrid.driver import SerialDriver
from labgrid.resource import RawSerialPort

from hilbench.errors import BoardFault, InputError
from hilbench.instruments.capture import CaptureMeterDriver
from hilbench.instruments.capture_link import frame
from hilbench.measurement.distribution import Distribution
from hilbench.target.labgrid_internals import prepare_serial_logger
from hilbench.virtual.instruments.capture_meter import SimulatedCaptureMeter
from hilbench.virtual.instruments.wire import Wire

WRAP_NS = 655_360


class Bench:
    def __init__(self, stack, delays, timeout):
        self.delays = delays
        self.wire = Wire(itertools.cycle(delays), speed=1e6)
        self.simulated = SimulatedCaptureMeter(self.wire)
        stack.callback(self.simulated.close)
        self.target = Target("meter")
        stack.callback(self.target.cleanup)
        RawSerialPort(self.target, None, port=self.simulated.port)
        prepare_serial_logger(SerialDriver(self.target, None))
        self.meter = CaptureMeterDriver(self.target, None, timeout=timeout)

    def arm(self, period=0.001, reach=0.001):
        self.meter.arm(period=period, reach=reach, threshold_volts=1.65)

    def stimulate(self, period=0.001):
        wanted = self.wire.edges + len(self.delays)
        self.wire.drive(1 / period, 3.3, burst=len(self.delays))
        while self.wire.edges < wanted:
            time.sleep(0.001)
        self.wire.release()

    def measure(self, period=0.001, reach=0.001):
        self.arm(period, reach)
        self.stimulate(period)
        self.meter.poll()
        return self.meter.finish()


@pytest.fixture
def bench_with():
    with ExitStack() as stack:
        yield lambda delays=(3000,), timeout=5: Bench(stack, delays, timeout)


def known_delays(count):
    chance = random.Random(1)
    delays = [chance.randrange(2000, 4000, 10) for _ in range(count)]
    rare = [9990, 10_000, WRAP_NS - 10, WRAP_NS, WRAP_NS + 10, WRAP_NS + 3000, 999_990, None, None, None]
    for place, delay in zip(chance.sample(range(count - 1), len(rare)), rare, strict=True):
        delays[place] = delay
    return [*delays, None]


def assert_exact(reading, delays):
    answered = [delay for delay in delays if delay is not None]
    series, histogram = reading.delays, reading.delays.histogram
    assert (reading.stimuli, reading.missed) == (len(delays), delays.count(None))
    assert (reading.overruns, reading.spurious) == (0, 0)
    assert (series.count, series.min, series.max) == (len(answered), min(answered), max(answered))
    assert series.mean == sum(answered) / len(answered)
    buckets = [delay // histogram.width for delay in answered]
    assert histogram.counts == Counter(bucket for bucket in buckets if bucket < histogram.buckets)
    assert histogram.overflows == sum(bucket >= histogram.buckets for bucket in buckets)


@pytest.mark.parametrize(("reach", "width", "overflows"), [(0.001, 200, 0), (50e-6, 10, 5)])
def test_a_known_distribution_comes_back_exactly(bench_with, reach, width, overflows):
    bench = bench_with(known_delays(30_000))
    reading = bench.measure(reach=reach)
    assert_exact(reading, bench.delays)
    assert (reading.delays.histogram.width, reading.delays.histogram.overflows) == (width, overflows)
    assert Distribution([reading.delays], "meter").beyond(Fraction(10_000)) == (6, 6)


def test_delays_of_many_wraps_are_not_shortened(bench_with):
    bench = bench_with([wraps * WRAP_NS + extra for wraps in (1, 2, 3, 100) for extra in (-10, 0, 10)])
    assert_exact(bench.measure(period=0.1, reach=0.1), bench.delays)


def test_a_response_after_the_next_stimulus_shows_as_a_miss(bench_with):
    reading = bench_with([3000, 1_200_000, 3000, 3000]).measure()
    assert (reading.stimuli, reading.delays.count, reading.missed, reading.spurious) == (4, 3, 1, 1)


def test_a_board_that_never_answers_gives_misses_and_no_samples(bench_with):
    reading = bench_with([None] * 50).measure()
    assert (reading.stimuli, reading.missed, reading.delays.count) == (50, 50, 0)


def test_edges_that_come_too_fast_are_overruns(bench_with):
    bench = bench_with([200] * 1000)
    bench.arm()
    bench.stimulate(period=1e-6)
    assert bench.meter.finish().overruns > 0


def test_each_run_starts_afresh_and_ends_at_finish(bench_with):
    bench = bench_with(known_delays(100))
    bench.stimulate()
    first = bench.measure()
    bench.stimulate()
    assert bench.meter.finish() == first == bench.measure()
    assert_exact(first, bench.delays)


def test_it_says_that_it_is_simulated(bench_with):
    meter = bench_with().meter
    assert "simulated" in meter.identity
    assert meter.follows_a_toggle


@pytest.mark.parametrize("direction", ["on_receive", "on_send"])
def test_damaged_frames_change_nothing(bench_with, direction):
    chance = random.Random(2)

    def flip(data):
        at = chance.randrange(len(data))
        return data[:at] + bytes([data[at] ^ 1 << chance.randrange(8)]) + data[at + 1 :]

    harms = [flip, bytes, lambda data: data[:9], bytes, lambda data: b"\xff\0" + data * 2, flip, bytes]
    turns = itertools.cycle(harms)
    bench = bench_with(known_delays(100), timeout=0.2)
    setattr(bench.simulated, direction, lambda data: next(turns)(data))
    assert_exact(bench.measure(), bench.delays)


@pytest.mark.parametrize("step", ["poll", "finish"])
def test_a_reset_in_mid_run_is_a_fault(bench_with, step):
    bench = bench_with()
    bench.arm()
    bench.stimulate()
    bench.simulated.reset()
    with pytest.raises(BoardFault, match="was reset during the run"):
        getattr(bench.meter, step)()
    assert bench.measure().delays.count == 1


def test_another_programs_run_is_not_taken_for_ours(bench_with):
    bench = bench_with()
    bench.arm()
    bench.simulated.on_receive = lambda data: frame(b"A 1 1 1") + data
    with pytest.raises(BoardFault, match="another program"):
        bench.meter.finish()


def rewriting(change):
    return lambda reply: frame(b" ".join(change(reply.strip().rpartition(b"*")[0].split())))


def test_a_histogram_that_lacks_samples_is_a_fault(bench_with):
    bench = bench_with()
    bench.simulated.on_send = rewriting(lambda words: words[:3] if words[0] == b"h" else words)
    with pytest.raises(BoardFault, match="1 samples and 0 in its histogram"):
        bench.measure()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (lambda reply: b"", "did not answer"),
        (lambda reply: b"login: \n", "only .*login: .*115200 baud"),
        (rewriting(lambda words: [*words[:3], b"2"]), "does not speak protocol 1"),
    ],
)
def test_a_wrong_device_is_named_as_such(bench_with, line, message):
    bench = bench_with(timeout=0.2)
    bench.simulated.on_send = line
    with pytest.raises(BoardFault, match=message):
        bench.arm()


def test_an_unplugged_meter_is_a_fault(bench_with):
    bench = bench_with()
    bench.arm()
    bench.simulated.close()
    with pytest.raises(BoardFault, match="lost its serial port"):
        bench.meter.poll()


def test_a_missing_port_is_a_fault(bench_with, tmp_path):
    bench = bench_with()
    bench.target.get_resource(RawSerialPort).port = str(tmp_path / "absent")
    with pytest.raises(BoardFault, match=r"cannot be reached.*absent"):
        bench.arm()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"period": 1e-6}, "10 kHz or less"),
        ({"reach": 100}, "at most 40.96 s"),
        ({"reach": 0}, "more than 0"),
    ],
)
def test_settings_beyond_the_meter_are_refused(bench_with, settings, message):
    with pytest.raises(InputError, match=message):
        bench_with().arm(**settings)


def test_a_reading_needs_a_run(bench_with):
    with pytest.raises(InputError, match="not armed"):
        bench_with().meter.finish()
