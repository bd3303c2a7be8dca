"""`rtla timerlat`: how late a timer's interrupt is handled, and how late its thread then runs."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.latency import Latency, Series
from hilbench.measurement.measurement import Check, Measurement
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.formats.hints import Hints
from hilbench.workloads.formats.intact import COMPLETE, covers, lasted, unsplit
from hilbench.workloads.formats.rt import rtla_tables
from hilbench.workloads.formats.rt.rtla_tables import IRQ, THREAD, USER, RtlaTable

_NAMES = {THREAD: "latency", IRQ: "irq.latency", USER: "user.latency"}
_COMMAND = re.compile(r"(?:^|[#$%>] )(?:sudo )?(?:\S*rtla |\S*/)?timerlat((?: [^\s|;&<>]+)+)")
_OTHER_TOOL = re.compile(r"RTLA osnoise histogram|Operating System Noise|Hardware-related Noise")
_COMPLAINT = re.compile(r"rtla needs root.*|(?:Could not|Failed to|Error|Invalid) .*")
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_CLOCK_SLACK = 2
"""rtla reads a clock of whole seconds, and waits a second for its threads to end."""
_LEAST_SHARE = 0.95
_LATE_START = 0.3
ALL_SAMPLES = "all samples"
PERIODS = range(100, 1_000_001)
"""Microseconds that the kernel takes."""


@dataclass(frozen=True)
class _Options:
    """Those of the echoed command."""

    text: str | None

    def value(self, short: str, long: str) -> str | None:
        given = re.search(rf" (?:-[knquU]*{short} ?|--{long}[ =])(\d\S*)", self.text or "")
        return given[1] if given else None

    def number(self, short: str, long: str) -> int | None:
        digits = re.match(r"\d{1,12}", self.value(short, long) or "")
        return int(digits[0]) if digits else None

    @property
    def period(self) -> int | None:
        """rtla takes `-p 1ms` for 1 us, which the kernel refuses."""
        return given if (given := self.number("p", "period")) in PERIODS else None

    @property
    def seconds(self) -> int | None:
        given = re.fullmatch(r"(\d{1,9})([smhd]?)", (self.value("d", "duration") or "").lower())
        return int(given[1]) * _SECONDS[given[2]] if given else None

    @property
    def cpus(self) -> set[int]:
        spans = re.findall(r"(\d{1,4})(?:-(\d{1,4}))?", self.value("c", "cpus") or "")
        return {cpu for first, last in spans for cpu in range(int(first), int(last or first) + 1)}


def read(lines: Iterable[str], hints: Hints) -> Measurement:
    kept = list(enumerate(unsplit(lines), 1))
    options = _options(kept)
    table = _table(kept, options)
    if not table.columns:
        raise InvalidMeasurement("the table has no CPU: rtla took no samples, or the output is truncated")
    unit = hints.agree(table.unit) if table.unit else hints.unit
    if unit is None:
        raise InvalidMeasurement("the header, which names the unit, is missing; give --unit us or --unit ns")
    period = hints.interval.to("us") if hints.interval else options.period
    tick = Quantity(value=1, unit=unit).to("us")
    latencies = {
        name: Latency(unit=unit, series=series, periodic=True)
        for kind, name in _NAMES.items()
        if (series := tuple(_paced(s, period, tick) for (k, _), s in table.columns.items() if k == kind))
    }
    absent = {} if "latency" in latencies else {"latency": "rtla ran with --no-thread; limit irq.latency.max"}
    cpus = list(dict.fromkeys(cpu for _, cpu in table.columns))
    order = f"latency[N] counts the measured CPUs from 0: they are {', '.join(map(str, cpus))}"
    return Measurement(
        tool="rtla",
        latency=latencies.pop("latency", None),
        distributions=latencies,
        unavailable=absent,
        notes=(order,) if cpus != list(range(len(cpus))) else (),
    ).with_checks(
        *_messages(kept),
        *_every_cpu_measured(table, options.cpus, period, tick),
        *_completeness(kept, table, options, hints),
    )


def _options(lines: Sequence[tuple[int, str]]) -> _Options:
    """Of the last command before the first table. A second one, between tables, shows two runs."""
    text, has_begun, repeated = None, False, None
    for number, line in lines:
        words = " ".join(line[:1000].split())
        if words.startswith("Index ") or rtla_tables.TOP_START.search(words):
            if repeated:
                raise InvalidMeasurement(
                    f"line {repeated}: a second run begins; save each in a file of its own"
                )
            has_begun = True
        elif (command := _COMMAND.search(words)) and "hit stop" not in words:
            text, repeated = (text, number) if has_begun else (command[1], None)
    return _Options(text)


def _table(lines: Sequence[tuple[int, str]], options: _Options) -> RtlaTable:
    complaint = ""
    for number, line in lines:
        text = " ".join(line[:1000].split())
        if _OTHER_TOOL.search(text) or text.startswith("Index CPU-"):
            raise InvalidMeasurement(
                f"line {number}: this is rtla osnoise or hwnoise; only rtla timerlat is read"
            )
        if rtla_tables.HISTOGRAM_START in text or re.match(r"Index (?:IRQ|Thr|Usr)-", text):
            sizes = options.number("b", "bucket-size"), options.number("E", "entries")
            return rtla_tables.read_histogram(lines, *sizes)
        if rtla_tables.TOP_START.search(text):
            return rtla_tables.read_top(lines)
        if text.startswith("over:"):
            complaint = "without its header, a histogram's columns have no names; leave out --no-header"
        elif not complaint and (_COMPLAINT.fullmatch(text) or "hit stop tracing" in text):
            complaint = f"rtla says: {text}"
    raise InvalidMeasurement(
        f"there is no table of rtla timerlat in this output{complaint and '; '}{complaint}"
    )


def _paced(series: Series, period: float | None, tick: float) -> Series:
    """The tracer skips the periods that fall due while it is held up. rtla's own period is 1 ms."""
    counts, width = (series.histogram.counts, series.histogram.width) if series.histogram else ({}, 1)
    step = (period or 1000) / tick
    missed = sum(int(bucket * width // step) * count for bucket, count in counts.items())
    if series.histogram and series.histogram.overflows:
        known = sum((bucket + 1) * width * count for bucket, count in counts.items())
        beyond = ((series.mean or 0) * series.count - known) // step - series.histogram.overflows
        missed += int(max(beyond, series.max // step))
    return series.model_copy(update={"missed": missed, "interval_us": round(period) if period else None})


def _messages(lines: Sequence[tuple[int, str]]) -> list[Check]:
    checks = []
    if any("hit stop tracing" in line for _, line in lines):
        detail = (
            "the run was cut short: rtla stopped at a latency above its threshold; leave out -a, -i and -T"
        )
        checks.append(Check(name="not stopped", passed=False, detail=detail))
    if said := next((line.strip() for _, line in reversed(lines) if "events missed" in line), None):
        detail = f"rtla lost samples ({said}); lengthen the period, or measure fewer CPUs"
        checks.append(Check(name=ALL_SAMPLES, passed=False, detail=detail))
    return checks


def _every_cpu_measured(table: RtlaTable, asked: set[int], period: float | None, tick: float) -> list[Check]:
    """A thread that never gets its CPU back leaves no long sample, only too few."""
    if missing := asked - {cpu for _, cpu in table.columns}:
        return [
            Check(name=ALL_SAMPLES, passed=False, detail=f"CPU {min(missing)} gave no samples; is it online?")
        ]
    most = max(series.count for series in table.columns.values())
    seconds = max((table.seconds or 0) - _CLOCK_SLACK, 0)
    step = period or 1e6 * (table.seconds or 0) / max(most, 1) or 1000
    due = max(seconds if period else 0, most * step / 1e6)
    for (kind, cpu), series in table.columns.items():
        # A sample skips at most as much time as the slowest thing that was timed on its CPU took.
        delay = max(((each.mean or 0) + 1) * tick for (_, at), each in table.columns.items() if at == cpu)
        covered = series.count * (step + delay) / 1e6
        if not series.count or covered + _LATE_START < _LEAST_SHARE * due:
            detail = (
                f"the {series.count} samples of {kind} on CPU {cpu} account for only {covered:.1f} s of"
                f" {due:.1f} s: its thread was starved, or rtla lost samples; raise the priority,"
                " or lengthen the period"
            )
            return [Check(name=ALL_SAMPLES, passed=False, detail=detail)]
    return (
        [Check(name=ALL_SAMPLES, passed=True, detail="each CPU's samples account for the run")]
        if period
        else []
    )


def _completeness(
    lines: Sequence[tuple[int, str]], table: RtlaTable, options: _Options, hints: Hints
) -> list[Check]:
    if hints.duration is not None:
        return lasted(table.seconds, hints)
    if options.seconds and table.seconds is not None:
        check = covers(table.seconds, options.seconds, 0, COMPLETE)
        return [] if check.passed else [check]
    if any("^C" in line for _, line in lines):
        detail = "the run was cut short by ^C; if that was meant, give --duration"
        return [Check(name=COMPLETE, passed=False, detail=detail)]
    return []
