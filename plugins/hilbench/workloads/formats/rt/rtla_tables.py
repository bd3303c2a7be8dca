"""The two layouts of `rtla timerlat`: the histogram, and the table of `top`."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.latency import Histogram, Series
from hilbench.workloads.formats.intact import UnreadableLine

IRQ, THREAD, USER = "IRQ", "Thr", "Usr"
HISTOGRAM_START = "# RTLA timerlat histogram"
TOP_START = re.compile(r"(\d+ \d\d:\d\d:\d\d)? ?\| IRQ Timer Latency \(([nu]s)\)")

_COLUMN = re.compile(r"(IRQ|Thr|Usr)-(\d{3,4})")
_ROW = re.compile(r"(\d{1,10} |over:|count:|min:|avg:|max:)(.*)")
_TOP_ROW = re.compile(r"(?:(\d{1,4})|ALL) #(\d{1,19})(?: e\d+)? ?\|(.*)")
_CELL = re.compile(r"\d{1,20}|-")
_SUMMARY = ("count:", "min:", "avg:", "max:")
_WIDTH = 9
_EMPTY = Series(count=0, min=0, mean=0, max=0)


@dataclass
class RtlaTable:
    unit: str | None = None
    seconds: int | None = None
    columns: dict[tuple[str, int], Series] = field(default_factory=dict)
    """By what was timed, and the CPU."""


def read_histogram(lines: Iterable[tuple[int, str]], width: int | None, entries: int | None) -> RtlaTable:
    """The output names neither the `width` of a bucket nor their number."""
    numbered = iter(lines)
    table, names = _histogram_heading(numbered)
    buckets: dict[int, list[int]] = {}
    footer: dict[str, list[int]] = {}
    for number, line in numbered:
        text = " ".join(line.split())
        if HISTOGRAM_START in text or text.startswith("Index ") or TOP_START.search(text):
            raise InvalidMeasurement(f"line {number}: a second run begins; save each in a file of its own")
        if _SUMMARY[-1] not in footer and (row := _ROW.match(text)):
            cells, label = _cells(number, line, row[2], len(names)), row[1].strip()
            if label.isdigit() and not footer and int(label) > next(reversed(buckets), -1):
                buckets[int(label)] = cells
            elif label == ("over:", *_SUMMARY)[len(footer)]:
                footer[label] = cells
            else:
                raise InvalidMeasurement(f"line {number}: this row is out of order: the output is damaged")
    if len(footer) not in (1, 1 + len(_SUMMARY)):
        raise InvalidMeasurement("the histogram lacks its last rows: the output is truncated")
    for at, name in enumerate(names):
        counts = {index: cells[at] for index, cells in buckets.items() if cells[at]}
        summary = [footer[label][at] for label in _SUMMARY if label in footer]
        step = width or math.gcd(*buckets) or (summary[-1] + 1 if summary else 0)
        if not step or any(index % step for index in buckets):
            raise InvalidMeasurement("the histogram's rows do not show the width of its buckets")
        histogram = Histogram(
            counts={index // step: count for index, count in counts.items()},
            width=step,
            buckets=entries,
            overflows=footer["over:"][at],
        )
        table.columns[name] = _series(f"{name[0]}-{name[1]:03}", histogram, summary)
    return table


def _histogram_heading(lines: Iterator[tuple[int, str]]) -> tuple[RtlaTable, list[tuple[str, int]]]:
    table = RtlaTable()
    for number, line in lines:
        text = " ".join(line.split())
        if unit := re.match(r"# Time unit is \w+ \(([nu]s)\)", text):
            table.unit = unit[1]
        elif text.startswith("# Duration:"):
            table.seconds = _seconds(text)
        elif text.startswith("Index "):
            names = [(kind, int(cpu)) for kind, cpu in _COLUMN.findall(text)]
            if len(names) != len(text.split()) - 1 or len(set(names)) < len(names):
                raise UnreadableLine(number, text, "the heading")
            return table, names
    raise InvalidMeasurement(
        "the histogram has no columns: rtla took no samples, or ran with --no-index,"
        " or the output is truncated"
    )


def _series(name: str, histogram: Histogram, summary: list[int]) -> Series:
    counts, held = histogram.counts, sum(histogram.counts.values()) + histogram.overflows
    if not held and not (summary and summary[0]):
        return _EMPTY
    if not summary:
        if histogram.overflows or histogram.width != 1:
            raise InvalidMeasurement(
                "the maximum is unknown without the summary: the output is truncated,"
                " or rtla ran with --no-summary"
            )
        mean = sum(value * count for value, count in counts.items()) / held
        return Series(count=held, min=min(counts), mean=mean, max=max(counts), histogram=histogram)
    count, least, mean, most = summary
    top = most // histogram.width
    fits_top = top >= histogram.end if histogram.overflows else top == max(counts, default=None)
    if held != count or not fits_top or not least <= mean <= most:
        raise InvalidMeasurement(
            f"the buckets of {name} hold {held} samples, and disagree with its summary (count {count},"
            f" max {most}): the output is truncated or damaged"
        )
    return Series(count=count, min=least, mean=mean, max=most, mean_truncated=True, histogram=histogram)


def read_top(lines: Iterable[tuple[int, str]]) -> RtlaTable:
    """The last frame. Each holds the figures since the start."""
    table, earlier = RtlaTable(), RtlaTable()
    kinds: tuple[str, ...] = ()
    for number, line in lines:
        text = " ".join(line.replace("^C", "").split())
        if heading := TOP_START.search(text):
            _require_whole(table, earlier)
            earlier, table = table, RtlaTable(heading[2], _seconds(text))
            kinds = (IRQ, THREAD, USER) if "user Timer" in text else (IRQ, THREAD)
            if (table.seconds or 0) < (earlier.seconds or 0):
                raise InvalidMeasurement(
                    f"line {number}: a second run begins; save each in a file of its own"
                )
        elif kinds and re.match(r"(?:\d+|ALL) #|\d+$", text):
            row = _TOP_ROW.fullmatch(text)
            parts = row[3].rstrip("| ").split("|") if row else []
            if row is None or len(parts) != len(kinds):
                raise UnreadableLine(number, text, "the row")
            for kind, part in zip(kinds, parts, strict=True):
                if row[1] is None:
                    _require_total(table, kind, number, part)
                    continue
                least, mean, most = _cells(number, line, part, 4)[1:]
                series = Series(count=int(row[2]), min=least, mean=mean, max=most, mean_truncated=True)
                before = earlier.columns.get((kind, int(row[1])), _EMPTY)
                if (kind, int(row[1])) in table.columns or not least <= mean <= most:
                    raise UnreadableLine(number, text, "the row")
                if series.count < before.count or most < before.max:
                    raise InvalidMeasurement(
                        f"line {number}: a count or maximum falls; save each run in a file of its own"
                    )
                table.columns[kind, int(row[1])] = _EMPTY if "-" in part else series
    _require_whole(table, earlier)
    return table


def _require_whole(frame: RtlaTable, earlier: RtlaTable) -> None:
    if missing := earlier.columns.keys() - frame.columns.keys():
        raise InvalidMeasurement(
            f"a table lacks CPU {min(missing)[1]}: the output is truncated, or has two runs"
        )


def _require_total(table: RtlaTable, kind: str, number: int, part: str) -> None:
    most = max((series.max for (other, _), series in table.columns.items() if other == kind), default=0)
    if part.split()[-1:] not in (["-"], [str(most)]):
        raise InvalidMeasurement(
            f"line {number}: ALL has another maximum than the CPUs: the output is damaged"
        )


def _cells(number: int, line: str, text: str, count: int) -> list[int]:
    """A dash, which stands for no samples, gives 0."""
    cells = text.split()
    last = re.search(r" *\d+\Z", line)
    may_be_cut = last is not None and len(last[0]) != _WIDTH + 1
    if len(cells) != count or may_be_cut or not all(map(_CELL.fullmatch, cells)):
        raise UnreadableLine(number, line, "the row")
    return [0 if cell == "-" else int(cell) for cell in cells]


def _seconds(text: str) -> int | None:
    clock = re.search(r"(\d{1,5}) (\d\d):(\d\d):(\d\d)", text)
    if clock is None:
        return None
    return sum(int(n) * each for n, each in zip(clock.groups(), (86400, 3600, 60, 1), strict=True))
