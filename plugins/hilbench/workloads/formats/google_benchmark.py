"""The JSON of Google Benchmark: `--benchmark_format=json`, or the file of `--benchmark_out`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.measurement import Check, Measurement
from hilbench.measurement.own.figures import Given, gather
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.formats.hints import Hints
from hilbench.workloads.formats.json_document import find_json

TOOL = "google-benchmark"
_TIMES = ("real_time", "cpu_time")
_RATES = {"items_per_second": "ops/s", "bytes_per_second": "B/s"}
_DESCRIPTIVE = {
    *("name", "family_index", "per_family_instance_index", "run_name", "run_type", "repetitions"),
    *("repetition_index", "threads", "aggregate_name", "aggregate_unit", "time_unit", "label"),
}
# It writes these for a counter that divides by zero, though JSON has no such words.
_NOT_FINITE = re.compile(r'^(\s*"[^"]*": *)-?(?:NaN|Infinity|nan|inf)\b')


def read(lines: Iterable[str], hints: Hints) -> Measurement:
    return measurement_of(find_json(_NOT_FINITE.sub(r"\1null", line) for line in lines), {})


def is_report(document: object) -> bool:
    return (
        isinstance(document, dict) and "context" in document and isinstance(document.get("benchmarks"), list)
    )


def measurement_of(document: Mapping[str, Any], counter_units: Mapping[str, str]) -> Measurement:
    """Each figure is the mean of its repetitions, which are its samples too."""
    if not is_report(document) or not all(isinstance(run, dict) for run in document["benchmarks"]):
        raise InvalidMeasurement("this JSON has no list of benchmarks; use --benchmark_format=json")
    repeated: defaultdict[str, Given] = defaultdict(lambda: Given(is_list=True))
    means: defaultdict[str, Given] = defaultdict(Given)
    units: dict[str, str] = {}
    errors: dict[str, None] = {}
    skipped: dict[str, str] = {}
    owners: dict[str, object] = {}
    for run in document["benchmarks"]:
        name = str(run.get("run_name", run.get("name")))
        subject = f"benchmark[{_spellable(name)}]"
        if run.get("error_occurred"):
            errors[f"the benchmark {name} failed: {run.get('error_message')}"] = None
        elif run.get("skipped"):
            reason = f"the benchmark {name} was skipped: {run.get('skip_message')}"
            skipped |= {f"{subject}.{key}": reason for key in (*_TIMES, *_RATES)}
        elif run.get("run_type") != "aggregate" or run.get("aggregate_name") == "mean":
            owner = (name, run.get("family_index"), run.get("per_family_instance_index"))
            if owners.setdefault(subject, owner) != owner:
                errors[f"two benchmarks are both named {subject}; rename one, or filter it out"] = None
            for key, item, unit in _figures(name, run):
                units[metric := f"{subject}.{_spellable(key)}"] = unit
                (means if run.get("run_type") == "aggregate" else repeated)[metric].items.append(item)
    if not (repeated or means or errors):
        raise InvalidMeasurement(next(iter(skipped.values()), "no benchmark ran; check --benchmark_filter"))
    found = gather(
        TOOL, means | repeated, {name: unit or counter_units.get(name, "") for name, unit in units.items()}
    )
    averages = {
        name: Quantity(value=each.series[0].mean or 0, unit=each.unit)
        for name, each in found.distributions.items()
    }
    return found.replace(
        values=found.values | averages,
        distributions={name: each for name, each in found.distributions.items() if each.series[0].count > 1},
        unavailable=found.unavailable | skipped,
    ).with_checks(*(Check(name="benchmarks ran", passed=False, detail=error, crash=True) for error in errors))


def _figures(name: str, run: Mapping[str, Any]) -> Iterator[tuple[str, object, str]]:
    unit = run.get("time_unit")
    if (
        unit not in ("ns", "us", "ms", "s")
        or not run.get("iterations")
        or not all(key in run for key in _TIMES)
    ):
        raise InvalidMeasurement(f"the benchmark {name} lacks its iterations, its times or their unit")
    for key, item in run.items():
        counts_repetitions = key == "iterations" and run.get("run_type") == "aggregate"
        if key not in _DESCRIPTIVE and not counts_repetitions:
            yield key, item, unit if key in _TIMES else _RATES.get(key, "")


def _spellable(name: str) -> str:
    """`BM_sort<int>/threads:2` becomes `BM_sort_int_/threads_2`, as those signs have a meaning in a limit."""
    return re.sub(r"[^\w./-]+", "_", name)
