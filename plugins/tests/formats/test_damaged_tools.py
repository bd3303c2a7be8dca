"""Damage never gives other figures, and never an error that is not ours."""

import random
import re
from contextlib import suppress

import pytest

from hilbench.errors import InvalidMeasurement
from support import tool_outputs as outputs
from support.tool_outputs import FOLDER, captured, figures, read

SAMPLES = {path.name: (re.match("[a-z3]+", path.name)[0], captured(path.name)) for path in FOLDER.iterdir()}
SAMPLES |= {
    "perf_test.json": ("perf_test", outputs.perf_test_json()),
    "perf_test.csv": ("perf_test", outputs.perf_test_csv()),
    "perf_test.txt": ("perf_test", outputs.perf_test_tables()),
    "hz.txt": ("ros2", outputs.TOPIC_HZ),
}
# Cut between two reports, these are the whole output of a shorter run. Only the duration tells.
DURATIONS = {"perf-interval.txt": "0.35 s", "hz.txt": "4 s"}
KERNEL_LINE = "[ 4021.338170] eth0: 12 packets dropped, total 345\n"
JUNK = [
    "0",
    "-1",
    "1e999",
    "9" * 400,
    "nan",
    "inf",
    "null",
    "true",
    "[]",
    "{}",
    '""',
    ",",
    "|",
    "\n",
    "²",
    "٣",
]

each_sample = pytest.mark.parametrize("name", sorted(SAMPLES))


def assert_same_or_invalid(name, variants):
    tool, text = SAMPLES[name]
    whole = read(tool, text, DURATIONS.get(name))
    assert not whole.faults
    for variant in variants:
        with suppress(InvalidMeasurement):
            measurement = read(tool, variant, DURATIONS.get(name))
            for metric, value in ({} if measurement.faults else figures(measurement)).items():
                # Without its last line, perf's CSV still has the ratio that perf rounded itself.
                tolerance = 0.05 if (tool, metric) == ("perf", "cpu") else 0
                assert value == pytest.approx(figures(whole).get(metric), rel=0, abs=tolerance), variant


def places_in(text):
    """Every byte, bar the inside of JSON keys and of padding, where one is like the next."""
    dull = {
        at for run in re.finditer(r'(?<=")[\w ]+(?=":)|(?<=\s)\s+(?=\s)', text) for at in range(*run.span())
    }
    return (at for at in range(len(text)) if at not in dull)


@each_sample
@pytest.mark.exhaustive
def test_cut_at_every_byte(name):
    text = SAMPLES[name][1]
    # Whole intervals and no averages are what mpstat leaves when it is killed.
    killed = text.partition("Average:")[0].rstrip() + "\n" if name == "mpstat.txt" else None
    cuts = (text[:end] for end in places_in(text))
    assert_same_or_invalid(
        name, (cut for cut in cuts if cut.removesuffix("\n") + "\n" not in (killed, f"{killed}\n"))
    )


@each_sample
@pytest.mark.exhaustive
def test_a_kernel_message_at_every_byte(name):
    text = SAMPLES[name][1]
    assert_same_or_invalid(name, (text[:at] + KERNEL_LINE + text[at:] for at in places_in(text)))


@each_sample
def test_a_message_with_no_timestamp_in_every_figure(name):
    text = SAMPLES[name][1]
    places = (digit.start() for digit in re.finditer(r"(?<=[\d.])[\d.]", text))
    assert_same_or_invalid(name, (f"{text[:at]}eth0: link is up\n{text[at:]}" for at in places))


@each_sample
def test_a_console_around_the_output_changes_nothing(name):
    tool, text = SAMPLES[name]
    lines = f"root@board:~# {tool} 1 2\n{text.rstrip()}\nroot@board:~# {KERNEL_LINE}".splitlines()
    logged = "".join(f"[2031-04-05 10:11:12] {line}\r\n" for line in lines)
    interleaved = "".join(line + "\n" + KERNEL_LINE for line in lines)
    for variant in (logged, interleaved):
        measurement = read(tool, variant)
        assert (figures(measurement), measurement.faults) == (figures(read(tool, text)), [])


@each_sample
def test_decimal_commas_are_read_rightly_or_refused(name):
    assert_same_or_invalid(name, [re.sub(r"(?<=\d)\.(?=\d)", ",", SAMPLES[name][1])])


@each_sample
def test_two_runs_in_one_file_are_refused(name):
    tool, text = SAMPLES[name]
    with pytest.raises(InvalidMeasurement, match=r"second|twice"):
        read(tool, f"{text}\n{text}")


@each_sample
@pytest.mark.exhaustive
def test_only_our_errors_come_out_of_mutated_output(name):
    tool, text = SAMPLES[name]
    chance, refused = random.Random(name), 0
    for _ in range(200):
        pieces = re.findall(r"[\w.]+|\W", text) if chance.random() < 0.7 else text.splitlines(keepends=True)
        for _ in range(chance.randint(1, 3)):
            numbers = [at for at, piece in enumerate(pieces) if piece[:1].isdigit()]
            at = chance.choice(numbers if numbers and chance.random() < 0.6 else range(len(pieces)))
            pieces[at] = chance.choice(["", "0", chance.choice(JUNK), chance.choice(pieces)])
        try:
            figures(read(tool, "".join(pieces), chance.choice([None, "2 s"])))
        except InvalidMeasurement:
            refused += 1
    assert refused


@pytest.mark.parametrize("tool", ["iperf3", "mpstat", "perf", "perf_test", "ros2", "sar", "stress"])
def test_nothing_and_other_tools_output_are_refused(tool):
    for text in ["", *(text for owner, text in SAMPLES.values() if owner != tool)]:
        if not (tool == "sar" and "%idle" in text):  # sar -u has the same table as mpstat
            with pytest.raises(InvalidMeasurement):
                read(tool, text)
