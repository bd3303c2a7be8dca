"""fio's outputs: one captured run in each format, and older layouts that follow their format strings."""

import json
import random
import re
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import pytest

from hilbench.budget.judge import judge
from hilbench.budget.limit import parse_limit
from hilbench.errors import InvalidMeasurement
from hilbench.measurement.confidence import nearest_rank
from hilbench.measurement.distribution import Distribution
from hilbench.workloads.formats.disk.fio_latency import series_of
from hilbench.workloads.formats.disk.fio_run import Times
from support.tool_outputs import figures, read

PLUS, TEXT, TERSE = (
    (Path(__file__).parent / "fio_outputs" / name).read_text()
    for name in ("json-plus.json", "normal.txt", "terse.txt")
)
OLD_TEXT = """\
card: (groupid=0, jobs=1): err= 0: pid=77: Mon Jan  4 10:00:00 2016
  write: io=61440KB, bw=1024.0KB/s, iops=256, runt= 60000msec
    slat (usec): min=4, max=90, avg= 9.00, stdev= 1.00
    clat (usec): min=900, max=1234.6K, avg=3890.00, stdev=100.00
     lat (usec): min=910, max=1234.7K, avg=3899.00, stdev=100.00
    clat percentiles (msec):
     |  1.00th=[    3], 50.00th=[    4], 99.00th=[   12],
     | 99.99th=[ 1237]
    bw (KB  /s): min=  900, max= 1100, per=100.00%, avg=1024.00, stdev=10.00
    lat (msec) : 4=60.00%, 10=38.00%, 20=1.99%, 2000=0.01%
     issued    : total=r=0/w=15360/d=0, short=r=0/w=0/d=0, drop=r=0/w=0/d=0

Run status group 0 (all jobs):
  WRITE: io=61440KB, aggrb=1024KB/s, minb=1024KB/s, maxb=1024KB/s, mint=60000msec, maxt=60000msec
"""
OLD_JSON = """{"fio version": "fio-2.2.10", "jobs": [{"jobname": "card", "groupid": 0, "error": 0,
"read": {"io_bytes": 4000, "bw": 400, "iops": 100.0, "runtime": 10000, "total_ios": 1000,
"slat": {"min": 0, "max": 0, "mean": 0.00}, "lat": {"min": 51, "max": 901, "mean": 99.5},
"clat": {"min": 50, "max": 900, "mean": 99.0, "percentile": {"99.000000": 410, "0.00": 0, "0.00": 0},
"bins": {"FIO_IO_U_PLAT_BITS": 6, "0": 0, "230": 1000}}}}]}
"""


def edited(change):
    document = json.loads(PLUS)
    change(document)
    return json.dumps(document)


def second_job(**fields):
    return edited(lambda run: run["jobs"].append(run["jobs"][0] | fields))


def verdict(text, limit, duration=None):
    return judge(read("fio", text, duration), [parse_limit(limit, "test")]).verdict


@pytest.mark.parametrize("text", [PLUS, PLUS.replace('"bins"', '"other"'), TEXT, TERSE, TERSE + PLUS + TEXT])
@pytest.mark.parametrize("direction", ["read", "write"])
def test_every_format_gives_what_fio_measured(text, direction):
    own, found = json.loads(PLUS)["jobs"][0][direction], figures(read("fio", text))
    times = {name: own["lat_ns"][name] for name in ("min", "mean", "max")}
    times |= {f"p{p:g}": own["clat_ns"]["percentile"][f"{p:f}"] for p in (50, 90, 99, 99.9)}
    assert {name: found[f"{direction}.latency.{name}"] for name in times} == pytest.approx(times, abs=1000)
    assert found[f"{direction}.iops"] == pytest.approx(own["iops"], abs=1)
    assert found[f"{direction}.throughput"] == pytest.approx(own["bw_bytes"] / 2**20, rel=1e-3)
    assert found.get(f"{direction}.latency.count") == (None if text is TERSE else own["total_ios"])
    assert found["iops"] == pytest.approx(found["read.iops"] + found["write.iops"])


def test_version_2():
    found = figures(read("fio", OLD_TEXT))
    assert [found[name] for name in ("iops", "throughput", "latency.p99", "latency.count")] == [
        256,
        1,
        12e6,
        15360,
    ]
    found = figures(read("fio", OLD_JSON))
    assert [found[name] for name in ("iops", "latency.p99", "latency.max")] == [100, 410e3, 901e3]


def test_the_earliest_versions_2():
    spaced = re.sub(r"((?:min|max|iops)=\d+),", r"\1 ,", OLD_TEXT)
    assert figures(read("fio", spaced)) == figures(read("fio", OLD_TEXT))
    found = figures(read("fio", OLD_JSON.replace(', "total_ios": 1000', "")))
    assert (found["latency.p99"], found.get("latency.count")) == (410e3, None)


@pytest.mark.parametrize(
    ("rates", "iops", "mebibytes"),
    [
        ("IOPS=12.3k, BW=48.0MiB/s (50.3MB/s)", 12300, 48),
        ("IOPS=1024, BW=4194kB/s (4096KiB/s)", 1024, 4194e3 / 2**20),
        ("IOPS=1024, BW=32.0Mibit/s (33.6Mbit/s)", 1024, 4),
        ("IOPS=1234k, BW=4820MiB/s (5054MB/s)", 1234e3, 4820),
        ("IOPS=3068, BW=11.0MiB/s (12.6MB/s)", 3068, 12),
        ("IOPS=2816, BW=11.0MiB/s (11.5MB/s)", 2816, 11),
    ],
)
def test_prefixes(rates, iops, mebibytes):
    text = OLD_TEXT.replace(
        "io=61440KB, bw=1024.0KB/s, iops=256, runt= 60000msec", f"{rates}(1GiB/60000msec)"
    )
    found = figures(read("fio", text))
    assert (found["iops"], found["throughput"]) == pytest.approx((iops, mebibytes))


@pytest.mark.parametrize(("requests", "iops"), [(718_800, 12_000), (660_000, 11_000)])
def test_a_carry_that_fio_lost_is_restored(requests, iops):
    rates = "IOPS=11.0k, BW=46.8MiB/s (49.1MB/s)(2808MiB/60000msec)"
    text = re.sub("io=61440KB, bw=.*", rates, OLD_TEXT).replace("15360", str(requests))
    assert figures(read("fio", text))["iops"] == iops


SLOW_SUBMISSION = OLD_TEXT.replace("avg=3890.00", "avg=1000.00")


@pytest.mark.parametrize(
    ("text", "limit", "expected"),
    [
        (OLD_TEXT, "latency.p99 < 13 ms", "pass"),
        (OLD_TEXT, "latency.p99 < 12 ms", "fail"),
        (OLD_TEXT, "latency.p95 < 13 ms", "pass"),
        (OLD_TEXT, "latency.p95 < 8 ms", "invalid"),
        (OLD_TEXT, "latency.p99.99 < 2 s", "invalid"),
        (OLD_TEXT, "share(latency > 20 ms) < 2 %", "pass"),
        (OLD_TEXT, "share(latency > 20 ms) < 0.5 %", "invalid"),
        (OLD_TEXT, "latency.max < 1 s", "fail"),
        (OLD_TEXT, "latency.max < 1234.8 ms", "invalid"),
        (OLD_TEXT, "read.iops > 1 /s", "invalid"),
        (SLOW_SUBMISSION, "latency.p99 < 13 ms", "invalid"),
        (SLOW_SUBMISSION, "clat.p99 < 13 ms", "pass"),
        (PLUS, "share(latency >= 5 ms) < 1 %", "pass"),
        (second_job(), "iops > 5000 /s", "pass"),
        (second_job(groupid=1, jobname="later"), "iops > 5000 /s", "invalid"),
        (second_job(groupid=1, jobname="later"), "job[later].iops > 5000 /s", "fail"),
        (PLUS.replace("lat_ns", "untimed"), "latency.max < 1 s", "invalid"),
        (PLUS.replace('"runtime": "1"', '"runtime": "1m", "time_based": ""'), "iops > 1 /s", "invalid"),
        ("\nfio: terminating on signal 2\n" + TEXT, "iops > 1 /s", "invalid"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_verdicts(text, limit, expected):
    assert verdict(text, limit) == expected


@pytest.mark.parametrize("text", [PLUS, TEXT, TERSE], ids=["json", "normal", "terse"])
def test_duration(text):
    assert [verdict(text, "iops > 1 /s", length) for length in ("1 s", "2 s")] == ["pass", "invalid"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEXT.replace("err= 0", "err= 5 (file:io_u.c:1, error=Input/output error)"), "Input/output"),
        (TERSE.replace(";0;0;", ";0;28;", 1), "error 28"),
        (second_job(error=5), "error 5"),
        (second_job(total_err=3), "3 errors"),
        (edited(lambda run: run.update(jobs=[])), "no report"),
        (PLUS + PLUS, "--status-interval"),
        (PLUS[:5000], "truncated"),
        (TEXT.partition("Run status")[0], "truncated"),
        (OLD_TEXT.replace("WRITE: io=61440KB", "WRITE: io=122880KB"), "a report is missing"),
        (OLD_TEXT.replace("[   12]", "[    1]"), "percentiles fall"),
        ("fio: engine libaio not loadable\n", "not loadable"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_refusals(text, cause):
    with pytest.raises(InvalidMeasurement, match=cause):
        read("fio", text)


@pytest.mark.parametrize("seed", range(20))
def test_what_is_made_of_percentiles_holds_the_true_figures(seed):
    chance, every, series = random.Random(seed), [], []
    for _ in range(chance.randint(1, 3)):
        samples = sorted(chance.randint(1, 50) ** 3 for _ in range(chance.randint(1, 300)))
        marks = {Fraction(p): samples[nearest_rank(Fraction(p, 100), len(samples)) - 1] for p in (5, 50, 99)}
        times = Times(samples[0], sum(samples) / len(samples), samples[-1], percentiles=marks)
        series.append(series_of(times, times, len(samples)))
        every += samples
    distribution = Distribution(series, "fio")
    for rank, sample in enumerate(sorted(every), 1):
        assert distribution.at_rank(rank).low <= sample <= distribution.at_rank(rank).high
        fewest, most = distribution.beyond(Fraction(sample))
        assert fewest <= sum(each >= sample for each in every) <= most


@pytest.mark.parametrize("text", [PLUS, TEXT, TERSE], ids=["json", "normal", "terse"])
def test_damage_gives_the_same_figures_or_a_refusal(text):
    whole, chance = read("fio", text), random.Random(7)
    digits = [digit.start() for digit in re.finditer(r"(?<=[\d.])[\d.]", text)]
    for at in chance.sample(digits, 100):
        for damaged in (text[:at], f"{text[:at]}eth0: link is up\n{text[at:]}"):
            with suppress(InvalidMeasurement):
                assert read("fio", damaged) == whole, damaged
        with suppress(InvalidMeasurement):
            read("fio", text[:at] + chance.choice(["9" * 400, "-", "nan", "\n", ";", "²"]) + text[at:])
