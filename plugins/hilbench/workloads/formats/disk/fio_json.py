"""fio's `json` and `json+`."""

import re
from collections.abc import Iterable
from fractions import Fraction
from typing import Annotated, Any

from pydantic import Field

from hilbench.errors import InvalidMeasurement
from hilbench.workloads.formats.disk.fio_run import DIRECTIONS, MIXED, FioJob, Times, Transfer
from hilbench.workloads.formats.json_document import documents
from hilbench.workloads.formats.shapes import Figure, Shape, Tally, shaped

_SECONDS = {"": 1, "s": 1, "sec": 1, "m": 60, "h": 3600, "d": 86400, "ms": 1e-3, "msec": 1e-3}


class _AnyKey:
    """fio writes an option as often as it was given, and old versions repeat their unused percentiles."""

    def __contains__(self, key: object) -> bool:
        return key not in ("jobs", "jobname", "min", "max", "mean", "iops", *DIRECTIONS)


class _JsonTimes(Shape):
    min: Tally
    max: Tally
    mean: Figure
    N: Tally | None = None
    percentile: dict[Annotated[str, Field(pattern=r"^\d{1,3}\.\d{1,20}$")], Tally] = {}
    bins: dict[str, Tally] = {}


class _JsonTransfer(Shape):
    bw: Figure
    bw_bytes: Figure | None = None
    iops: Figure
    runtime: Tally
    total_ios: Tally | None = None
    """Early versions of 2.1 lack it."""


class _JsonJob(Shape):
    jobname: str
    groupid: int
    error: int
    total_err: Tally = 0
    options: dict[str, str | None] = Field({}, alias="job options")


class _JsonRun(Shape):
    jobs: list[dict[str, Any]] = []
    client_stats: list[dict[str, Any]] = []
    options: dict[str, str | None] = Field({}, alias="global options")


def read_json(lines: Iterable[str]) -> list[FioJob]:
    found = documents(lines, _AnyKey())
    run = shaped(_JsonRun, next(found)[1], "fio's JSON")
    if second := next(found, None):
        raise InvalidMeasurement(
            f"line {second[0]}: a second JSON document begins; save each run in a file of its own,"
            " without --status-interval"
        )
    return [_job(entry, run) for entry in run.jobs or run.client_stats]


def _job(entry: dict[str, Any], run: _JsonRun) -> FioJob:
    head = shaped(_JsonJob, entry, "a job in fio's JSON")
    error = f"error {head.error}" if head.error else f"{head.total_err} errors" if head.total_err else ""
    job = FioJob(head.jobname, head.groupid, error)
    for direction in (*DIRECTIONS, MIXED):
        if direction not in entry:
            continue
        rates = shaped(_JsonTransfer, entry[direction], f"the {direction}s in fio's JSON")
        count = rates.total_ios
        if count is None:
            job.has_count, count = False, max(round(rates.iops * rates.runtime / 1000), min(rates.runtime, 1))
        if count and (rates.runtime or rates.iops):
            times = {n: t for n in ("slat", "clat", "lat") if (t := _times(entry[direction], n))}
            speed = rates.bw * 1024 if rates.bw_bytes is None else rates.bw_bytes
            job.transfers.append(Transfer(direction, rates.runtime, rates.iops, speed, count, times))
    if isinstance(sync := entry.get("sync"), dict) and (synced := _times(sync, "lat")):
        total = sync.get("total_ios")
        synced.count = synced.count or (total if isinstance(total, int) else 0)
        job.sync = synced
    # Global options from several sections are merged, so only those of a lone job are sure.
    options = (run.options if len(run.jobs) == 1 else {}) | head.options
    if options.get("time_based", "0") in (None, "", "1") and "steadystate" not in entry:
        length = re.fullmatch(r"(\d{1,9})([a-z]*)", (options.get("runtime") or "").lower())
        if length and length[2] in _SECONDS:
            job.planned_seconds = int(length[1]) * _SECONDS[length[2]]
    return job


def _times(transfer: dict[str, Any], name: str) -> Times | None:
    """Versions before 3 have microseconds, and number their bins instead of giving the values."""
    key, scale = (f"{name}_ns", 1) if f"{name}_ns" in transfer else (name, 1000)
    if key not in transfer:
        return None
    times = shaped(_JsonTimes, transfer[key], f"{key} in fio's JSON")
    if times.N == 0 or not times.max:
        return None
    has_values = scale == 1 and all(value.isdecimal() for value in times.bins)
    return Times(
        times.min * scale,
        times.mean * scale,
        times.max * scale,
        count=times.N or 0,
        percentiles={Fraction(p): time * scale for p, time in times.percentile.items() if Fraction(p)},
        bins={int(value): count for value, count in times.bins.items() if count} if has_values else {},
    )
