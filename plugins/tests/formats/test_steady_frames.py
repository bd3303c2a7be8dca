"""Passing over the steady frames of a live display changes no figure, no refusal and no line number."""

import random
import re
from collections import Counter

import pytest

from hilbench.errors import InvalidMeasurement
from hilbench.workloads.formats import read_file, read_output
from hilbench.workloads.formats.rt import frames, steady
from support.rt_outputs import output

HEADINGS = {
    "cyclictest": "policy: fifo: loadavg: 2.36 1.78 0.86 3/165 18441          \n",
    "signaltest": "2.17 1.73 1.13 4/223 6542          \n",
}
OTHER_LINES = [
    "[  12.345678] usb 1-1: reset\n",
    "^C\n",
    "123\n",
    '{"thread":\n',
    "}\n",
    "# /dev/cpu_dma_latency set to 0us\n",
    "# Histogram\n",
    "cyclictest current status:\n",
    "       0:       0:      20\n",
    "root@board:~# cyclictest -D 1h\n",
    output("cyclictest-histogram-2.10.txt").decode(),
]
DRESSES = [
    lambda line: line,
    lambda line: line.replace("\n", "\r\n"),
    lambda line: f"\x1b[32m{line}".replace("\n", "\x1b[0m\n"),
    lambda line: f"[2024-05-01 10:00:00.123] {line}",
    lambda line: f"> {line}",
]


def live_lines(rng, tool, count, threads):
    width, lines = rng.choice([5, 8]), []
    most, samples = [20] * threads, rng.choice([0, 9_999_900])
    for _ in range(count):
        samples += rng.choice([0, 10, 10])
        lines += [f"\x1b[{threads + 2}A{HEADINGS[tool]}", "\n"]
        for thread in range(threads):
            most[thread] += rng.choice([0, 0, 0, 7])
            interval = "I:1000 " if tool == "cyclictest" else ""
            lines.append(
                f"T:{thread:2} ({4000 + thread:5}) P:99 {interval}C:{samples:7} Min:{6:7}"
                f" Act:{rng.randrange(6, 20):{width}} Avg:{16:{width}} Max:{most[thread]:8}\n"
            )
    return lines


def damage(rng, lines):
    at = rng.randrange(len(lines))
    line, place = lines[at], rng.randrange(len(lines[at]) + 1)
    match rng.randrange(11):
        case 0:
            lines.insert(at, rng.choice(OTHER_LINES))
        case 1:
            lines[at] = line[:place] + rng.choice(OTHER_LINES) + line[place:]
        case 2:
            lines[at] = line[:place] + line[place + rng.randrange(1, 4) :]
        case 3:
            lines[at] = line[:place] + rng.choice("0189 -x") + line[place + 1 :]
        case 4:
            lines[at:] = [line[:place]]
        case 5:  # a second run
            lines += lines[:at]
        case 6:
            lines[at:] = [re.sub(" +", " ", each) for each in lines[at:]]
        case 7:
            lines[at:] = [each for each in lines[at:] if not each.startswith("T: 1")] or [line]
        case 8:
            lines[at:] = [re.sub(r"(Act|Avg): *\d+", r"\1:123456789", each) for each in lines[at:]]
        case _:
            field = rng.choice([r"(C:) *\d+", r"(Max:) *\d+", r"(\() *\d+"])
            lines[at] = re.sub(field, rf"\g<1>{rng.choice([0, 21, 88_888_888]):8}", line)


def outcome(tool, data):
    try:
        return read_output(tool, data)
    except InvalidMeasurement as error:
        return str(error)


@pytest.fixture
def lines_read(monkeypatch):
    numbers, take = [], frames.ThreadLines.take

    def counting(self, number, line):
        numbers.append(number)
        return take(self, number, line)

    monkeypatch.setattr(frames.ThreadLines, "take", counting)
    return numbers


@pytest.mark.parametrize("tool", HEADINGS)
def test_the_shortcut_agrees_with_reading_every_line(tool, monkeypatch, lines_read):
    seen = Counter()
    for seed in range(300):
        rng = random.Random(seed)
        lines = live_lines(rng, tool, rng.randrange(5, 50), rng.randrange(1, 4))
        for _ in range(rng.randrange(4)):
            damage(rng, lines)
        data = "".join(map(rng.choice(DRESSES), lines)).encode()
        monkeypatch.setattr(steady, "_LONGEST_STRETCH", 0)
        lines_read.clear()
        expected, every_line = outcome(tool, data), len(lines_read)
        monkeypatch.setattr(steady, "_LONGEST_STRETCH", rng.choice([900, 2000, 2**16]))
        lines_read.clear()
        assert outcome(tool, data) == expected, f"seed {seed}"
        seen[isinstance(expected, str), len(lines_read) < every_line] += 1
    assert min(seen[True, True], seen[False, True]) > 15, "too few logs took the shortcut"


@pytest.mark.parametrize("dress", DRESSES)
def test_few_lines_of_a_long_log_are_read_alone_and_a_second_run_has_its_line(tmp_path, dress, lines_read):
    lines = live_lines(random.Random(1), "cyclictest", 3000, 2)
    path = tmp_path / "live.txt"
    path.write_bytes("".join(map(dress, lines + lines)).encode())
    with pytest.raises(InvalidMeasurement, match=f"live.txt:{len(lines) + 3}: a second run begins"):
        read_file("cyclictest", path)
    assert len(lines_read) < len(lines) / 5
