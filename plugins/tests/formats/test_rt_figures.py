"""What the rt-tests readers make of whole outputs."""

import pytest

from hilbench.errors import InputError, InvalidMeasurement
from support.rt_outputs import NAMES, figures, output, read

FIGURES = {
    "cyclictest-histogram-1.5.txt": [(60, 9, 15, 26), (60, 12, 16, 30)],
    "cyclictest-histogram-2.10.txt": [(996, 8, 27, 4639)],
    "cyclictest-live.txt": [(40, 12, 15, 29), (26, 8, 18, 38)],
    "cyclictest-ns.txt": [(100, 12898, 20670, 37267)],
    "cyclictest-quiet.txt": [(1000, 8, 16, 146), (667, 8, 16, 47)],
    "cyclictest-samples-summary.txt": [(20, 22, 26, 32)],
    "cyclictest-samples.txt": [(20, 13, 16.6, 23)],
    "cyclictest-stall.txt": [(799, 8, 1523, 1201010)],
    "cyclictest.json": [(100, 13, 29.53, 220)],
    "oslat-narrow-2.10.txt": [(33750693, 0.02, None, 1735.242)],
    "oslat-two-cores.txt": [(21612672, 1, 1.022, 12126), (15797945, 1, 1.03, 13416)],
    "oslat.json": [(21612672, 1, 1.022324, 12126), (15797945, 1, 1.03045, 13416)],
    "pmqtest-quiet.txt": [(912, 4, 23, 90), (620, 4, 28, 1678)],
    "pmqtest.json": [(912, 4, 23.25, 90), (620, 4, 27.95, 1678)],
    "ptsematest-live-1.5.txt": [(160, 5, 20, 609), (129, 3, 17, 101)],
    "signaltest-live.txt": [(50, 27, 39, 80), (50, 27, 844, 10223), (50, 28, 844, 10237)],
    "signaltest.json": [(50, 27, 39.78, 80), (50, 27, 844.5, 10223), (50, 28, 844.2, 10237)],
}


def series(name, data=None, **hints):
    return read(name, data, **hints).latency.series


@pytest.mark.parametrize("name", NAMES)
def test_figures_are_as_the_file_gives_them(name):
    measurement = read(name)
    assert figures(measurement) == FIGURES[name]
    assert measurement.faults == []
    assert [each.name for each in measurement.unobserved] == ["complete"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("T: 0 (12345) P:99 I:1000 C:43200000 Min:      2 Act:59932 Avg:10000 Max:30148285", 30148285),
        ("T: 0 ( 1234) P:99 I:1000 C:   1000 Min:      2 Act:    3 Avg:    4 Max:      55 SMI:       7", 55),
        ("T: 0 ( 1234) P:99 I:1000 C: 1000 Min: 2 Act: 3 Avg: 4 Max: 55", 55),
        ("T: 0 ( 1234) P:99 I:1000 C:   1000 Min:       2 Act:     3 Avg:     4 Max:    55", 55),
        ("T:0 (1234)\tP:99\tI:1000\tC:1000\tMin:2\tAct:3\tAvg:4\tMax:55", 55),
        ("T: 0 ( 1234) P:99 I:1000 C:  10000 Min:      2 Act:    3 Avg:    4 Max:10584", 10584),
    ],
    ids=["fields touch", "smi", "spaces squeezed by a web page", "by hand", "tabs", "too large to be cut"],
)
def test_padding_may_vanish(line, expected):
    assert series("cyclictest", f"{line}\n".encode())[0].max == expected


TYPED = "# Histogram\n5 90\n9 8\n# Total: 98\n# Min Latencies: 5\n# Avg Latencies: {}\n# Max Latencies: 40\n"


@pytest.mark.parametrize(("printed", "mean"), [(5, 5), (6, 6), (20, None)])
def test_a_histogram_without_padding_and_a_mean_that_it_belies(printed, mean):
    typed = TYPED.format(printed) + "# Histogram Overflows: 2\n"
    assert figures(read("cyclictest", typed.encode())) == [(100, 5, mean, 40)]


@pytest.mark.parametrize("stamp", [b"[   12.345678] ", b"[12.345] "])
@pytest.mark.parametrize("name", ["cyclictest-histogram-1.5.txt", "pmqtest-quiet.txt"])
def test_seconds_before_every_line_are_a_loggers(name, stamp):
    assert read(name, b"".join(stamp + line for line in output(name).splitlines(True))) == read(name)


def test_a_row_may_follow_a_prompt():
    name = "cyclictest-quiet.txt"
    assert read(name, output(name).replace(b"T: 0", b"root@board:~# T: 0")) == read(name)


def test_only_a_text_mean_of_cyclictest_and_signaltest_is_truncated():
    truncated = {name for name in NAMES if series(name)[0].mean_truncated}
    texts = {name for name in NAMES if name.startswith(("cyclictest-", "signaltest-"))}
    assert truncated == texts - {"cyclictest-samples.txt"}


def test_only_signaltests_first_thread_counts():
    for name in ("signaltest-live.txt", "signaltest.json"):
        assert [bool(one.excluded) for one in series(name)] == [False, True, True]


@pytest.mark.parametrize(
    ("name", "buckets", "overflows"),
    [
        ("cyclictest-histogram-1.5.txt", 20, [7, 12]),
        ("cyclictest-histogram-2.10.txt", None, [143]),
        ("cyclictest.json", 40, [9]),
        ("cyclictest-samples-summary.txt", None, [0]),
        ("oslat-two-cores.txt", 7, [1393, 1178]),
        ("oslat-narrow-2.10.txt", 11, [533]),
    ],
)
def test_a_histogram_and_its_overflows_hold_every_sample(name, buckets, overflows):
    assert [one.histogram.overflows for one in series(name)] == overflows
    for one in series(name):
        assert one.histogram.buckets == buckets
        assert sum(one.histogram.counts.values()) + one.histogram.overflows == one.count


def test_oslats_labels_are_upper_edges():
    histogram = series("oslat-narrow-2.10.txt")[0].histogram
    assert (histogram.width, histogram.rounds_up, histogram.counts[2]) == (0.5, True, 26)


def test_a_footer_without_rows_gives_no_distribution():
    footer = b"".join(line for line in output("cyclictest-stall.txt").splitlines(True) if line[:1] == b"#")
    (thread,) = series("cyclictest", footer)
    assert (thread.count, thread.max, thread.histogram) == (799, 1201010, None)


def test_samples_that_the_summary_does_not_bear_out_give_no_distribution():
    overwritten = output("cyclictest-samples-summary.txt").replace(b":      32", b":      25", 99)
    overwritten = overwritten.replace(b"Max:      25", b"Max:      32")
    (thread,) = series("cyclictest", overwritten)
    assert (thread.max, thread.histogram) == (32, None)


def test_text_and_json_of_one_run_may_share_a_log():
    both = output("pmqtest-quiet.txt") + b"# cat pmqtest.json\n" + output("pmqtest.json")
    assert [one.max for one in series("pmqtest", both)] == [90, 1678]


def test_the_unit_comes_from_the_padding_or_the_user():
    assert read("cyclictest-ns.txt").latency.unit == "ns"
    assert read("cyclictest-stall.txt").latency.unit == "us"
    assert read("cyclictest-stall.txt", unit="ns").latency.unit == "ns"
    assert read("cyclictest-quiet.txt", unit="ns").latency.unit == "ns"
    assert read("cyclictest-ns.txt", unit="us").latency.unit == "us"
    wide = b"T: 0 (1) P:99 I:1000 C:    1000 Min:       2 Act:       3 Avg:       4 Max:      55\n"
    assert read("cyclictest", wide).latency.unit == "us"


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("cyclictest-stall.txt", "ms"),
        ("cyclictest.json", "ns"),
        ("oslat.json", "ns"),
        ("pmqtest-quiet.txt", "ns"),
        ("signaltest.json", "ns"),
    ],
)
def test_a_unit_that_cannot_be_right_is_refused(name, unit):
    with pytest.raises(InputError, match=unit):
        read(name, unit=unit)


@pytest.mark.parametrize(
    "name",
    ["cyclictest-quiet.txt", "cyclictest-histogram-2.10.txt", "oslat.json", "pmqtest-quiet.txt"],
)
def test_a_run_is_held_against_the_duration(name):
    whole = read(name, duration="1 s")
    assert whole.faults == []
    assert not any("--duration" in each.detail for each in whole.unobserved)
    (fault,) = read(name, duration="2 s").faults
    assert "cut short" in fault


def test_a_stall_is_missed_periods_and_not_an_early_end():
    assert read("cyclictest-stall.txt", duration="2 s").faults == []
    assert series("cyclictest-stall.txt")[0].missed == 1201
    assert "cut short" in read("cyclictest-stall.txt", duration="3 s").faults[0]


def test_a_histogram_with_an_unknown_interval_needs_its_command():
    name = "cyclictest-histogram-2.10.txt"
    data = output(name).replace(b"04639", b"00939").replace(b"Latencies: 00027", b"Latencies: 00024")
    assert "cannot be checked" in read(name, data, duration="0.2 s").faults[0]
    echoed = b"root@board:~# cyclictest -mq -i200 -h 30\n" + data
    assert read(name, echoed, duration="0.2 s").faults == []
    assert "cut short" in read(name, echoed, duration="1 s").faults[0]


QUIET = output("cyclictest-quiet.txt")


@pytest.mark.parametrize(
    ("name", "data", "sign"),
    [
        ("cyclictest", QUIET.replace(b"T: 0", b"^CT: 0"), "^C"),
        ("cyclictest", output("cyclictest-live.txt") + b"^Croot@board:~# ", "^C"),
        ("cyclictest", QUIET + b"# Thread Ids: 06034\n# Break thread: 6034\n# Break value: 146\n", "-b"),
        ("cyclictest", b"$ sudo cyclictest -q -t2 --duration=12h | tee log\n" + QUIET, "43200 s"),
        ("cyclictest", output("cyclictest.json").replace(b"-l100", b"-l100000"), "100000 loops"),
        ("cyclictest", b"# cyclictest current status:\n" + QUIET.split(b"\n", 1)[1], "running totals"),
        ("pmqtest", output("pmqtest.json").replace(b"-t2", b"-t2 -b1000"), "-b"),
    ],
    ids=["^C", "^C live", "break", "echoed duration", "JSON loops", "SIGUSR1", "silent break"],
)
def test_a_log_that_shows_an_early_end_is_not_trusted(name, data, sign):
    (fault,) = read(name, data).faults
    assert sign in fault


def test_an_interrupt_is_harmless_if_the_run_lasted_or_it_ended_another_command():
    assert read("cyclictest", QUIET.replace(b"T: 0", b"^CT: 0"), duration="1 s").faults == []
    assert read("cyclictest", b"^C\n# cyclictest -q -t2\n" + QUIET + b"# fg\nstress\n^C\n").faults == []


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("cyclictest", b"", "empty"),
        ("cyclictest", b"cyclictest V 2.40\nUsage:\ncyclictest <options>\n", "usage text"),
        ("cyclictest", b"Unable to change scheduling policy!\n", "SCHED_FIFO"),
        ("svsematest", b"ftok: No such file or directory\n", "full path"),
        ("oslat", b"FATAL: oslat: numa_parse_cpustring_all failed.\n", "CPU that does not exist"),
        ("cyclictest", b"".join(output("cyclictest-live.txt").splitlines(True)[:5]), "no samples"),
        (
            "cyclictest",
            output("cyclictest.json").replace(b"29.53", b"-nan").replace(b": 100,", b": 0,"),
            "no samples",
        ),
        ("cyclictest", output("cyclictest.json").replace(b"-q", b'"'), "command line unescaped"),
        ("pmqtest", output("pmqtest-quiet.txt").rsplit(b", Min", 1)[0] + b" (not yet ready)\n", "no samples"),
        ("cyclictest", QUIET.replace(b"Min:      8", b"Min:     -8"), "negative"),
        ("cyclictest", output("signaltest-live.txt"), "output of signaltest"),
        ("sigwaittest", output("pmqtest.json"), "output of pmqtest"),
        ("oslat", QUIET, "no oslat results"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause(name, data, cause):
    with pytest.raises(InvalidMeasurement, match=cause):
        read(name, data)
