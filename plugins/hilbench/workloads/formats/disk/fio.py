"""fio, in any of its output formats."""

import re
from collections.abc import Iterable, Sequence

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.measurement import Check, Measurement, Range
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.formats import json_document
from hilbench.workloads.formats.disk import fio_terse, fio_text
from hilbench.workloads.formats.disk.fio_json import read_json
from hilbench.workloads.formats.disk.fio_latency import percentile_notes, series_of, with_latency, with_series
from hilbench.workloads.formats.disk.fio_run import DIRECTIONS, MIXED, FioJob, Transfer
from hilbench.workloads.formats.hints import Hints
from hilbench.workloads.formats.intact import COMPLETE, covers, unsplit

_BANNER = re.compile(r"fio[- ]\d+\.\d+\S*")
_FAILURE = re.compile(r"fio: (?:io_u error|pid=\d+, err=|pid=\d+, got signal).*|verify: bad .*")
_INTERRUPTED = "fio: terminating on signal"
_Member = tuple[FioJob, Transfer]


def read(lines: Iterable[str], hints: Hints) -> Measurement:
    kept = list(unsplit(lines))
    jobs = [job for job in _jobs(kept) if job.name != fio_text.ALL_CLIENTS]
    _require_success(kept, jobs)
    for job in jobs:
        if len(job.transfers) > 1:
            job.transfers = [each for each in job.transfers if each.direction != MIXED]
    members = [(job, each) for job in jobs for each in job.transfers]
    subjects = {"": members}
    for direction in DIRECTIONS:
        subjects[f"{direction}."] = [(job, each) for job, each in members if each.direction == direction]
    if len(names := dict.fromkeys(job.name for job in jobs)) > 1:
        subjects |= {f"job[{name}].": [each for each in members if each[0].name == name] for name in names}
    elapsed = Quantity(value=_seconds(jobs), unit="s")
    measurement = Measurement(tool="fio", values={"elapsed": elapsed})
    for prefix, chosen in subjects.items():
        measurement = _with_figures(measurement, prefix, chosen)
    measurement = _with_other_times(measurement, jobs)
    if len(members) > 1:
        order = ", ".join(f"{n} {job.name} {each.direction}" for n, (job, each) in enumerate(members[:16]))
        measurement = measurement.with_notes(f"latency covers all jobs and directions; latency[N] is {order}")
    if not all(job.has_count for job in jobs):
        counts = ["latency", *(f"latency[{n}]" for n in range(len(members))), *measurement.distributions]
        uncounted = {f"{name}.count": "this output of fio has no count of requests" for name in counts}
        measurement = measurement.replace(unavailable=measurement.unavailable | uncounted)
    measurement = measurement.with_notes(*percentile_notes([each for _, each in members]))
    return measurement.with_checks(*_completeness(kept, jobs, hints))


def _jobs(lines: list[str]) -> list[FioJob]:
    """fio can print one run in several formats. The most exact one is read."""
    banners = [number for number, line in enumerate(lines, 1) if _BANNER.fullmatch(line.strip())]
    starts = [n for n, line in enumerate(lines, 1) if re.match(r"\s*Starting \d+ (?:process|thread)", line)]
    if len(banners) > 1 and len(starts) > 1:
        raise InvalidMeasurement(f"line {starts[1]}: a second run begins; save each in a file of its own")
    if any(json_document.START.match(line) for line in lines):
        return read_json(lines)
    if any(fio_text.JOB.match(" ".join(line[:1000].split())) for line in lines):
        return fio_text.read_text(lines)
    return fio_terse.read_terse(lines)


def _require_success(lines: list[str], jobs: Sequence[FioJob]) -> None:
    failure = next((found[0] for line in lines if (found := _FAILURE.search(line))), "").strip()
    for job in jobs:
        if job.error:
            raise InvalidMeasurement(f"fio's job {job.name} failed with {job.error}. {failure}".strip())
    if failure:
        raise InvalidMeasurement(f"a job of fio failed: {failure}")
    if not jobs:
        said = next((line.strip() for line in reversed(lines) if line.startswith("fio: ")), "")
        raise InvalidMeasurement(f"there is no report of a fio job in this output. {said}".strip())
    for job in jobs:
        if not job.transfers:
            raise InvalidMeasurement(f"fio's job {job.name} has no reads or writes that it could time")


def _seconds(jobs: Sequence[FioJob]) -> float:
    """Groups usually run one after another."""
    longest = {job.group: job.seconds for job in sorted(jobs, key=lambda job: job.seconds)}
    return round(sum(longest.values()), 3)


def _with_figures(measurement: Measurement, prefix: str, members: Sequence[_Member]) -> Measurement:
    names = [prefix + name for name in ("iops", "throughput", "latency")]
    if not members:
        return measurement
    transfers = [each for _, each in members]
    measurement = with_latency(measurement, names[2], transfers)
    if len({job.group for job, _ in members}) > 1:
        why = (
            "the jobs are in several groups, which may not have run together;"
            f" limit job[{members[0][0].name}].iops"
        )
        return measurement.replace(unavailable=measurement.unavailable | dict.fromkeys(names[:2], why))
    longest = max(each.milliseconds for each in transfers) or 1
    values, ranges = dict(measurement.values), dict(measurement.ranges)
    rates = (
        (names[0], "ops/s", 1, [(each.iops, each.iops_error) for each in transfers]),
        (names[1], "MiB/s", 2**20, [(each.bytes_per_second, each.bytes_error) for each in transfers]),
    )
    for name, unit, scale, parts in rates:
        # As in fio's own totals, a job that ended early adds nothing from then on.
        weights = [each.milliseconds / longest / scale for each in transfers]
        rate, error = (sum(p[n] * weight for p, weight in zip(parts, weights, strict=True)) for n in (0, 1))
        values[name] = Quantity(value=rate, unit=unit)
        if error:
            low, high = (Quantity(value=max(rate + sign * error, 0), unit=unit) for sign in (-1, 1))
            ranges[name] = Range(low=low, high=high, reason="fio's text drops the last digits; use its JSON")
    return measurement.replace(values=values, ranges=ranges)


def _with_other_times(measurement: Measurement, jobs: Sequence[FioJob]) -> Measurement:
    transfers = [each for job in jobs for each in job.transfers]
    completions = [(each.times["clat"], each.count) for each in transfers if "clat" in each.times]
    others = {
        "clat": completions if len(completions) == len(transfers) else [],
        "sync.latency": [(job.sync, job.sync.count) for job in jobs if job.sync and job.sync.count],
    }
    for name, found in others.items():
        if found:
            series = [series_of(times, times, count) for times, count in found]
            measurement = with_series(measurement, name, series, [times.error for times, _ in found])
    return measurement


def _completeness(lines: list[str], jobs: Sequence[FioJob], hints: Hints) -> list[Check]:
    def covering(seconds: float, wanted: float) -> Check:
        return covers(seconds, wanted, 0.01 + wanted / 1000, COMPLETE)

    if hints.duration is not None:
        return [covering(_seconds(jobs), hints.duration.to("s"))]
    if any(_INTERRUPTED in line for line in lines):
        detail = "the run was cut short: fio was ended by a signal; if that was meant, give --duration"
        return [Check(name=COMPLETE, passed=False, detail=detail)]
    planned = (covering(job.seconds, job.planned_seconds) for job in jobs if job.planned_seconds)
    return [check for check in planned if not check.passed][:1]
