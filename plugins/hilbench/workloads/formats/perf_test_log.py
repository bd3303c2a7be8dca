"""The rows of Apex.AI's performance_test, from its JSON, its CSV or its console tables."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from pydantic import Field

from hilbench.errors import InvalidMeasurement
from hilbench.workloads.formats.intact import UnreadableLine, rows_of
from hilbench.workloads.formats.json_document import find_json
from hilbench.workloads.formats.shapes import Figure, Shape, shaped, sniff_json


class PerfTestRow(Shape):
    """About one second, with the names and units of the JSON."""

    time_ns: Figure = Field(alias="experiment_start")
    loop_ns: Figure = Field(alias="loop_start")
    received: Figure = Field(alias="num_samples_received")
    """Like `lost` and `data`, a rate that is cut down to an integer."""
    lost: Figure = Field(alias="num_samples_lost")
    data: Figure = Field(alias="total_data_received")
    count: Figure | None = Field(None, alias="latency_n")
    min: float | None = Field(None, alias="latency_min")
    max: float | None = Field(None, alias="latency_max")
    mean: float | None = Field(None, alias="latency_mean")
    user_ns: Figure = Field(alias="sys_tracker_ru_utime")
    system_ns: Figure = Field(alias="sys_tracker_ru_stime")
    rss_kib: Figure = Field(alias="sys_tracker_ru_maxrss")
    minor_faults: Figure = Field(alias="sys_tracker_ru_minflt")
    major_faults: Figure = Field(alias="sys_tracker_ru_majflt")
    voluntary_switches: Figure = Field(alias="sys_tracker_ru_nvcsw")
    forced_switches: Figure = Field(alias="sys_tracker_ru_nivcsw")

    @property
    def time(self) -> float:
        return self.time_ns / 1e9

    @property
    def loop(self) -> float:
        return self.loop_ns / 1e9


@dataclass
class PerfTestLog:
    layout: str
    """`json`, `csv` or `table`."""
    rows: list[PerfTestRow] = field(default_factory=list)
    version: str = ""
    runtime: float | None = None
    """What --max-runtime asked for; 0 for no end."""
    ignored: float | None = None
    loop_columns: bool = False
    """It has the spare loop times that versions before 1.2.0 print."""
    finished: bool = False
    """It ends with the words of a run that reached its time."""


class _PerfTestDocument(Shape):
    analysis_results: list[PerfTestRow]
    max_runtime: Figure | None = None


_USAGE = ("maxrss", "minflt", "majflt", "nvcsw", "nivcsw")
_TIMES = {"T_experiment": ("experiment_start", 1e9), "T_loop": ("loop_start", 1e9)}
_CSV = {
    **_TIMES,
    "received": ("num_samples_received", 1),
    "lost": ("num_samples_lost", 1),
    "data_received": ("total_data_received", 1),
    **{f"latency_{name} (ms)": (f"latency_{name}", 1e-3) for name in ("min", "max", "mean")},
    **{f"ru_{name}": (f"sys_tracker_ru_{name}", 1e9) for name in ("utime", "stime")},
    **{f"ru_{name}": (f"sys_tracker_ru_{name}", 1) for name in _USAGE},
}
_TABLE = {
    **_TIMES,
    "recv": ("num_samples_received", 1),
    "lost": ("num_samples_lost", 1),
    "data_recv": ("total_data_received", 1),
    **{name: (f"latency_{name}", 1) for name in ("min", "max", "mean")},
    **{name: (f"sys_tracker_ru_{name}", 1) for name in ("utime", "stime", *_USAGE)},
}
_TEXT = re.compile(r"T_experiment")
_CSV_HEADING = re.compile(r'"?T_experiment"? ?([,;\t])')
_NUMBER = re.compile(r"-?\d{1,320}(?:\.\d{1,20})?(?:[eE][-+]?\d{1,3})?")
_EMPTY = re.compile(r"-?(?:inf|nan|)")
_SETTING = re.compile(r"(Maximum runtime \(sec\)|Ignore seconds from beginning): *(\d{1,12})")
_FAILURE = re.compile(r"PARSE ERROR.*|terminate called.*|what\(\):.*|WARNING: No output configured")


def read_log(lines: Iterable[str]) -> PerfTestLog:
    is_json, lines = sniff_json(lines, _TEXT)
    if is_json:
        document = shaped(_PerfTestDocument, find_json(lines), "perf_test's JSON")
        return PerfTestLog("json", document.analysis_results, runtime=document.max_runtime)
    text = _TextLog()
    for number, line in rows_of(lines):
        text.take(number, line)
    text.close_table()
    return text.log


class _TextLog:
    def __init__(self) -> None:
        self.log = PerfTestLog("table")
        self.headings: list[str] = []
        self.cells: dict[str, str] = {}
        self.table_line = 0
        self.separator = ","

    def take(self, number: int, text: str) -> None:
        if _FAILURE.fullmatch(text):
            raise InvalidMeasurement(f"line {number}: perf_test gave no result: {text[:200]}")
        if text.startswith("Experiment id:") and (self.log.rows or self.cells):
            raise InvalidMeasurement(f"line {number}: a second run begins; save each in a file of its own")
        self.log.loop_columns |= "pub_loop_res" in text or "publisher loop" in text
        if text.startswith("|"):
            self._table_line(number, text)
        elif heading := _CSV_HEADING.match(text):
            self.log.layout, self.separator = "csv", heading[1]
            self.headings = self._fields(text)
        elif self.log.layout == "csv" and (text[0].isdigit() or len(self._fields(text)) > 4):
            self._csv_row(number, text)
        else:
            self._setting(text.lstrip('"'))

    def _fields(self, text: str) -> list[str]:
        """A spreadsheet may have saved the file again, with its own separator and with quotes."""
        return [cell for part in text.split(self.separator) if (cell := part.strip(' \t"'))]

    def _setting(self, text: str) -> None:
        if setting := _SETTING.match(text):
            setattr(self.log, "runtime" if text[0] == "M" else "ignored", float(setting[2]))
        elif text.startswith("Performance Test Version:"):
            self.log.version = text.partition(":")[2].strip()
        elif text.startswith("Maximum runtime reached"):
            self.log.finished = True

    def _csv_row(self, number: int, text: str) -> None:
        cells = self._fields(text)
        if len(cells) > len(self.headings) == len(self._fields(re.sub(r"(?<=\d),(?=\d)", ".", text))):
            raise InvalidMeasurement(
                f"line {number}: the row has decimal commas; save it with decimal points"
            )
        if len(cells) != len(self.headings):
            raise UnreadableLine(
                number, text, f"the row, with {len(cells)} cells under {len(self.headings)} headings,"
            )
        self.log.rows.append(_row(number, dict(zip(self.headings, cells, strict=True)), _CSV))

    def _table_line(self, number: int, text: str) -> None:
        cells = [cell.strip() for cell in text.split("|") if cell.strip()]
        if not text.endswith("|") or not cells:
            raise UnreadableLine(number, text, "the table")
        if cells[0] == "T_experiment":
            self.close_table()
            self.cells, self.table_line = dict(zip(cells[::2], cells[1::2], strict=False)), number
        elif cells[0].isalpha() and not _EMPTY.fullmatch(cells[0]):
            self.headings = cells
        elif len(cells) != len(self.headings):
            raise UnreadableLine(number, text, "the table")
        else:
            # The tables of spare loop time repeat the headings of the latency.
            if self.cells and self.headings[0] != "min":
                self.cells |= zip(self.headings, cells, strict=True)
            self.headings = []

    def close_table(self) -> None:
        if self.cells:
            self.log.rows.append(_row(self.table_line, self.cells, _TABLE))


def _row(number: int, cells: Mapping[str, str], columns: Mapping[str, tuple[str, float]]) -> PerfTestRow:
    figures = {}
    for column, (name, scale) in columns.items():
        if column not in cells:
            raise InvalidMeasurement(f"line {number}: this row has no {column}; save the whole output")
        if _NUMBER.fullmatch(cells[column]):
            figures[name] = float(cells[column]) * scale
        elif not (name.startswith("latency") and _EMPTY.fullmatch(cells[column])):
            has_comma = re.fullmatch(r"-?\d+,\d+(?:[eE][-+]?\d+)?", cells[column])
            raise UnreadableLine(
                number, cells[column], f"{column}, with its decimal comma," if has_comma else column
            )
    return shaped(PerfTestRow, figures, f"line {number}: the row")
