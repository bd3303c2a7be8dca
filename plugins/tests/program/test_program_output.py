"""What a program's output turns into. No board is needed for that."""

import json
import math
import subprocess
from collections import Counter
from fractions import Fraction
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from hilbench import InputError, InvalidMeasurement
from hilbench.budget.judge import judge
from hilbench.budget.limit import parse_limit
from hilbench.cli.main import main
from hilbench.extend import JobOutcome, Measurement
from hilbench.measurement.metrics import metric
from hilbench.measurement.own import sampling
from hilbench.workloads import Program


def measured(stdout, stderr="", **settings):
    job = JobOutcome(None, 1, 0, 1.5, {"stdout": stdout.encode(), "stderr": stderr.encode()})
    return Program("./own", **settings).evaluate(SimpleNamespace(jobs={"own": job}))


def finding(measurement, limit):
    (found,) = judge(measurement, [parse_limit(limit, "test")]).findings
    return found


MS = {"units": {"t": "ms"}}


@pytest.mark.parametrize(
    ("stdout", "settings", "limit"),
    [
        ("load time: 1.2 s\n", {}, "load_time == 1200 ms"),
        ("\ufeff[info] up\r\n  \x1b[32mload time (s) = 1.2\x1b[0m\r\n", {}, "load_time == 1.2 s"),
        ("2026-01-02 10:00:00.123 offset: -3 µs\n", {}, "offset == -3 us"),
        ("throughput: 1.2 kops/s\n", {}, "throughput == 1200 ops/s"),
        ("model: yolo\nt: 12\n", MS, "t == 12 ms"),
        ("t: 900 us\nt: 1.5 ms\nt: 2\n", MS, "t.mean < 1467 us"),
        ("t: 900\nt: 1\nt: 2\n", {**MS, "skip_first": 1}, "t.max == 2 ms"),
        ("latency: 3 ms\n", {}, "latency.max == 3 ms"),
        ("t: 1\n", {}, "elapsed == 1.5 s"),
        ("elapsed: 7 s\n", {}, "elapsed == 7 s"),
        ("anything", {"read": "nothing"}, "elapsed == 1.5 s"),
        ('loading\n{"model": {"load": "1.2 s"}}\ndone: 1\n', {}, "model.load == 1.2 s"),
        ('{"debug": true}\ndone: 1\n', {"read": "lines"}, "done == 1"),
        ('{"p": {"value": [3.2, 3.4], "unit": "W"}}', {}, "p.mean == 3.3 W"),
        ('{"t": [12.1]}', MS, "t.count == 1"),
        ('{"t": 1}\n{"t": 3}\n', MS, "t.mean == 2 ms"),
        ('{"t": 1} {"t": 3}\nframe 3: {"t": 5}\n', MS, "t.mean == 3 ms"),
        ('start\n[{"t": 1},\n{"t": 3}]\n', MS, "t.mean == 2 ms"),
        ('{"frames": [{"time": 1}, {"time": 4}]}', {}, "frames.time.max == 4"),
        ('{"layers": [{"name": "conv 1", "time": 3}]}', {}, "layers[conv_1].time == 3"),
        ("[12.1, 11.8]", {}, "samples.min == 11.8"),
        ('{"bad": NaN, "t": 2}', MS, "t == 2 ms"),
        ("3,4\n5,6\n", {"pattern": r"(?P<n>\d+),(?P<t>\d+)", **MS}, "t.mean == 5 ms"),
        ("step-12 ms, done...14 ms\n", {"pattern": r"(?P<t>\d+ ms)"}, "t.mean == 13 ms"),
        ("it took 12.\n", {"pattern": r"took (?P<t>\d+)", **MS}, "t == 12 ms"),
        ("a took 2 ms (x)\nb took 4 ms\n", {"pattern": r"took (?P<t>\S+ ms)"}, "t.mean == 3 ms"),
        (
            "30 f/s at 2 W",
            {"pattern": [r"(?P<f>\d+) f", r"at (?P<p>.*)"], "units": {"f": "FPS"}},
            "f == 30 fps",
        ),
    ],
)
def test_what_is_read(stdout, settings, limit):
    assert finding(measured(stdout, **settings), limit).verdict == "pass"


def test_stdout_and_stderr_are_apart():
    assert str(metric(measured("t: 1\n", "t: 2\n"), "t")) == "1"
    assert str(metric(measured("t: 1\n", "t: 2\n", output="stderr"), "t")) == "2"


@pytest.mark.parametrize(
    ("stdout", "settings", "cause"),
    [
        ("", {}, "no figure in its stdout.*no output"),
        ("error: no camera\n", {}, "no figure in its stdout.*no camera"),
        ("t: 1\n", {"read": "json"}, "no figure"),
        ('{"t": [1, 2', {}, "truncated"),
        ('{"t": 1}\n[{"t": 9', {}, "truncated"),
        ('{"t": 1, "t": 2}', {}, "duplicate key"),
        ("tt: 1\n", {"units": {"ttt": "ms"}}, "gave no ttt in its stdout; did you mean 'tt'"),
        ("t: 1 W\n", MS, "1 W is not a time"),
        ("t: 1\nt: 2\n", {**MS, "skip_first": 2}, "no samples"),
        ("t: 1\n", {"pattern": r"(?P<fps>\d+) fps"}, "gave no fps"),
        ("1 ms\n912.5 ms\n", {"pattern": r"(?P<t>\d+ ms)"}, "only '5 ms' of '912.5 ms'"),
        ("1,002 ms\n", {"pattern": r"(?P<t>[\d.]+ ms)"}, "only '002 ms' of '1,002 ms'"),
        ("1.2e+03 ms\n", {"pattern": r"(?P<t>[\d.]+ ms)"}, "only '03 ms' of '1.2e"),
        ("at -5 °C\n", {"pattern": r"(?P<t>\d+ °C)"}, "only '5 °C' of '-5 °C'"),
        ("fps 3e-05\n", {"pattern": r"fps (?P<fps>[\d.]+)"}, "only '3' of '3e-05'"),
        ("took 1,200\n", {"pattern": r"took (?P<t>\d+)"}, "only '1' of '1,200'"),
        ('{"debug": 1}\nt: 1\n', MS, "gave no t .* set read='lines'"),
        ("t: 1\n", {"output": "result.json"}, "did not write result.json"),
    ],
)
def test_bad_output_is_invalid(stdout, settings, cause):
    with pytest.raises(InvalidMeasurement, match=cause):
        measured(stdout, **settings)


@pytest.mark.parametrize(
    ("stdout", "limit", "cause"),
    [
        *(
            (f"t: 1 ms\nt: {bad}\n", "t.max < 1 s", "sample 2 of 2")
            for bad in ("nan ms", "12,5 ms", "failed", "")
        ),
        ("t: 1 ms\nt: 900\n", "t.max < 1 s", "in ms and no unit"),
        ("t: 1 ms\nt: 900 ms (slow)\n", "share(t > 5 ms) < 50 %", "sample 2 of 2"),
        ("latency: 1 ms\nlatency: -1 ms\n", "latency.max < 1 s", "negative"),
        ("t: 1 ms\nt: 900 ms\nt.max: 2 ms\n", "t.max < 5 ms", "so were the samples t"),
        ("latency: 900 ms\nlatency.max: 2 ms\n", "latency.max < 5 ms", "so were the samples latency"),
        ("cpu: 3\n", "cpu < 400 %", "kept for a share"),
        *((f'{{"t": {bad}, "ok": 1}}', "t < 1", "not a") for bad in ("null", "false", "NaN", '"-"', "1e200")),
        ('{"t": [], "ok": 1}', "t.max < 1", "no samples"),
        ('{"t": [1, 2, 3]}', "t.p99 < 5", "too short"),
    ],
)
def test_a_bad_figure_is_never_a_zero_or_left_out(stdout, limit, cause):
    found = finding(measured(f"ok: 1\n{stdout}"), limit)
    assert found.verdict == "invalid"
    assert cause in found.message


@pytest.mark.parametrize(
    ("stdout", "limit", "remedy"),
    [("fps: 30\nfps: 2\n", "fps > 5", "as fps.min"), ("t: 1 ms\n", "t.max < 1 s", "t is a single figure")],
)
def test_samples_and_a_single_figure_are_told_apart(stdout, limit, remedy):
    with pytest.raises(InputError, match=remedy):
        finding(measured(stdout), limit)


def test_a_time_below_zero_is_pointed_out():
    (note,) = measured("t: 3 ms\nt: -1 ms\ncold: -5 °C\n").notes
    assert note.startswith("t is as low as -1 ms")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"command": " "}, "empty"),
        ({"pattern": r"(\d+)"}, "names no figure"),
        ({"pattern": "("}, "not a regular expression"),
        ({"units": {"t": "msek"}}, "not a unit"),
        ({"output": "../out"}, "no folder"),
        ({"unit": "ms"}, "no setting 'unit'; use units"),
    ],
)
def test_bad_settings(settings, cause):
    with pytest.raises(InputError, match=cause):
        Program(**{"command": "./own", **settings})


NUMBERS = st.floats(-1e9, 1e9).filter(lambda x: not 0 < abs(x) < 1e-9) | st.integers(-50, 50).map(
    lambda n: n * 10
)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(NUMBERS, min_size=1, max_size=30), st.integers(1, 99), st.data())
def test_percentiles_and_shares_are_those_of_the_samples(samples, percent, data):
    measurement = Measurement.model_validate_json(measured(json.dumps({"x": samples})).model_dump_json())
    rank = math.ceil(Fraction(percent * len(samples), 100))
    assert metric(measurement, f"x.p{percent}").value == sorted(samples)[rank - 1]
    edge = data.draw(st.sampled_from(samples) | NUMBERS)
    for sign, hits in (">=", sum(x >= edge for x in samples)), (">", sum(x > edge for x in samples)):
        assert metric(measurement, f"share(x {sign} {edge!r})").value == pytest.approx(
            100 * hits / len(samples)
        )


def test_very_many_values_give_a_range_that_holds_the_percentile(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_BUCKETS", 100)
    spread = sampling.distribution(Counter(number / 100 for number in range(1, 10_001)), "ms")
    measurement = Measurement(tool="own", distributions={"t": spread})
    assert len(spread.series[0].histogram.counts) <= 100
    verdicts = [finding(measurement, f"t.p55 < {limit} ms").verdict for limit in (50, 54.99, 55, 60)]
    assert verdicts == ["fail", "invalid", "invalid", "pass"]


FIXED = "benchmark[BM_fixed_int_/iterations_4/manual_time]"


def run_benchmark(bench, *options, **variables):
    command = [bench, "--benchmark_format=json", "--benchmark_filter=sized|fixed", *options]
    return subprocess.run(command, capture_output=True, text=True, env=variables, check=False).stdout


@pytest.mark.parametrize(
    "options",
    [[], ["--benchmark_repetitions=3"], ["--benchmark_repetitions=3", "--benchmark_report_aggregates_only"]],
)
def test_google_benchmark(bench, options, tmp_path):
    text = run_benchmark(bench, *options)
    misses = "benchmark[BM_sized/64/min_time_0.010].misses"
    measurement = measured(text, units={misses: "B"})
    assert str(metric(measurement, misses)) == "0 B"
    runs = [run for run in json.loads(text)["benchmarks"] if run["run_name"].startswith("BM_sized/64/")]
    expected = next(run for run in runs if not options or run.get("aggregate_name") == "mean")
    for key, unit in (
        ("real_time", "ns"),
        ("cpu_time", "ns"),
        ("bytes_per_second", "B/s"),
        ("items_per_second", "Hz"),
    ):
        found = metric(measurement, f"benchmark[BM_sized/64/min_time_0.010].{key}")
        assert found.to(unit) == pytest.approx(expected[key])
    if len(options) == 1:
        assert metric(measurement, f"{FIXED}.real_time.count").value == 3
    (tmp_path / "out.json").write_text(text)
    for limit, status in ("== 125 ms", 0), ("< 125 ms", 1):
        arguments = ["check", "google-benchmark", str(tmp_path / "out.json"), f"{FIXED}.real_time {limit}"]
        assert CliRunner().invoke(main, arguments).exit_code == status


def test_a_benchmark_that_failed_or_was_skipped_gives_no_zero(bench):
    text = run_benchmark(bench, NO_CAMERA="1")
    assert "failed: no camera" in measured(text).faults[0]
    # The keys of the later versions' SkipWithMessage.
    skipped = measured(text.replace("error_occurred", "skipped").replace("error_message", "skip_message"))
    assert "was skipped: no camera" in finding(skipped, f"{FIXED}.real_time < 1 s").message
    with pytest.raises(InvalidMeasurement, match=r"no figure|no benchmark ran"):
        measured(run_benchmark(bench, "--benchmark_filter=nothing"))
