"""The three layouts of `perf stat`: for people, with `-x`, and with `-j`."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from pydantic import Field

from hilbench.errors import InvalidMeasurement
from hilbench.workloads.formats.intact import UnreadableLine, rows_of
from hilbench.workloads.formats.shapes import Figure, Shape, shaped

_GROUPS = r"[,.'’ \u00a0\u202f]"
# Counters have up to two decimals, or six. So three digits after a mark are a group in every locale.
_NUMBER = rf"(?:\d{{1,3}}(?:{_GROUPS}\d{{2,3}}){{0,6}}{_GROUPS}\d{{3}}|\d{{1,20}})(?:[.,](?:\d{{6}}|\d\d?))?"
_VALUE = rf"(?P<value><not (?:counted|supported)>|{_NUMBER})"
_TIME = r"(?P<time>\d{1,9}\.\d{9}|summary)"
_EVENT = r"(?P<event>[A-Za-z_][\w.:@-]*(?:/[^/\s]*/\w*)?)"
_FRACTION = r"\d{1,15}(?:[.,]\d{1,9})?"
_FOR_PEOPLE = re.compile(
    rf"(?:{_TIME} +)?{_VALUE} +(?:(?P<unit>msec|ns|Joules|MiB|Bytes) +)?{_EVENT}(?: \(msec\))?"
    rf"(?: +# +(?P<ratio>{_FRACTION}) +CPUs.*?| +#.*?)?"
    rf"(?: +\( *\+-.*?\))?(?: +[(\[] *(?P<share>{_FRACTION})%[)\]])?"
)
_SEPARATED = re.compile(
    rf"(?:{_TIME}[,;|\t])?{_VALUE}(?P<s>[,;|\t])(?P<unit>[A-Za-z]*)(?P=s){_EVENT}(?:(?P=s){_FRACTION}%)?"
    rf"(?P=s)(?P<ran>\d{{1,20}})(?P=s)(?P<share>\d{{1,3}}[.,]\d\d)(?:(?P=s)(?P<ratio>{_FRACTION})(?P=s)CPUs.*|(?P=s).*)?"
)
_HEADING = re.compile(r"Performance counter stats for (.*?):?")
_ELAPSED = re.compile(rf"({_FRACTION})(?: \+- +{_FRACTION})? seconds time elapsed.*")
_SPLIT_UP = re.compile(
    r'(?:^|[ ,;])(?:CPU\d+|S\d+(?:-[A-Z]\w+)*|N\d+)[ ,;]|^\S+-\d+[ ,;]|"(?:cpu|core|thread)" :'
)
_COMMA_CLASH = re.compile(r',\d+,\d{1,3},\d\d,|"pcnt-running" : \d+,\d')
_SIDE_LINE = re.compile(
    rf"[,;]|{_FRACTION} seconds (?:user|sys)|Topdown|{_TIME}(?: +#|[,;]{{2}}| +Topdown)"
    rf"|{_FRACTION} +\([-+]{_FRACTION}\) +#"  # one run of --table
)
_LIKE_A_COUNTER = re.compile(
    rf"{_TIME}[ ,;]|.{{0,80}}[,;|\t][ \"]*(?:task|cpu)-clock[:\w\" ]*[,;|\t][ \"]*\d"
)
_FAILURE = re.compile(
    r"Workload failed.*|event syntax error.*|Problems finding threads.*|No permission to.*"
    r"|Access to performance monitoring.*|You may not have permission.*|WARNING: perf not found.*"
    r"|\S+: (?:Segmentation fault|Aborted|Killed|Bus error|Illegal instruction|Floating point exception)"
)


@dataclass(frozen=True)
class PerfCounter:
    event: str
    value: float | str
    """Or perf's words for why there is none."""
    unit: str
    time: str | None
    """The end of its interval, with `-I`."""
    ratio: str | None
    """CPUs used, as perf printed it."""
    share: float
    """Percent of the time for which it was counting."""


@dataclass
class PerfReport:
    counters: list[PerfCounter] = field(default_factory=list)
    target: str | None = None
    """From the heading, which only the layout for people has."""
    elapsed: float | None = None


class _JsonCounter(Shape):
    event: str = Field(pattern=f"^{_EVENT}$")
    value: str = Field(alias="counter-value", pattern=f"^{_VALUE}$")
    unit: str = ""
    interval: Figure | None = None
    share: Figure = Field(100, alias="pcnt-running")
    metric: Figure | str | None = Field(None, alias="metric-value")
    metric_unit: str = Field("", alias="metric-unit")


def read_report(lines: Iterable[str]) -> PerfReport:
    report = PerfReport()
    for number, text in rows_of(lines):
        if _FAILURE.fullmatch(text):
            raise InvalidMeasurement(f"line {number}: perf stat or its workload failed: {text[:200]}")
        if heading := _HEADING.fullmatch(text):
            if report.target is not None:
                raise InvalidMeasurement(f"line {number}: a second report; save each in a file of its own")
            # With -I the report at the end sums up the intervals. Anything else was the workload's output.
            report = PerfReport(target=heading[1])
        elif elapsed := _ELAPSED.fullmatch(text):
            report.elapsed = fraction(elapsed[1])
        elif report.elapsed is None and not _SIDE_LINE.match(text):
            counter = _counter(number, text, report)
            if counter and counter.time != "summary":
                _add(number, counter, report)
    return report


def _add(number: int, counter: PerfCounter, report: PerfReport) -> None:
    earlier = report.counters[-1].time if report.counters else None
    if counter.time and earlier and fraction(counter.time) < fraction(earlier):
        raise InvalidMeasurement(
            f"line {number}: the time starts again, so a second run begins; save each in a file of its own"
        )
    report.counters.append(counter)


def fraction(text: str) -> float:
    """For figures whose digits perf never groups."""
    return float(text.replace(",", "."))


def _counter(number: int, text: str, report: PerfReport) -> PerfCounter | None:
    # First, since groups of two digits look like decimal commas between separators.
    row = None if _SEPARATED.fullmatch(text) else _FOR_PEOPLE.fullmatch(text.replace("\t", " "))
    if row is None or not (report.target is not None or row["time"]):
        if row is None and _COMMA_CLASH.search(text) and report.target is None:
            raise InvalidMeasurement(
                f"line {number}: decimal commas collide with the separators; run perf with LC_ALL=C"
            )
        row = _SEPARATED.fullmatch(text)
        if row and _contradicts_itself(row):
            raise InvalidMeasurement(f"line {number}: task-clock is less than the time for which it counted")
    if row:
        share = fraction(row["share"] or "100")
        unit = row["unit"] or ("msec" if "(msec)" in text else "")
        return PerfCounter(row["event"], _value(row["value"]), unit, row["time"], row["ratio"], share)
    if _SPLIT_UP.search(text) and re.search("clock|cycles|switches|counter-value", text):
        raise InvalidMeasurement(
            f"line {number}: the counts are split by CPU or thread; run perf stat without -A and --per-*"
        )
    if text.startswith('{"') and ("counter-value" in text or report.counters):
        return _from_json(number, text)
    begun = report.counters or report.target
    if (begun and re.match(r"[\d<{]", text)) or _LIKE_A_COUNTER.match(text):
        raise UnreadableLine(number, text, "the counter")
    return None


def _contradicts_itself(row: re.Match[str]) -> bool:
    """task-clock is also the time for which its own counter ran."""
    value = _value(row["value"])
    if isinstance(value, str) or row["unit"] != "msec" or not row["event"].startswith("task-clock"):
        return False
    return value < 0.9 * int(row["ran"]) / 1e6 - 0.01


def _from_json(number: int, text: str) -> PerfCounter | None:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        raise UnreadableLine(number, text, "the counter") from None
    if "metric-value" in data and "counter-value" not in data:
        return None
    row = shaped(_JsonCounter, data, f"line {number}: the counter")
    ratio = f"{row.metric:f}" if isinstance(row.metric, float) else row.metric
    known = row.metric_unit.startswith("CPUs") and re.fullmatch(_FRACTION, ratio or "")
    time = None if row.interval is None else f"{row.interval:.9f}"
    return PerfCounter(row.event, _value(row.value), row.unit, time, ratio if known else None, row.share)


def _value(text: str) -> float | str:
    if text.startswith("<"):
        return text.strip("<>")
    decimals = re.search(r"[.,](\d{6}|\d\d?)$", text)
    whole = int(re.sub(r"\D", "", text[: decimals.start()] if decimals else text))
    return float(f"{whole}.{decimals[1]}") if decimals else whole
