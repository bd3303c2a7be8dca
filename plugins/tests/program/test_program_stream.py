"""However a long run cuts a program's output, the figures are those of the whole."""

import json
import random

import pytest

from hilbench import InvalidMeasurement
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.metrics import all_metrics
from hilbench.measurement.names import parse_metric
from hilbench.measurement.own import sampling
from hilbench.measurement.own.tally import FigureTally
from hilbench.measurement.reading import read
from hilbench.workloads.program.stream import OutputStream

SAMPLES = [round(random.Random(n).uniform(1, 300), n % 4) for n in range(40)]
BENCHMARK = {
    "context": {"num_cpus": 1},
    "benchmarks": [
        {
            "name": "a",
            "run_type": "iteration",
            "iterations": 5,
            "real_time": 2,
            "cpu_time": 1,
            "time_unit": "ns",
        }
    ],
}
OUTPUTS = {
    "lines": (
        "温度: 5 °C\r\n" + "".join(f"step: {each} ms\nnote: fine\n" for each in SAMPLES) + "fps: 30",
        [],
    ),
    "units": ("step: 1 ms\n" * 5 + "step: 1500 us\n" * 5 + "step: 2 s\n", []),
    "json lines": ("log: 1\n" + "".join(json.dumps({"step": each}) + "\n" for each in SAMPLES), []),
    "documents": ("[INFO] up\n" + "".join(json.dumps([{"step": s}], indent=1) + "\n" for s in SAMPLES), []),
    "one list": (json.dumps(SAMPLES, indent=1) + "\n", []),
    "benchmark": (json.dumps(BENCHMARK, indent=1) + "\n", []),
    "pattern": (
        "".join(f"frame\n took {s}\n xframe\n took 9999\n" for s in SAMPLES),
        [r"^frame\s+took (?P<t>\S+)"],
    ),
}


def read_in_pieces(text, patterns=(), cuts=0, seed=0):
    data, stream = text.encode(), OutputStream(None, patterns, lambda: FigureTally({}, 2, ()))
    ends = sorted(random.Random(seed).choices(range(len(data) + 1), k=cuts))
    for start, end in zip([0, *ends], [*ends, None], strict=True):
        stream.feed(data[start:end], is_last=end is None)
    return stream.measurement("own")


def figures(measurement: Measurement):
    return {name: float(each.exact) for name, each in all_metrics(measurement).items()}


@pytest.mark.parametrize("kind", OUTPUTS)
def test_the_cuts_change_nothing(kind):
    whole = read_in_pieces(*OUTPUTS[kind])
    assert figures(whole)
    for seed in range(10):
        cut = read_in_pieces(*OUTPUTS[kind], cuts=1 + 6 * seed, seed=seed)
        assert figures(cut) == pytest.approx(figures(whole))
        assert cut.unavailable.keys() == whole.unavailable.keys()


def test_ever_new_values_and_names_take_bounded_room(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_BUCKETS", 20)
    lines = "".join(f"step: {n / 8} ms\nframe {n}: 1\n" for n in range(2002))
    found = read_in_pieces(lines, cuts=30)
    assert len(found.distributions["step"].series[0].histogram.counts) <= 20
    median = read(found, parse_metric("step.p50")).span
    assert median.low <= 1001 / 8000 <= median.high
    assert (len(found.values), len(found.notes)) == (999, 1)


def test_one_bad_sample_spoils_its_figure_for_good():
    found = read_in_pieces("step: 1 ms\n" * 20 + "step: nan\n" + "step: 1 ms\n" * 20, cuts=20)
    assert (found.distributions, list(found.unavailable)) == ({}, ["step"])


def test_broken_json_is_not_held_to_the_end():
    stream = OutputStream(None, (), lambda: FigureTally({}, 0, ()))
    with pytest.raises(InvalidMeasurement, match="broken"):
        stream.feed(b'{"step": 1, oops\n{"step": 2}\n', is_last=False)
