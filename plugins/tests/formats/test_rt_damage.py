"""A damaged rt-tests output gives the same figures as the whole one, or a refusal. Never smaller ones."""

import random
import re
from contextlib import suppress
from itertools import product

import pytest

from hilbench.errors import HilbenchError, InvalidMeasurement
from support.rt_outputs import NAMES, output, read

KERNEL_LINES = [
    b"[  123.456789] usb 1-1: new high-speed USB device number 2\n",
    b"\r\n[12345.678901] sched: RT throttling activated\r\n",
    b"hrtimer: interrupt took 4321 ns\n",
]
# These are also a whole run's output when cut after a line: that of fewer threads, or of a shorter run.
OPEN_ENDED = re.compile("live|cyclictest-quiet|samples")


def outcome(name, data):
    try:
        return read(name, data).latency
    except InvalidMeasurement:
        return None


def summary(latency):
    return [(one.count, one.min, one.max) for one in latency.series]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.exhaustive
def test_cut_at_every_byte(name):
    data, whole = output(name), read(name).latency
    for end in range(len(data)):
        cut = outcome(name, data[:end])
        if cut in (None, whole):
            continue
        assert OPEN_ENDED.search(name), data[:end]
        last_line = re.sub(rb"\x1b\[\d+A", b"", data[:end].rpartition(b"\n")[2])
        assert not last_line.strip() or data[end] == ord("\n"), data[:end]


@pytest.mark.parametrize(
    "name", ["cyclictest-quiet.txt", "cyclictest-histogram-2.10.txt", "pmqtest-quiet.txt"]
)
def test_a_cut_figure_is_noticed_even_with_a_newline_after_it(name):
    data, whole = output(name), read(name).latency
    last = list(re.finditer(rb"(?:Max:?|Overflows:) +(\d+)", data))[-1]
    for end in range(last.start(1), last.end(1)):
        assert outcome(name, data[:end] + b"\r\n") in (None, whole), data[:end]


@pytest.mark.parametrize("message", KERNEL_LINES)
@pytest.mark.parametrize("padding", [b" ", b"   ", b"       "])
def test_a_split_is_noticed_whatever_the_padding(padding, message):
    line = b"T: 0 (1) P:99 I:1000 C: 1000 Min: 2 Act: 3 Avg: 4 Max:" + padding
    assert outcome("cyclictest", line + b"30" + message + b"6\n") is None


@pytest.mark.parametrize("name", ["cyclictest-live.txt", "ptsematest-live-1.5.txt"])
def test_a_last_frame_that_lacks_a_thread_is_refused(name):
    lines = output(name).splitlines(keepends=True)
    for lost in (1, 2, 3):
        with pytest.raises(InvalidMeasurement, match="truncated"):
            read(name, b"".join(lines[:-lost]))


def test_an_echoed_command_reveals_a_cut_between_lines():
    first_thread = b"".join(output("cyclictest-quiet.txt").splitlines(keepends=True)[:2])
    with pytest.raises(InvalidMeasurement, match="asks for -t 2"):
        read("cyclictest", b"# cyclictest -q -t 2\n" + first_thread)
    with pytest.raises(InvalidMeasurement, match="lacks the histogram"):
        read("cyclictest", b"# cyclictest -t 2 -h 100\n" + output("cyclictest-live.txt"))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.exhaustive
def test_a_kernel_message_at_every_byte(name):
    data, whole = output(name), read(name).latency
    for at, message in product(range(len(data) + 1), KERNEL_LINES[: 1 if name.endswith("json") else 3]):
        mixed = data[:at] + message + data[at:]
        split = outcome(name, mixed)
        if split and "samples-summary" in name and split.series[0].histogram is None:
            assert summary(split) == summary(whole), mixed
        else:
            assert split in (None, whole), mixed


@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith(".txt")])
def test_kernel_messages_between_lines_change_nothing(name):
    mixed = output(name).replace(b"\n", b"\n" + KERNEL_LINES[0])
    assert read(name, mixed) == read(name)


@pytest.mark.parametrize("name", NAMES)
def test_other_commands_in_the_session_change_nothing(name):
    before, after = b"$ cat notes\nMax: 70 allowed\n$ ./run\n", b"root@board:~# echo $?\n0\n"
    assert read(name, before + output(name) + after) == read(name)


def test_a_split_in_an_earlier_frame_changes_nothing():
    name = "cyclictest-live.txt"
    mixed = output(name).replace(b"Max:      21", b"Max:      2" + KERNEL_LINES[0] + b"1")
    assert read(name, mixed) == read(name)


@pytest.mark.parametrize("before", [b"Max:30148285", b"Max:301482"])
def test_a_figure_too_long_for_padding_cannot_be_split_unseen(before):
    line = b"T: 0 (18452) P:90 I:1000 C:    699 Min:  10017 Act:   11423 Avg:  449669 Max:301482854\n"
    with pytest.raises(InvalidMeasurement, match="split by a kernel message"):
        read("cyclictest", line.replace(before, before + KERNEL_LINES[1]))


@pytest.mark.parametrize("name", ["cyclictest-histogram-1.5.txt", "oslat-two-cores.txt"])
def test_a_lost_bucket_row_is_noticed(name):
    lines = output(name).splitlines(keepends=True)
    for lost in range(len(lines)):
        rest = outcome(name, b"".join(lines[:lost] + lines[lost + 1 :]))
        assert rest is None or summary(rest) == summary(read(name).latency), lines[lost]


@pytest.mark.parametrize(("first", "second"), [p for p in product(NAMES, NAMES) if p[0][:5] == p[1][:5]])
def test_two_runs_in_one_log_never_give_the_better_one(first, second):
    both = outcome(first, output(first) + b"root@board:~# \n" + output(second))
    worst = max(read(name).latency.series[0].max for name in (first, second))
    assert both is None or both.series[0].max == worst


def test_the_line_of_a_second_run_is_named():
    again = output("pmqtest-quiet.txt").replace(b"ID66", b"ID77").replace(b"Max   90", b"Max   99")
    with pytest.raises(InvalidMeasurement, match="line 7: a second run"):
        read("pmqtest", output("pmqtest-quiet.txt") + again)


PIECES = [
    b"0",
    b"-1",
    b"9" * 5000,
    b"1e999",
    b"0.0001",
    b"nan",
    b"null",
    b"[]",
    b"{}",
    b'"x"',
    b"\xff",
    b"\n",
]


def mutated(data, chance):
    for _ in range(chance.randint(1, 3)):
        numbers = list(re.finditer(rb"[\d.]+", data))
        if numbers and chance.random() < 0.6:
            start, end = chance.choice(numbers).span()
        else:
            start = chance.randrange(len(data) + 1)
            end = start + chance.choice([0, 1, 5, 80])
        donor = chance.choice(output(chance.choice(NAMES)).splitlines(keepends=True))
        piece = chance.choice([*PIECES, b"", donor, chance.randbytes(3), b"9" * 19, b"000000", b"00000"])
        data = data[:start] + piece + data[end:]
    return data


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.exhaustive
def test_fuzzed_output_raises_only_our_errors(name):
    chance = random.Random(name)
    for _ in range(400):
        data = mutated(output(name), chance)
        with suppress(HilbenchError):
            measurement = read(name, data, duration=chance.choice([None, "1 s"]))
            for series in measurement.latency.series:
                assert series.excluded or (series.count > 0 and 0 <= series.min <= series.max), data
