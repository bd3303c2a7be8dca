"""cyclictest's histogram as text: a row for each bucket, then a footer."""

import re

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.latency import Histogram, Series
from hilbench.workloads.formats.rt.log import Log, damaged, second_run
from hilbench.workloads.formats.rt.series import contradiction

MAX_BUCKETS = 1_000_000
"""cyclictest's own limit."""

_TOTAL, _MIN, _AVG, _MAX, _OVERFLOWS = _FOOTER = (
    "Total",
    "Min Latencies",
    "Avg Latencies",
    "Max Latencies",
    "Histogram Overflows",
)
_FOOTER_LINE = re.compile(rf"# ({'|'.join(_FOOTER)}):((?:[ \t]+\d{{1,20}})+)")
_FIRST_BUCKET_LINE = re.compile(r"\d{6,7}(?:[ \t]+\d{6,20})+")
_BUCKET_LINE = re.compile(r"\d{1,7}(?:[ \t]+\d{1,20})+")
_PIECE = re.compile(
    rf"^\d|^# (?:{'|'.join(_FOOTER)}):|^(?:# )?\w*: \d{{9}}|\b0\d{{5}}\W{{1,3}}\d{{6}}\W?$|Latencies:"
)
_LIST_HEADING = "# Histogram Overflow at cycle number:"
_LIST_LINE = re.compile(r"# Thread \d+:([ \d]*)(?:# (\d{1,20}) others)?")


class HistogramText:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._started = False
        self._headed = False
        self._columns: list[dict[int, int]] = []
        self._rows = 0
        self._last_bucket = -1
        self._footer: dict[str, list[int]] = {}
        self._lists: int | None = None
        self._line = 0
        self._padded = False
        self._doubt: InvalidMeasurement | None = None
        """The footer's last figure may have lost digits, unless the overflow list follows it."""

    def __bool__(self) -> bool:
        return self._started

    @property
    def totalled(self) -> bool:
        return _TOTAL in self._footer

    def take(self, number: int, line: str) -> bool:
        text = line.strip()
        if text == "# Histogram":
            if self._started:
                raise second_run(number)
            self._headed = True
        elif footer := _FOOTER_LINE.fullmatch(text):
            self._take_footer(number, line, footer[1], footer[2].split())
        elif _OVERFLOWS in self._footer:
            if not self._take_overflow_list(number, line):
                return False
        elif (_BUCKET_LINE if self._started else _FIRST_BUCKET_LINE).fullmatch(text):
            self._take_bucket(number, line)
        elif self._started and _PIECE.search(text):
            raise damaged(number, line)
        else:
            return False
        self._started = True
        self._line = self._log.last_figure = number
        return True

    def series(self) -> list[Series]:
        if self._doubt and self._lists is None:
            raise self._doubt
        missing = [name for name in _FOOTER[1:] if name not in self._footer]
        threads = len(self._footer.get(_MIN, ()))
        if missing or (self._lists is not None and self._lists < threads):
            lacking = f"'# {missing[0]}'" if missing else "the end of its overflow list"
            raise InvalidMeasurement(
                f"line {self._line}: the histogram is truncated: it lacks {lacking}; save the whole output"
            )
        # -H adds a column of sums to every line but Min and Avg.
        widths = {len(self._columns) or threads, *map(len, self._footer.values())}
        if len(self._footer[_AVG]) != threads or not widths <= {threads, threads + 1}:
            raise InvalidMeasurement(
                f"line {self._line}: the histogram's lines differ in their number of columns"
            )
        if not self.totalled and not self._headed:
            raise InvalidMeasurement(
                f"line {self._line}: the histogram is truncated: its beginning is missing, and with it "
                "the number of samples"
            )
        return [self._thread(index) for index in range(threads)]

    def _thread(self, index: int) -> Series:
        figures = {name: values[index] for name, values in self._footer.items()}
        counts = self._columns[index] if self._columns else {}
        inside = sum(counts.values())
        if self._rows and figures.get(_TOTAL, inside) != inside:
            raise contradiction(
                index, f"its buckets hold {inside} samples, but its total is {figures[_TOTAL]}"
            )
        # Versions without a total also leave out empty buckets, so the last row is not the last bucket.
        every_row = _TOTAL in figures and self._rows == self._last_bucket + 1 > 0
        histogram = Histogram(
            counts=counts,
            buckets=self._rows if every_row else buckets_asked(self._log, self._last_bucket),
            overflows=figures[_OVERFLOWS],
        )
        return Series(
            count=figures.get(_TOTAL, inside) + figures[_OVERFLOWS],
            min=figures[_MIN],
            mean=figures[_AVG],
            max=figures[_MAX],
            mean_truncated=True,
            histogram=histogram if self._rows or _TOTAL not in figures else None,
        )

    def _take_bucket(self, number: int, line: str) -> None:
        bucket, *counts = map(int, line.split())
        self._columns = self._columns or [{} for _ in counts]
        if self._footer or len(counts) != len(self._columns) or not self._last_bucket < bucket < MAX_BUCKETS:
            raise damaged(number, line)
        for column, count in zip(self._columns, counts, strict=True):
            if count:
                column[bucket] = count
        self._last_bucket = bucket
        self._rows += 1

    def _take_footer(self, number: int, line: str, name: str, figures: list[str]) -> None:
        if name in self._footer:
            raise second_run(number)
        last = figures[-1]
        if not line.endswith("\n") and not last.startswith("0"):
            raise damaged(number, line)
        if name == _MIN:
            self._padded = len(last) >= 5
        # A count of overflows that was cut down to 0 contradicts the maximum.
        elif name == _OVERFLOWS and self._padded and len(last) < 5 and int(last):
            self._doubt = damaged(number, line)
        self._footer[name] = [int(figure) for figure in figures]

    def _take_overflow_list(self, number: int, line: str) -> bool:
        text = line.strip()
        if text == _LIST_HEADING:
            self._lists = 0
        elif self._lists is None:
            if "".join(text.split()).isdigit() or (len(text) > 2 and _LIST_HEADING.startswith(text)):
                raise damaged(number, line)
            return False
        elif text.startswith("# Thread ") and self._lists < len(self._footer[_OVERFLOWS]):
            if not line.endswith("\n") and _listed(text) != self._footer[_OVERFLOWS][self._lists]:
                raise damaged(number, line)
            self._lists += 1
        else:
            return False
        return True


def buckets_asked(log: Log, highest: int = 0) -> int | None:
    """None if the highest bucket belies the command, whose echo a terminal may have wrapped."""
    asked = log.command.number("h") or log.command.number("H") or 0
    return min(asked, MAX_BUCKETS) if asked > highest else None


def _listed(text: str) -> int | None:
    found = _LIST_LINE.fullmatch(text)
    return len(found[1].split()) + int(found[2] or 0) if found else None
