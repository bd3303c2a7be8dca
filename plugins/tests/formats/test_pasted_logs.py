"""Logs as people paste them, and the layouts of other versions and options."""

import json
import re

import pytest

from hilbench.errors import InvalidMeasurement
from support import rt_outputs as rt
from support.tool_outputs import FOLDER, TOPIC_HZ, captured, figures, perf_test_csv, perf_test_tables, read

SAMPLES = {name: rt.output(name).decode() for name in rt.NAMES}
SAMPLES |= {path.name: path.read_text() for path in FOLDER.iterdir()}
SAMPLES |= {"ros2.txt": TOPIC_HZ, "perf_test.csv": perf_test_csv(), "perf_test.txt": perf_test_tables()}
HISTOGRAM = SAMPLES["cyclictest-histogram-1.5.txt"]
COMMENTS = """\
# next time, try cyclictest -N -t 9 or oslat -c 7
# iperf3: error - was seen on Monday; press ^C if so
# no new messages came from the old driver
"""


def read_sample(name, text):
    return read(re.split("[-.]", name)[0], text)


@pytest.mark.parametrize(
    "prefix",
    [
        "> ",
        ">",
        ">> ",
        "> > ",
        "> [12:00:01] ",
        "Mar  1 12:00:00 arm run.sh[81]: ",
        "[bench-2] ",
        "bench-1  | ",
    ],
)
def test_a_prefix_on_every_line_changes_nothing(prefix):
    for name, text in SAMPLES.items():
        pasted = "".join(prefix + line for line in text.splitlines(keepends=True))
        assert read_sample(name, pasted) == read_sample(name, text), name


@pytest.mark.parametrize("name", SAMPLES)
def test_comments_and_a_code_fence_change_nothing(name):
    text = SAMPLES[name]
    assert read_sample(name, f"{COMMENTS}```\n{text.rstrip()}\n```\n{COMMENTS}") == read_sample(name, text)


@pytest.mark.parametrize(
    ("lines", "unit"),
    [
        ("$ cyclictest -q -N > out.txt", "ns"),
        ("cyclictest -q --policy fifo -N > out.txt", "ns"),
        ("# sudo taskset -c 1 /usr/bin/cyclictest -qN", "ns"),
        ("# Command: cyclictest -N", "ns"),
        ("# cd /tmp && cyclictest --nsec", "ns"),
        ("/ # ip netns exec a cyclictest -N", "ns"),
        ("[root@arm ~]#cyclictest -N", "ns"),
        ("+ cyclictest -N", "ns"),
        ("root@arm:~# cyclictest \\\n> -q \\\n> -N", "ns"),
        ("$ sudo \\\n  cyclictest -q \\\n  -N", "ns"),
        ("$ cyclictest -q  # not -N this time", "us"),
        ("$ ./run  # was cyclictest -N", "us"),
        ("$ echo try cyclictest -N", "us"),
        ("# cyclictest -N gives finer figures", "us"),
        ("# TODO: cyclictest -N", "us"),
        ("Perhaps we should use cyclictest -N", "us"),
    ],
)
def test_only_a_command_that_was_run_sets_the_unit(lines, unit):
    assert read("cyclictest", f"{lines}\n{HISTOGRAM}").latency.unit == unit


def test_a_command_that_may_be_commented_out_gives_way_to_the_padding():
    assert read("cyclictest", "# cyclictest -N\n" + SAMPLES["cyclictest-quiet.txt"]).latency.unit == "us"


def test_comments_within_a_histogram_change_nothing():
    commented = re.sub(r"(?m)^(?=000002|# Total)", "# Taken on the second board: 2 cores\n", HISTOGRAM)
    assert read("cyclictest", commented) == read("cyclictest", HISTOGRAM)


def test_a_continued_command_is_held_against_the_figures():
    text = "$ pmqtest -q \\\n  -D 1h\n" + SAMPLES["pmqtest-quiet.txt"]
    assert "3600 s" in read("pmqtest", text).faults[0]


@pytest.mark.parametrize("asking", ["CPU list: \t\t0-1,4\n", "$ oslat -q --cpu-list 0-1,4\n"])
def test_a_core_that_oslat_passed_over(asking):
    table = re.sub("CPU list:.*\n", "", SAMPLES["oslat-two-cores.txt"])
    assert len(read("oslat", asking.replace(",4", "") + table).latency.series) == 2
    with pytest.raises(InvalidMeasurement, match="core 4 was asked for and not measured"):
        read("oslat", asking + table)


OLD_UDP = """\
[ ID] Interval           Transfer     Bandwidth       Jitter    Lost/Total Datagrams
[  4]   0.00-2.00   sec  11.9 MBytes  50.0 Mbits/sec  0.112 ms  150/1500 (10%)
[  4] Sent 1500 datagrams
"""
IDLE_SERVER = "Server listening on 5201 (test #2)\n"
STOPPED = "^Ciperf3: interrupt - the server has terminated\n"


@pytest.mark.parametrize("name", ["iperf3-tcp.txt", "iperf3-udp.txt", "iperf3-bidir.txt"])
def test_iperf3_needs_no_last_line(name):
    assert read("iperf3", captured(name).replace("iperf Done.", "").rstrip()) == read(
        "iperf3", captured(name)
    )


@pytest.mark.parametrize("before", ["", "- - - - - - - - -\n"])
def test_an_old_udp_summary_has_the_senders_rate(before):
    found = figures(read("iperf3", before + OLD_UDP))
    assert (found["throughput"], found["throughput.sent"], found["lost"]) == (45e6, 50e6, 150)
    with pytest.raises(InvalidMeasurement, match="saw any datagram"):
        read("iperf3", before + OLD_UDP.replace("0.112 ms  150/", "0.000 ms  0/"))


def test_a_senders_zero_is_unknown_to_a_server_and_a_fault_for_a_client():
    summary = (
        "[  5]   0.00-3.00   sec  0.00 Bytes  0.00 bits/sec        sender\n"
        "[  5]   0.00-3.00   sec  25.0 MBytes  70.0 Mbits/sec      receiver\n"
    )
    found = figures(read("iperf3", "Accepted connection from 127.0.0.1, port 4\n" + summary))
    assert (found["throughput"], "throughput.sent" in found) == (70e6, False)
    with pytest.raises(InvalidMeasurement, match="did not get the server's results"):
        read("iperf3", "Connecting to host 127.0.0.1, port 5201\n" + summary)


def test_a_server_may_be_stopped_only_after_its_test():
    text = captured("iperf3-server.txt")
    assert read("iperf3", text + IDLE_SERVER + STOPPED) == read("iperf3", text)
    with pytest.raises(InvalidMeasurement, match="server has terminated"):
        read("iperf3", text + STOPPED)
    idle = {"start": {"connected": []}, "end": {}, "error": "interrupt - the server has terminated"}
    text = captured("iperf3-tcp.json")
    assert read("iperf3", f"{text}\n{json.dumps(idle)}") == read("iperf3", text)


@pytest.mark.parametrize("count", ["3,45,67,89,012", "3,456,789,012", "3.456.789.012", "3'456'789'012"])
def test_perf_with_any_digit_groups_and_a_table_of_runs(count):
    found = figures(
        read(
            "perf",
            " Performance counter stats for 'app' (2 runs):\n  300.00 msec task-clock\n"
            f"  {count}  instructions\n  # Table of individual measurements:\n"
            "  2.99 (-0.01) #\n  3.01 (+0.01) ##\n  3.00 +- 0.01 seconds time elapsed  ( +-  0.33% )\n",
        )
    )
    assert (found["perf.instructions"], found["cpu"]) == (3456789012, 10)


def test_two_runs_of_perf_with_intervals_are_not_added_up():
    first = captured("perf-interval.txt")
    with pytest.raises(InvalidMeasurement, match="a second run"):
        read("perf", first + re.sub(r"(?<=\.\d{6})\d{3}", "777", first))


@pytest.mark.parametrize(
    "edits",
    [
        {r"07:03:(\d\d)": r"17000000\1"},
        {r"(07:03:\d\d)": r"\1 AM IST"},
        {r"CPU(?= +%usr)": "CPU CORE SOCK NODE", r"(?m)^(\S+ +[01]) ": r"\1    3    0   -1 "},
        {r"(?m)^Average:( +all.*\n)": r"Minimum:\1Maximum:\1Average:\1"},
    ],
    ids=["epoch", "time zone", "topology", "extremes"],
)
def test_sysstat_with_other_columns_and_rows(edits):
    text = plain = captured("mpstat.txt")
    for pattern, replacement in edits.items():
        text, count = re.subn(pattern, replacement, text)
        assert count
    assert read("mpstat", text, "2 s") == read("mpstat", plain, "2 s")


def test_sars_retransmits_keep_their_name():
    assert "tcp.retrans" in read("sar", captured("sar.txt").replace("retrans/s", "retrseg/s")).values


def reports(*rows):
    form = "average rate: 20.000\n\tmin: 0.040s max: {}s std dev: 0.00200s window: {}\n"
    return "".join(form.format(*row) for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        reports(("0.060", 20)) + "^C# ros2 topic hz /b\n" + reports(("0.070", 21)),
        reports(("0.090", 20), ("0.060", 21), ("0.060", 41)),
    ],
)
def test_two_runs_of_topic_hz_whose_window_grows(text):
    with pytest.raises(InvalidMeasurement, match="two runs"):
        read("ros2", text)


def test_a_full_window_is_not_called_a_short_run():
    assert "raise --window" in read("ros2", reports(*[("0.060", 20)] * 30), "30 s").faults[0]


def test_a_table_of_topics():
    table = "topic   rate   min_delta   max_delta   std_dev   window\n=====\n"
    text = "".join(f"Subscribed to [/{name}]\n" for name in "abc")
    text += f"{table}/c  9.000  0.100  0.300  0.01000  9\n\n"
    text += f"{table}/a  2.000  0.400  0.600  0.01000  4\n/c  9.500  0.100  0.300  0.01000  19\n"
    measurement = read("ros2", text)
    found = figures(measurement)
    assert (found["rate[0]"], found["rate[2]"], found["period[2].max"]) == (2, 9.5, 0.3)
    assert {"rate", "rate[1]"} <= measurement.unavailable.keys()
    assert "cut short" in read("ros2", text, "1 min").faults[0]


@pytest.mark.parametrize(("ending", "truncated"), [("\n", False), ("", True)])
def test_a_line_is_called_truncated_only_where_the_file_ends_in_it(ending, truncated):
    with pytest.raises(InvalidMeasurement, match="line 1: the rate is not in a form") as refusal:
        read("ros2", "average rate: 1" + ending)
    assert ("truncated" in str(refusal.value)) == truncated
