import re

import pytest

from hilbench.errors import InvalidMeasurement
from hilbench.measurement import reading
from hilbench.measurement.names import parse_metric
from support.tool_outputs import SECONDS, figures, perf_test_csv, perf_test_json, perf_test_tables, read

each_layout = pytest.mark.parametrize("write", [perf_test_json, perf_test_csv, perf_test_tables])
SILENCE = (0, 0, 0, 0)


@each_layout
def test_seconds_are_pooled_by_their_counts(write):
    measurement = read("perf_test", write([(100, 0.2, 0.5, 3.0), *SECONDS[1:], (150, 0.2, 0.4, 1.0)]))
    found = figures(measurement)
    assert [found[f"latency.{name}"] for name in ("min", "mean", "max", "count")] == [0.1, 0.4625, 3, 400]
    assert (found["cpu"], found["rate"]) == pytest.approx((25, 100), rel=1e-3)
    assert (found["throughput"], found["rss.max"]) == pytest.approx((800_000, 20480), rel=1e-3)
    assert measurement.faults == []


@each_layout
def test_cumulative_rows_are_not_pooled_again(write):
    options = {} if write is perf_test_json else {"version": "0a1b2c3"}
    seconds = [(100, 0.1, 2.0, 9.0), *[(100, 0.1, 0.4, 1.0)] * 7]
    found = figures(read("perf_test", write(seconds, cumulative=True, **options)))
    assert (found["latency.mean"], found["latency.count"]) == (0.6, 800)


def test_a_short_widening_log_gets_the_worse_of_its_two_means():
    seconds = [(100, 0.2, 0.3, 1.0), (100, 0.1, 0.9, 2.0)]
    assert figures(read("perf_test", perf_test_csv(seconds, version="0a1b2c3")))["latency.mean"] == 0.9
    assert figures(read("perf_test", perf_test_csv(seconds, version="2.3.0")))["latency.mean"] == 0.6
    assert figures(read("perf_test", perf_test_json(seconds)))["latency.mean"] == 0.6


@each_layout
def test_one_message_a_second_reads_as_a_rate_of_zero_and_still_counts(write):
    found = figures(read("perf_test", write([(1, 2, 2, 2), (1, 7, 7, 7), (1, 3, 3, 3)])))
    assert (found["latency.count"], found["latency.mean"], found["latency.max"]) == (3, 4, 7)


@each_layout
@pytest.mark.parametrize(("lost", "shown"), [(1, 0), (5, 8)])
def test_losses_are_only_a_lower_bound(write, lost, shown):
    measurement = read("perf_test", write(lost=lost))
    assert figures(measurement)["lost.at_least"] == shown
    assert figures(measurement).get("lost") == (shown or None)
    losses = measurement.ranges["lost"]
    assert losses.low.value <= 2 * lost <= losses.high.value


@each_layout
def test_no_samples(write):
    with pytest.raises(InvalidMeasurement, match="no latency samples"):
        read("perf_test", write([SILENCE] * 3))


@each_layout
def test_runs_that_fall_short(write):
    assert (
        "3.0006 s of 30 s" in read("perf_test", write(runtime=30).partition("Maximum runtime r")[0]).faults[0]
    )
    assert "cut short" in read("perf_test", write(), "4 s").faults[0]
    assert read("perf_test", write(), "3 s").faults == []
    assert (
        "no message arrived in the last 4 s" in read("perf_test", write([*SECONDS, *[SILENCE] * 4])).faults[0]
    )


@pytest.mark.parametrize("separator", [";", "\t", '","'])
def test_a_csv_that_a_spreadsheet_saved_again(separator):
    quote = '"' * ('"' in separator)
    lines = re.sub(",\t+", separator, perf_test_csv(runtime=9)).splitlines()
    saved = "".join(f"{quote}{line}{quote}\n" for line in lines)
    assert read("perf_test", saved) == read("perf_test", perf_test_csv(runtime=9))
    with pytest.raises(InvalidMeasurement, match="decimal comma"):
        read("perf_test", saved.replace("0.5", "0,5"))


def test_a_missing_row():
    lines = perf_test_csv().splitlines(keepends=True)
    assert "rows are missing" in read("perf_test", "".join(lines[:-2] + lines[-1:])).faults[0]


@pytest.mark.parametrize("with_header", [True, False])
@pytest.mark.parametrize("name", ["latency.max", "latency[0].mean", "jitter.max", "rate"])
def test_a_copy_from_the_screen_answers_nothing_about_latency(with_header, name):
    header, *_, last = perf_test_tables().split("  run time\n")
    measurement = read("perf_test", header * with_header + last)
    with pytest.raises(InvalidMeasurement, match="only the last 1 s of 3 s"):
        reading.read(measurement, parse_metric(name))
    assert reading.read(measurement, parse_metric("rss.max")).span.low == 20480 * 1024


def test_clocks_that_differ():
    with pytest.raises(InvalidMeasurement, match="negative"):
        read("perf_test", perf_test_json([(100, -4, -3, 1)]))
