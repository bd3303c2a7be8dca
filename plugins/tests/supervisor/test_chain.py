"""How a measurement is cut into windows, and what the gaps between them may be. No board is needed."""

from datetime import datetime, timezone
from types import SimpleNamespace

import pytest

from hilbench import InputError, InvalidMeasurement
from hilbench.experiment.maxima import highest_allowed, parse_maximum
from hilbench.experiment.windows.window_total import WindowTotal
from hilbench.measurement.latency import Latency, Series
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.record import Fingerprint, Record
from hilbench.supervisor.chain import cut, parse_window
from hilbench.workloads import Cyclictest, Needs, Oslat, Ptsematest, Signaltest
from hilbench.workloads.site import Tool
from support.workloads import Scripted

BOARD = SimpleNamespace(name="dut", cpus=(0, 1), tool=lambda name: Tool(name, "--affinity --json --quiet"))


def lengths(workload, window=None, **needs):
    """Each part's length option, and its number of windows."""
    chain = cut(BOARD, workload, workload.plan(BOARD, Needs(**needs)), Needs(**needs), window)
    return chain and [
        (next(word for word in part.plan.jobs[0].argv if word[:2] in ("-D", "-l")), part.count)
        for part in chain.parts
    ]


@pytest.mark.parametrize(
    ("workload", "window", "expected"),
    [
        (Cyclictest(duration="29 s"), None, [("-D29", 1)]),
        (Cyclictest(duration="61 s"), None, [("-D9", 5), ("-D8", 2)]),
        (Cyclictest(duration="12 h"), None, [("-D60", 720)]),
        (Cyclictest(duration="12 h"), 2, [("-D9", 3200), ("-D8", 1800)]),
        (Cyclictest(duration="12 h"), 86_400, [("-D43200", 1)]),
        (Cyclictest(duration="5 s"), 2, [("-D3", 1), ("-D2", 1)]),
        (Cyclictest(duration="10 min", interval="20 s"), None, [("-D200", 3)]),
        (Oslat(duration="2 min"), None, [("-D30", 4)]),
        (Ptsematest(loops=1_000_000), None, [("-l58824", 9), ("-l58823", 8)]),
        (Scripted(seconds=3600), None, None),
    ],
)
def test_the_windows_cover_the_whole_run(workload, window, expected):
    assert lengths(workload, window) == expected


def test_a_tool_that_cannot_stop_itself_gets_short_windows():
    assert lengths(Ptsematest(duration="1 h"), stop_above=50) == [("-D10", 360)]
    assert lengths(Signaltest(duration="1 h"), stop_above=50) == [("-D60", 60)]


@pytest.mark.parametrize(
    ("limits", "periodic", "expected"),
    [
        (["latency.max < 200 us"], False, 199),
        (["latency.max <= 200 us", "latency.max < 1 ms"], False, 200),
        (["latency.max < 200.5 us"], False, 200),
        (["jitter.max < 50 us"], True, 49),
        (["jitter.max < 50 us", "latency[1].max < 9 us"], False, None),
    ],
)
def test_the_tool_stops_exactly_where_a_limit_breaks(limits, periodic, expected):
    assert highest_allowed(list(map(parse_maximum, limits)), periodic=periodic) == expected


@pytest.mark.parametrize(
    "text", ["latency.mean < 5 us", "latency.max > 5 us", "latency.max < a:latency.max", "5 us", True]
)
def test_only_a_maximum_can_stop_a_run(text):
    with pytest.raises(InputError, match="stop_on"):
        parse_maximum(text)


@pytest.mark.parametrize("text", ["1 s", "60", "5 MB", "-3 s"])
def test_a_bad_window_is_refused(text):
    with pytest.raises(InputError, match="window"):
        parse_window(text)


def tallied(gaps):
    """Ten windows of ten seconds, on a board that warms up."""
    blank = Record(
        id="1",
        started=datetime.now(timezone.utc),
        board=Fingerprint(name="dut"),
        workload="W",
        measurement=Measurement(tool="t"),
    )
    tally, start = WindowTotal(blank, 10, 100), 500.0
    for number, gap in enumerate([0, *gaps]):
        latency = Latency(unit="us", series=(Series(count=1, min=number, mean=number, max=number),))
        board = Fingerprint(name="dut", temperatures_celsius={"cpu": (40 + number, 41 + number)})
        tally.add(
            Measurement(tool="t", latency=latency, notes=("hot",) * (number > 6)), board, start + gap, 10, 0
        )
        start += gap + 10
    return tally.record()


def test_gaps_temperatures_and_notes_are_recorded():
    record = tallied([0.5] * 8 + [9])
    assert [window.gap for window in record.windows] == [0, *[0.5] * 8, 9]
    assert (record.seconds, record.windows[-1].start) == (100, 103)
    assert record.board.temperatures_celsius == {"cpu": (40, 50)}
    assert record.measurement.notes == (
        "measured in 10 windows; the gaps between them add up to 13.00 s, and the longest is 9.00 s",
        "in window 8 and 2 more: hot",
    )


@pytest.mark.parametrize(("gaps", "cause"), [([10.5], "lasted 10.5 s"), ([2] * 9, "add up to 16.0 s")])
def test_excessive_gaps_are_invalid(gaps, cause):
    with pytest.raises(InvalidMeasurement, match=f"too much went unmeasured.*{cause}"):
        tallied(gaps)
