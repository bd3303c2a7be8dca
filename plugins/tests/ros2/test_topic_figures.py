"""The observer's report as metrics."""

import pytest

from hilbench.budget.judge import judge
from hilbench.budget.limit import parse_limit
from hilbench.errors import InputError, InvalidMeasurement
from hilbench.measurement.metrics import metric
from hilbench.measurement.quantity import parse_quantity
from hilbench.workloads.ros2 import Topic
from hilbench.workloads.ros2.own_nodes.topics import ObserverReport, failed_by_nodes, read_topics

MS = 1_000_000


def seen(name, count=200, latency_ms=1, worst_ms=3, stamps=None, **changes):
    stamps = count if stamps is None else stamps
    histogram = {"width": 10_000, "buckets": 100_000, "overflows": 0, "counts": {latency_ms * 100: stamps}}
    times = dict.fromkeys(("min", "mean", "max"), latency_ms * MS)
    return {
        "name": name,
        "type": "sensor_msgs/msg/Imu",
        "publishers_at_end": 1,
        "matched_at_end": 1,
        "elapsed_ns": 2000 * MS,
        "count": count,
        "bytes": 300 * count,
        "lost": 0,
        "period_ns": {"min": 9 * MS, "max": (10 + worst_ms) * MS, "worst_departure": worst_ms * MS},
        "missed_deadlines": None,
        "stamped": True,
        "zero_stamps": count - stamps,
        "future_stamps": 0,
        "latency_ns": {"count": stamps, **times, "histogram": histogram} if stamps else None,
        **changes,
    }


def report(*topics, stall_ms=100):
    window = {"elapsed_ns": 2000 * MS, "cpu_ns": 30 * MS, "rss_peak_bytes": 2**25, "network": {}}
    process = {"rmw": None, "malloc": None}
    return ObserverReport(process=process, window=window, topics=topics, longest_stall_ns=stall_ms * MS)


def read(*topics, unstamped=()):
    watch = [Topic(name=t["name"], latency=t["name"] not in unstamped) for t in topics]
    return read_topics(watch, report(*topics))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("topic[/a].rate", "100 Hz"),
        ("topic[/b].rate", "25 Hz"),
        ("topic[/b].latency.max", "6 ms"),
        ("latency.mean", "2 ms"),
        ("latency[0].max", "1 ms"),
        ("jitter.max", "40 ms"),
        ("jitter[0].max", "3 ms"),
        ("missed_deadlines", "4"),
        ("lost", "2"),
        ("throughput", "300 kbit/s"),
        ("observer.cpu", "1.5 %"),
        ("observer.rss.max", "32 MiB"),
    ],
)
def test_figures_of_two_topics(name, value):
    slow = seen("/b", count=50, latency_ms=6, worst_ms=40, missed_deadlines=4, lost=2)
    assert metric(read(seen("/a"), slow), name).exact == parse_quantity(value).exact


@pytest.mark.parametrize(
    ("other", "name", "reason"),
    [
        ({}, "rate", "several topics"),
        ({}, "missed_deadlines", "give the Topic /a a deadline"),
        ({"lost": None}, "lost", "does not count lost"),
        ({"stamps": 199}, "latency.max", "199 had a usable stamp"),
        ({"stamps": 0}, "latency.p50", "200 were zero"),
        ({"stamps": 199}, "topic[/b].latency.max", "199 had a usable stamp"),
        ({"stamped": False, "stamps": 0}, "latency[1].max", "does not begin with a header"),
    ],
)
def test_a_figure_that_would_cover_only_part_is_withheld(other, name, reason):
    with pytest.raises(InvalidMeasurement, match=reason):
        metric(read(seen("/a"), seen("/b", **other)), name)


def test_a_topic_may_be_left_out_of_the_latency():
    measurement = read(seen("/a"), seen("/b", stamps=0), unstamped=["/b"])
    assert metric(measurement, "latency.count").value == 200


@pytest.mark.parametrize(
    ("changes", "fault"),
    [({"count": 0}, "carried no message"), ({"publishers_at_end": 2}, "heard 1 of the 2 publishers")],
)
def test_a_topic_that_was_not_wholly_heard_is_invalid(changes, fault):
    assert read(seen("/a")).faults == []
    assert fault in read(seen("/a", **changes)).faults[0]


@pytest.mark.parametrize(
    ("period", "count", "gap_ms", "lost", "stall_ms", "fault", "by_nodes"),
    [
        ("10 ms", 9950, 500, 0, 100, None, False),
        ("10 ms", 9800, 2010, 0, 100, "silent for 2.01 s", True),
        ("10 ms", 9800, 2010, 0, 2000, "the observer stood still for 2 s", False),
        ("10 ms", 8500, 20, 0, 100, "carried 85 of 100 messages a second", True),
        ("10 ms", 8500, 20, 1500, 100, "1500 were lost on the way", False),
        ("30 s", 3, 30_500, 0, 100, None, False),
        ("30 s", 3, 32_500, 0, 100, "silent for 32.5 s", True),
        (None, 3, 90_000, 0, 100, None, False),
    ],
)
def test_a_period_must_be_delivered_for_100_s(period, count, gap_ms, lost, stall_ms, fault, by_nodes):
    topic = seen("/a", count=count, worst_ms=gap_ms - 10, lost=lost, elapsed_ns=100_000 * MS)
    run = [Topic(name="/a", period=period)], report(topic, stall_ms=stall_ms)
    faults = read_topics(*run).faults
    assert fault in faults[0] if fault else faults == []
    assert failed_by_nodes(*run, "90 %") == (["/a"] if by_nodes else [])


def test_a_silence_without_a_period_is_a_warning():
    (note,) = read(seen("/a", worst_ms=2990)).notes
    assert "/a was silent for 3 s" in note


@pytest.mark.parametrize(
    ("limit", "verdict"),
    [
        ("topic[/a].latency.p99 < 2 ms", "pass"),
        ("topic[/b].latency.p99 < 2 ms", "fail"),
        ("topic[/a].latency.p99.9 < 2 ms", "invalid"),
        ("topic[/c].latency.p50 < 2 ms", "invalid"),
    ],
)
def test_percentiles_by_topic(limit, verdict):
    measurement = read(seen("/a", count=400), seen("/b", count=400, latency_ms=6), seen("/c", stamps=199))
    assert judge(measurement, [parse_limit(limit, "here")]).verdict == verdict


@pytest.mark.parametrize("name", ["imu", "/imu raw", "/imu]", ""])
def test_a_topic_needs_its_full_name(name):
    with pytest.raises(InputError, match="Topic: name"):
        Topic(name=name)
