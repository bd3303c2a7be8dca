"""Apex.AI's performance_test: latency, rates, and the cost of its own process."""

import math
from collections.abc import Iterable
from itertools import pairwise

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.latency import Latency
from hilbench.measurement.measurement import Check, Measurement, Range
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.formats.hints import Hints
from hilbench.workloads.formats.intact import covers, lasted, unsplit
from hilbench.workloads.formats.perf_test_latency import is_timed, pool
from hilbench.workloads.formats.perf_test_log import PerfTestLog, PerfTestRow, read_log

_SLACK = 0.1
_MISSING_ROW = 0.9
# A publisher in another process starts and ends a little apart from its subscriber.
_SILENT_ROWS = 3


def read(lines: Iterable[str], hints: Hints) -> Measurement:
    log = read_log(unsplit(lines))
    if not log.rows:
        raise InvalidMeasurement(
            "there are no rows of perf_test's results in this output; read the file of --logfile, "
            "and stop perf_test only with SIGINT"
        )
    pooled = pool(log)
    rates, unavailable = _rates(log.rows, pooled.arrivals)
    losses = _losses(log.rows)
    lost = losses.low
    values = {**rates, **({"lost": lost} if lost.value else {}), "lost.at_least": lost, **_cost(log.rows)}
    measurement = Measurement(
        tool="perf_test",
        latency=Latency(unit="ms", series=(pooled.series,)),
        values=values,
        unavailable=unavailable,
        ranges={"lost": losses},
        checks=(*_whole_run(log), *_steady(pooled.arrivals)),
        notes=tuple(pooled.notes),
    )
    if _lacks_its_start(log):
        return _only_the_end(measurement, log).with_checks(*lasted(len(log.rows), hints, _SLACK))
    return measurement.with_checks(*lasted(_seconds(log), hints, _SLACK))


def _rates(rows: list[PerfTestRow], arrivals: list[int]) -> tuple[dict[str, Quantity], dict[str, str]]:
    timed = [(row, count) for row, count in zip(rows, arrivals, strict=True) if is_timed(row)]
    seconds = sum(row.loop for row, _ in timed)
    if seconds < 1e-3:
        return {}, dict.fromkeys(["rate", "throughput", "cpu"], "the run is too short to give a rate")
    data = sum(row.data * row.loop for row, _ in timed)
    return {
        "rate": Quantity(value=round(sum(count for _, count in timed) / seconds, 6), unit="Hz"),
        "throughput": Quantity(value=round(8 * data / seconds), unit="bit/s"),
    }, {}


def _losses(rows: list[PerfTestRow]) -> Range:
    return Range(
        low=Quantity(value=sum(math.ceil(row.lost * min(1, row.loop)) for row in rows)),
        high=Quantity(value=sum(math.floor((row.lost + 1) * max(1, row.loop)) for row in rows)),
        reason="perf_test cuts each second's losses down to a whole rate, so a single loss reads 0; "
        "lost.at_least is the number that it does show",
    )


def _cost(rows: list[PerfTestRow]) -> dict[str, Quantity]:
    """The counts are the process's since it started. Only the CPU share can leave start-up out."""
    first, last = rows[0], rows[-1]
    values = {
        "cpu.time.user": Quantity(value=round(last.user_ns / 1e9, 9), unit="s"),
        "cpu.time.system": Quantity(value=round(last.system_ns / 1e9, 9), unit="s"),
        "rss.max": Quantity(value=int(max(row.rss_kib for row in rows)), unit="KiB"),
        "faults.minor": Quantity(value=int(last.minor_faults)),
        "faults.major": Quantity(value=int(last.major_faults)),
        "switches.voluntary": Quantity(value=int(last.voluntary_switches)),
        "switches.forced": Quantity(value=int(last.forced_switches)),
    }
    used, elapsed = last.user_ns + last.system_ns, last.time_ns
    if first is not last:
        used, elapsed = used - first.user_ns - first.system_ns, elapsed - first.time_ns
    if elapsed > 0.5e9 and used >= 0:
        values["cpu"] = Quantity(value=round(100 * used / elapsed, 6), unit="%")
    return values


def _stamped_at_end(log: PerfTestLog) -> bool:
    """Up to 1.1.0 a row carries the time at which its second ended; later, the time at which it began."""
    return log.loop_columns and log.rows[0].time >= (log.ignored or 0) + 0.5


def _seconds(log: PerfTestLog) -> float:
    last = log.rows[-1]
    if _stamped_at_end(log):
        return last.time
    seconds = last.time + (max(1, last.loop) if is_timed(last) else 1)
    return max(seconds, log.runtime or 0) if log.finished else seconds


def _lacks_its_start(log: PerfTestLog) -> bool:
    first = log.rows[0]
    # --ignore drops rows, and a row on a busy board takes somewhat over a second.
    expected = 1.2 * (log.ignored or 0) + (min(first.loop, 2) if log.loop_columns else 0)
    return log.layout != "json" and first.time > expected + _MISSING_ROW


def _only_the_end(measurement: Measurement, log: PerfTestLog) -> Measurement:
    """Figures of the last rows are shown but never judged. The process's totals still cover the run."""
    reason = (
        f"the figures cover only the last {len(log.rows)} s of {_seconds(log):.0f} s, as in a copy from the "
        "screen, where each table overwrites the one before; save the run with --logfile"
    )
    assert measurement.latency is not None
    series = measurement.latency.series[0]
    shown = {f"latency.{n}": Quantity(value=getattr(series, n), unit="ms") for n in ("min", "mean", "max")}
    shown["latency.count"] = Quantity(value=series.count)
    partial = ["latency", *shown, "rate", "throughput", "lost", "lost.at_least"]
    if len(log.rows) > 1:
        partial.append("cpu")
    return measurement.replace(
        latency=None,
        ranges={},
        values=shown | measurement.values,
        unavailable=measurement.unavailable | dict.fromkeys(partial, reason),
    )


def _whole_run(log: PerfTestLog) -> list[Check]:
    checks = [covers(_seconds(log), log.runtime, _SLACK, "max runtime")] if log.runtime else []
    faults = []
    if log.layout == "table" and log.runtime != 0 and not log.finished:
        faults.append("the run or its output was cut short: the tables end without 'Maximum runtime reached'")
    for earlier, later in pairwise(log.rows):
        if not 0 < later.time - earlier.time <= later.loop + _MISSING_ROW:
            faults.append(f"rows are missing or out of order between {earlier.time:g} s and {later.time:g} s")
            break
    return [*checks, *(Check(name="every row", passed=False, detail=fault) for fault in faults)]


def _steady(arrivals: list[int]) -> list[Check]:
    silent = next((index for index, count in enumerate(reversed(arrivals)) if count), 0)
    if silent <= max(_SILENT_ROWS, len(arrivals) / 20):
        return []
    detail = f"no message arrived in the last {silent} s of {len(arrivals)}; check the publisher"
    return [Check(name="messages to the end", passed=False, detail=detail)]
