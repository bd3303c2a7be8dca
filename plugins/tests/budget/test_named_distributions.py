"""Distributions beside `latency`, and limits that refer to another metric of the same measurement."""

import pytest

from hilbench.budget.judge import judge
from hilbench.budget.limit import parse_limit
from hilbench.budget.preflight import preflight, reach
from hilbench.errors import InputError
from hilbench.experiment.maxima import is_maximum
from hilbench.measurement.latency import Latency, Series
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.metrics import all_metrics, metric
from hilbench.measurement.quantity import Quantity
from support.samples import series_of


def samples(counts, unit="us"):
    return Latency(unit=unit, series=(series_of(counts, 1000),))


RUN = Measurement(
    tool="nodes",
    latency=samples({1: 1000}),
    distributions={
        "path[drive].latency": samples({100: 980, 500: 19, 900: 1}),
        "topic[/a/b].latency": samples({40: 1000}),
        "node[mapper].callback": samples({7: 10}),
        "node[idle].callback": Latency(unit="us", series=(Series(count=0, min=0, mean=None, max=0),)),
        "frame": samples({2: 500, 4: 500}, "KiB"),
    },
    values={
        "topic[/in].rate": Quantity(value=100, unit="Hz"),
        "topic[/out].rate": Quantity(value=98, unit="Hz"),
        "sent": Quantity(value=1000),
        "lost": Quantity(value=5),
        "own.p99": Quantity(value=3, unit="MiB"),
    },
    unavailable={"path[blind].latency": "the tracer lost events"},
)


def finding(text, run=RUN):
    return judge(run, [parse_limit(text, "here")]).findings[0]


@pytest.mark.parametrize(
    ("limit", "verdict", "words"),
    [
        ("path[drive].latency.p99 <= 500 us", "pass", "is 500 us"),
        ("path[drive].latency.p99 < 0.5 ms", "fail", "is 0.5 ms"),
        ("path[drive].latency.p97.5 < 101 us", "pass", "is 100 us"),
        ("path[drive].latency.p99.9 < 1 s", "invalid", "too short"),
        ("path[drive].latency.max < 900 us", "fail", "is 900 us"),
        ("path[drive].latency.count == 1000", "pass", "is 1000"),
        ("share(path[drive].latency >= 500 us) < 2 %", "fail", "is 2 %"),
        ("share(path[drive].latency > 500 us) < 1 %", "pass", "is 0.1 %"),
        ("latency[/a/b].p99 < 41 us", "pass", "topic[/a/b].latency.p99 is 40 us"),
        ("share(latency[/a/b] >= 40 us) < 1 %", "fail", "is 100 %"),
        ("node[mapper].callback.mean < 8 us", "pass", "is 7 us"),
        ("node[idle].callback.max < 8 us", "invalid", "node[idle].callback has no samples"),
        ("node[maper].callback.max < 8 us", "invalid", "it gave node[mapper].callback, node[idle].callback"),
        ("path[blind].latency.p50 < 1 s", "invalid", "the tracer lost events"),
        ("share(path[blind].latency > 1 s) < 9 %", "invalid", "the tracer lost events"),
        ("frame.p90 < 4 KiB", "fail", "is 4 KiB"),
        ("share(frame > 2 KiB) <= 50 %", "pass", "is 50 %"),
        ("own.p99 < 4 MiB", "pass", "is 3 MiB"),
        ("topic[/out].rate >= 0.98 * topic[/in].rate", "pass", "= 98 Hz"),
        ("topic[/out].rate >= topic[/in].rate * 0.99", "fail", "= 99 Hz"),
        ("lost < sent / 100", "pass", "= 10"),
        ("lost < sent/1000", "fail", "= 1"),
        ("path[drive].latency.max < 5 * path[drive].latency.p50", "fail", "= 500 us"),
        ("latency.max < latency[/a/b].min", "pass", "= 40 us"),
        ("latency.max < path[blind].latency.max", "invalid", "for path[blind].latency.max, the tracer lost"),
        ("latency.max < node[mapper].callback.p99", "invalid", "too short"),
    ],
)
def test_verdicts(limit, verdict, words):
    found = finding(limit)
    assert found.verdict == verdict
    assert words in found.message
    assert parse_limit(found.limit, "here") == parse_limit(limit, "here")
    assert found.baseline is None


@pytest.mark.parametrize(
    ("limit", "words"),
    [
        ("path[drive].latency.p99 < 5 MB", "is a time"),
        ("share(frame > 2 ms) < 1 %", "frame is a size"),
        ("path[drive].latncy.p99 < 5 ms", "did you mean 'path[drive].latency.p99'"),
        ("share(frme > 2 KiB) < 1 %", "there is no metric"),
        ("latency.max <= latency.max", "compared with itself"),
        ("latency.max < topic[/in].rate", "is a time, but"),
        ("latency.max < 2 * latency.mena", "did you mean 'latency.mean'"),
        ("latency.max < fast", "is not a number with a unit"),
    ],
)
def test_mistakes(limit, words):
    with pytest.raises(InputError) as caught:
        finding(limit)
    assert words in str(caught.value)


def test_they_are_listed_and_stored():
    stored = Measurement.model_validate_json(RUN.model_dump_json())
    assert all_metrics(stored)["path[drive].latency.p99"] == Quantity(value=500, unit="us")
    assert metric(stored, "latency[/a/b].p50") == Quantity(value=40, unit="us")


def test_they_are_not_taken_for_the_workloads_own_latency():
    limits = [parse_limit(text, "here") for text in ("path[a].latency.p99 < 2 s", "frame.p99 < 9 GB")]
    preflight(limits, samples=[1], seconds=1, distribution=False)
    assert reach(limits) == Quantity(value=2, unit="s")
    assert not is_maximum(parse_limit("node[a].callback.max < 1 ms", "here"))
    assert finding("path[drive].latency.max < 1 s").latency_mark is None
