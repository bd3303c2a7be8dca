"""`ros2 topic hz`: running figures, printed about once a second."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.measurement import Check, Measurement
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.formats.hints import Hints
from hilbench.workloads.formats.intact import COMPLETE, UnreadableLine, lasted, rows_of, unsplit

_NUMBER = r"(\d{1,12}\.\d{3,9})"
_RATE = re.compile(rf"average rate: {_NUMBER}")
_PERIODS = re.compile(rf"min: {_NUMBER}s max: {_NUMBER}s std dev: {_NUMBER}s window: (\d{{1,12}})")
_TABLE_HEADING = "topic rate min_delta max_delta std_dev window"
_TABLE_ROW = re.compile(rf"(\S+) {_NUMBER} {_NUMBER} {_NUMBER} {_NUMBER} (\d{{1,12}})")
_SUBSCRIBED = re.compile(r"Subscribed to \[(\S+)\]")
_COMMAND = re.compile(r"(?:^|[#$%>] )(?:timeout \S+ )?ros2 topic hz ")
_REFUSED = {
    "average delay:": "ros2 topic delay rounds to whole milliseconds; measure latency with perf_test",
    "B/s from ": "ros2 topic bw covers only its last messages, and under-reads; use ros2 topic hz",
    "no new messages": "the topic fell silent, so the rate before this line is stale",
}
# Discovery comes before the first message, and up to a second follows the last report.
_UNSEEN_SECONDS = 2


@dataclass(frozen=True)
class _RateReport:
    line: int
    rate: float
    shortest: float
    longest: float
    deviation: float
    window: int


def read(lines: Iterable[str], hints: Hints) -> Measurement:
    kept = list(unsplit(lines))
    topics = _topics(kept)
    heard = [reports for reports in topics.values() if reports]
    _require_one_run(kept, heard)
    unavailable = {
        "jitter.max": "ros2 topic hz does not know the schedule; limit period.max",
        "lost": "ros2 topic hz does not know what was sent",
    }
    notes = ["periods are rounded to 1 ms, and a silence after the last report does not show"]
    values: dict[str, Quantity] = {}
    for index, (topic, reports) in enumerate(topics.items()):
        at = f"[{index}]" if topic else ""
        if topic:
            notes.append(f"rate{at}, period{at} and window{at} are those of {topic}")
            unavailable["rate"] = "the table is for several topics; limit rate[N]"
        if not reports:
            unavailable[f"rate{at}"] = f"there is no report for {topic}"
            continue
        values |= _figures(reports, at)
        if _window_is_full(reports):
            notes.append(
                f"the rate{at} covers only the last {reports[-1].window} messages; raise --window for more"
            )
        # After a few reports, a window that has lost a digit shows by shrinking.
        if len(reports) < 3 and reports[-1].line == len(kept) and not kept[-1].endswith("\n"):
            del values[f"window{at}"]
            unavailable[f"window{at}"] = "the file ends within this figure"
    shortest = min(heard, key=lambda reports: reports[-1].window / reports[-1].rate)
    return Measurement(
        tool="ros2",
        values=values,
        unavailable=unavailable,
        checks=tuple(_completeness(shortest, hints)),
        notes=tuple(notes),
    )


def _figures(reports: list[_RateReport], at: str) -> dict[str, Quantity]:
    return {
        f"rate{at}": Quantity(value=reports[-1].rate, unit="Hz"),
        f"period{at}.min": Quantity(value=min(report.shortest for report in reports), unit="s"),
        f"period{at}.max": Quantity(value=max(report.longest for report in reports), unit="s"),
        f"period{at}.stddev": Quantity(value=reports[-1].deviation, unit="s"),
        f"window{at}": Quantity(value=reports[-1].window),
    }


def _window_is_full(reports: list[_RateReport]) -> bool:
    return len(reports) > 1 and reports[-2].window == reports[-1].window


def _completeness(reports: list[_RateReport], hints: Hints) -> list[Check]:
    last = reports[-1]
    checks = lasted(last.window / last.rate, hints, _UNSEEN_SECONDS)
    if all(check.passed for check in checks) or not _window_is_full(reports):
        return checks
    detail = (
        f"the rate covers only its window of {last.window} messages, which is "
        f"{last.window / last.rate:.6g} s of {hints.duration}; raise --window"
    )
    return [Check(name=COMPLETE, passed=False, detail=detail)]


def _rows(lines: list[str]) -> Iterator[tuple[int, str]]:
    for number, row in rows_of(lines):
        for sign, reason in _REFUSED.items():
            if sign in row:
                raise InvalidMeasurement(f"line {number}: {reason}")
        if text := " ".join(row.replace("^C", "").split()):
            yield number, text


def _topics(lines: list[str]) -> dict[str, list[_RateReport]]:
    """The reports of each topic in a table. Those for a single topic do not name it."""
    topics: dict[str, list[_RateReport]] = {}
    subscribed: list[str] = []
    in_table = False
    rows = _rows(lines)
    for number, text in rows:
        if announced := _SUBSCRIBED.fullmatch(text):
            subscribed.append(announced[1])
        elif text == _TABLE_HEADING:
            in_table = True
            topics |= {topic: [] for topic in subscribed if topic not in topics}
        elif in_table and (row := _TABLE_ROW.fullmatch(text)):
            topics.setdefault(row[1], []).append(_report(number, *row.groups()[1:]))
        elif in_table and re.match(r"\d|/[\w/]*(?: \d|$)", text):
            raise UnreadableLine(number, text, "the table's row")
        elif not topics and _PERIODS.fullmatch(text):  # an excerpt may begin in the middle of a report
            continue
        elif "average rate:".startswith(text[:13]) or "std dev:" in text:
            topics.setdefault("", []).append(_two_line_report(number, text, next(rows, (number, text))))
    if any(topics.values()):
        return topics
    if any("does not appear to be published" in line for line in lines):
        raise InvalidMeasurement("there is no report, and ros2 says that the topic is not published")
    raise InvalidMeasurement("there is no report of ros2 topic hz in this output")


def _two_line_report(number: int, text: str, following: tuple[int, str]) -> _RateReport:
    if (rate := _RATE.fullmatch(text)) is None:
        raise UnreadableLine(number, text, "the rate")
    if (periods := _PERIODS.fullmatch(following[1])) is None:
        raise UnreadableLine(*following, "the report")
    return _report(following[0], rate[1], *periods.groups())


def _report(number: int, *figures: str) -> _RateReport:
    rate, shortest, longest, deviation = map(float, figures[:4])
    if not (window := int(figures[4])) or not rate:
        raise InvalidMeasurement(f"line {number}: this report has no samples: its rate or its window is 0")
    return _RateReport(number, rate, shortest, longest, deviation, window)


def _require_one_run(lines: list[str], topics: list[list[_RateReport]]) -> None:
    def two_runs(number: int, sign: str) -> InvalidMeasurement:
        return InvalidMeasurement(
            f"line {number}: {sign}; if the file holds two runs, save the second in a file of its own"
        )

    first, last = min(reports[0].line for reports in topics), max(reports[-1].line for reports in topics)
    for number, line in enumerate(lines[first:last], first + 1):
        if _COMMAND.search(line):
            raise InvalidMeasurement(
                f"line {number}: a second command shows two runs; save each in a file of its own"
            )
    for reports in topics:
        for earlier, later in pairwise(reports):
            if later.window < earlier.window:
                raise two_runs(later.line, f"the window shrinks from {earlier.window} to {later.window}")
            # A window that grows further has not yet dropped a message, so it keeps its extremes.
            narrower = later.shortest > earlier.shortest or later.longest < earlier.longest
            if narrower and later.window < reports[-1].window:
                raise two_runs(later.line, "the periods lack the extremes of the report before")
