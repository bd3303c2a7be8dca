"""mpstat, as text or with `-o JSON`."""

from collections.abc import Iterable

from pydantic import Field

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.measurement import Check, Measurement
from hilbench.workloads.formats import sysstat
from hilbench.workloads.formats.hints import Hints
from hilbench.workloads.formats.intact import Lines, lasted, unsplit
from hilbench.workloads.formats.json_document import find_json
from hilbench.workloads.formats.shapes import Figure, Shape, shaped, sniff_json

_Cores = tuple[dict[str, sysstat.Figures], list[Check], tuple[str, ...]]
"""Each CPU's shares, checks, and notes."""


class _Load(Shape):
    cpu: str | int
    usr: Figure
    nice: Figure
    sys: Figure
    iowait: Figure
    irq: Figure
    soft: Figure
    steal: Figure
    guest: Figure = 0
    idle: Figure


class _MpstatInterval(Shape):
    timestamp: str = ""
    loads: list[_Load] = Field(alias="cpu-load", min_length=1)


class _Host(Shape):
    statistics: list[_MpstatInterval] = Field(min_length=1)


class _MpstatReport(Shape):
    hosts: list[_Host] = Field(min_length=1, max_length=1)


def read(lines: Iterable[str], hints: Hints) -> Measurement:
    is_json, lines = sniff_json(unsplit(lines), sysstat.BANNER)
    cores, checks, notes = _from_json(lines, hints) if is_json else _from_text(lines, hints)
    values = sysstat.core_values(cores)
    unavailable = {"cpu": "mpstat measures cores, not a process; limit core[N].busy or core.busy.max"}
    if "core.busy.max" not in values:
        reason = "the mean of all cores hides a saturated one; run mpstat with -P ALL"
        unavailable |= dict.fromkeys(["core.busy.max", "core.softirq.max"], reason)
    return Measurement(
        tool="mpstat", values=values, unavailable=unavailable, checks=tuple(checks), notes=notes
    )


def _from_text(lines: Iterable[str], hints: Hints) -> _Cores:
    tables = sysstat.read_tables(text := Lines(lines), {"%idle"})
    if not tables:
        raise InvalidMeasurement("this output has no heading of mpstat's table of CPU shares")
    if len(tables) > 1:
        raise InvalidMeasurement("a second table of CPU shares has other columns; save each in its own file")
    table = tables[0]
    # It takes a second interval to show that the last one has every CPU.
    stopped = not (text.cut or table.awaits_row) and all(len(rows) > 1 for rows in table.samples.values())
    notes = () if table.averages else ("mpstat printed no averages; these are the means of its intervals",)
    return table.means(), sysstat.completeness(tables, hints, stopped=stopped), notes


def _from_json(lines: Iterable[str], hints: Hints) -> _Cores:
    intervals = shaped(_MpstatReport, find_json(lines).get("sysstat"), "mpstat's JSON").hosts[0].statistics
    rows: dict[str, list[sysstat.Figures]] = {}
    for interval in intervals:
        for load in interval.loads:
            rows.setdefault(str(load.cpu), []).append(load.model_dump(exclude={"cpu"}))
    times = [time for each in intervals if (time := sysstat.time_of_day(each.timestamp)) is not None]
    # Only the end of each interval has a time, so the first is taken to be as long as the others.
    seconds = sysstat.span(times) * len(times) / (len(times) - 1) if len(times) > 1 else None
    checks = lasted(seconds, hints)
    notes = () if checks else ("mpstat's JSON looks the same when it holds averages since boot",)
    return {cpu: sysstat.mean_of(samples) for cpu, samples in rows.items()}, checks, notes
