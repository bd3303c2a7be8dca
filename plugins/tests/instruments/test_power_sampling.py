"""From readings to figures, on a scripted clock."""

import math
import threading
import tracemalloc
from types import SimpleNamespace

import pytest

from hilbench.instruments.power import sampling
from hilbench.instruments.power.sampling import Pace, PowerSampling


@pytest.fixture
def sampled(monkeypatch):
    """Gives a sampling that has taken these readings: each a time, and watts or an error."""
    started = []

    def sampled(readings):
        rest, now, done = iter(readings), [0.0], threading.Event()

        def read():
            now[0], watts = next(rest, (None, None))
            if watts is None:
                now[0] = 1e9
                done.set()
                started[-1]._is_over.wait()
                return 0
            if isinstance(watts, Exception):
                raise watts
            return watts

        class Scripted(PowerSampling):
            def _sample(self):
                started.append(self)
                super()._sample()

            def _stamp(self, asked):
                return now[0]

        monkeypatch.setattr(sampling, "time", SimpleNamespace(monotonic=lambda: 0))
        result = Scripted(read, "a meter", Pace(0, 1, 0.02))
        assert done.wait(120)
        return result

    yield sampled
    for each in started:
        each.close()


def steady(start, end, watts):
    return [(tenth / 10, watts) for tenth in range(10 * start, 10 * end)]


def values(measurement):
    return {name: quantity.value for name, quantity in measurement.values.items()}


def test_only_the_window_counts(sampled):
    readings = [*steady(0, 5, 50), *steady(5, 10, 2), *steady(10, 15, 4), *steady(15, 20, math.inf)]
    measurement = sampled(readings).figures(4.95, 14.95)
    assert values(measurement) == pytest.approx({"power.mean": 3, "power.max": 4, "energy": 30})
    (line,) = measurement.timelines
    assert (len(line.points), line.points[0], line.points[-1]) == (100, (0.05, 2), (9.95, 4))


def test_the_mean_is_over_time_and_not_over_readings(sampled):
    readings = [*steady(0, 5, 2), *((4.9 + n * 0.5, 4) for n in range(1, 11))]
    assert values(sampled(readings).figures(0, 10))["power.mean"] == pytest.approx(2.97)


@pytest.mark.parametrize(
    ("readings", "cause"),
    [
        (
            [*steady(0, 4, 2), (5, OSError("no answer")), *steady(6, 10, 2)],
            "gap of 2.1 s, 3.9 s into the run: no answer",
        ),
        ([*steady(0, 4, 2), *steady(4, 6, math.nan), *steady(6, 10, 2)], "not a number"),
        (steady(2, 10, 2), "gap of 2.0 s, 0.0 s into"),
        (steady(0, 8, 2), "gap of 2.1 s, 7.9 s into"),
        ([], "gap of 10.0 s"),
        ([(n / 10, OSError("reset") if n % 5 else 2) for n in range(100)], "gaps of 10.0 s in all: reset"),
        ([*steady(0, 4, 2), (4, math.inf), *steady(4, 10, 2)], "overloaded 4.0 s into"),
        (steady(0, 10, 0.005), "does not draw its power through it"),
        (steady(0, 10, -3), "reads -3 W"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_figures_but_a_cause(sampled, readings, cause):
    measurement = sampled(readings).figures(0, 10)
    assert not measurement.values
    assert measurement.unavailable.keys() == {"power.mean", "power.max", "energy"}
    assert cause in measurement.unavailable["energy"]


def test_a_run_can_be_too_short(sampled):
    assert "measure for longer" in sampled(steady(0, 2, 2)).figures(0.95, 1.15).unavailable["power.max"]


def test_a_meter_that_falls_silent_in_a_short_run(sampled):
    measurement = sampled(steady(0, 1, 2)).figures(0.4, 1.7)
    assert "a gap of 0.8 s in a run of 1.3 s" in measurement.unavailable["power.mean"]


def test_one_failed_reading_is_no_gap(sampled):
    readings = [*steady(0, 4, 2), (4, OSError("reset")), *steady(4, 10, 2)]
    assert values(sampled(readings).figures(0, 10))["energy"] == pytest.approx(20)


def test_a_long_run_keeps_its_peak_in_flat_memory(sampled):
    monitoring = sampled((tenth / 10, 9 if tenth == 12345 else 2) for tenth in range(36000))
    tracemalloc.start()
    try:
        held = []
        for end in (900, 1800, 3600):
            assert values(monitoring.figures(0, end))["energy"] == pytest.approx(2 * end, abs=0.71)
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[-1] - held[0] < 100_000
    means, peaks = monitoring.figures(0, 3600).timelines
    assert len(means.points) == len(peaks.points) <= 1000
    assert max(watts for _, watts in peaks.points) == 9
