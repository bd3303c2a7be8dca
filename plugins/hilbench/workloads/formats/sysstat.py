"""The tables of mpstat and sar, in any locale."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.measurement import Check
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.formats.hints import Hints
from hilbench.workloads.formats.intact import UnreadableLine, lasted, rows_of

Figures = Mapping[str, float]

BANNER = re.compile(r"^Linux \d.*\(")
_CLOCK = re.compile(
    r"(?:[^\s\d]{1,4} ?)?(\d\d)[^\d\s] ?(\d\d)[^\d\s] ?(\d\d)[^\d\s]?(?: [^\s\d%]{2}(?= ))?"
    r"(?: (?:[A-Z]{2,3}T|UTC|MSK|WIB)(?= ))?(?: |$)"  # some locales add the time zone
    r"|(\d{10})(?: |$)"  # -U
)
_AVERAGE = re.compile(r"[^\s\d@]{2,24} ?[:：]|Durchschn\S*|Gemiddeld\S*")
_FIGURE = re.compile(r"\d{1,15}(?:[.,](\d{1,2}))?%?")
_EXTREMES = ("Minimum", "Maximum")
"""The rows that sar -x adds."""
_TOPOLOGY = ("CORE", "SOCK", "NODE")
"""The columns that mpstat -T adds."""
_HALF_DAY = 12 * 3600
_CORE_COLUMNS = {
    "usr": "user",
    "user": "user",
    "nice": "nice",
    "sys": "system",
    "system": "system",
    "iowait": "iowait",
    "irq": "irq",
    "soft": "softirq",
    "steal": "steal",
    "guest": "guest",
    "idle": "idle",
}


@dataclass
class SysstatTable:
    """All the rows under one heading. A row's key is its CPU, or empty."""

    columns: tuple[str, ...]
    begun: int | None
    """The time of day on the first heading, in seconds."""
    times: dict[str, list[int]] = field(default_factory=dict)
    samples: dict[str, list[Figures]] = field(default_factory=dict)
    averages: dict[str, Figures] = field(default_factory=dict)
    decimals: int | None = None
    awaits_row: bool = True
    """Its last line is a heading."""

    @property
    def seconds(self) -> int | None:
        if self.begun is None or not self.times:
            return None
        return span([self.begun, *next(iter(self.times.values()))])

    def means(self) -> dict[str, Figures]:
        if len({len(rows) for rows in self.samples.values()}) > 1 and not self.averages:
            raise InvalidMeasurement("there are no averages, and an interval lacks some of the CPUs")
        if self.averages and self.samples.keys() - self.averages.keys():
            raise InvalidMeasurement("the averages lack some of the CPUs; save the whole output")
        return self.averages or {key: mean_of(rows) for key, rows in self.samples.items()}

    def add(self, number: int, text: str, time: int | None, cells: list[str]) -> None:
        key = cells.pop(0) if self.columns[0] == "CPU" and cells else ""
        names = [column.lstrip("%") for column in self.columns if column not in ("CPU", *_TOPOLOGY)]
        if key.isdecimal():  # the row of all CPUs leaves these columns blank
            del cells[: sum(column in _TOPOLOGY for column in self.columns)]
        figures = [figure for cell in cells if (figure := _FIGURE.fullmatch(cell))]
        decimals = {len(figure[1] or "") for figure in figures}
        if self.decimals is None:
            self.decimals = max(decimals, default=0)
        # Every figure has as many decimals as the first, unless it was cut.
        if not len(names) == len(cells) == len(figures) or decimals != {self.decimals}:
            raise UnreadableLine(number, text, "the row")
        row = {name: float(c.rstrip("%").replace(",", ".")) for name, c in zip(names, cells, strict=True)}
        if key in self.averages:
            raise InvalidMeasurement(
                f"line {number}: a second set of rows follows the averages; save each run in its own file"
            )
        self.awaits_row = False
        if time is None:
            self.averages[key] = row
        else:
            self.times.setdefault(key, []).append(time)
            self.samples.setdefault(key, []).append(row)


def read_tables(lines: Iterable[str], wanted: set[str]) -> list[SysstatTable]:
    """The tables that have one of the wanted columns."""
    tables: dict[tuple[str, ...], SysstatTable] = {}
    table = None
    for number, row in rows_of(lines):
        text = " ".join(row.split())
        if tables:
            _require_same_run(number, text)
        if text.startswith(_EXTREMES):
            continue
        label = _CLOCK.match(text) or _AVERAGE.match(text)
        if label is None:
            if table is not None and _FIGURE.fullmatch(text.split()[-1]) and not re.search("[#$]", text):
                raise UnreadableLine(number, text, "the row")
            continue
        time, cells = time_of_day(text), text[label.end() :].split()
        if _is_heading(cells):
            known = wanted.intersection(cells) and cells[0] != "NODE"
            table = tables.setdefault(tuple(cells), SysstatTable(tuple(cells), time)) if known else None
            if table is not None:
                table.awaits_row = True
        elif table is not None and (time is not None or any(map(_FIGURE.fullmatch, cells))):
            table.add(number, text, time, cells)
    if any(not (table.samples or table.averages) for table in tables.values()):
        raise InvalidMeasurement("a heading has no rows; save the whole output")
    return list(tables.values())


def _require_same_run(number: int, text: str) -> None:
    if "LINUX RESTART" in text:
        raise InvalidMeasurement(f"line {number}: the board restarted; choose one side with -s or -e")
    if BANNER.match(text):
        raise InvalidMeasurement(f"line {number}: a second run begins; save each in a file of its own")


def _is_heading(cells: list[str]) -> bool:
    named = any(cell.startswith("%") or cell.endswith("/s") or "-sz" in cell for cell in cells)
    return named and not any(map(_FIGURE.fullmatch, cells))


def time_of_day(text: str) -> int | None:
    clock = _CLOCK.match(text)
    if clock is None:
        return None
    return int(clock[4]) if clock[4] else int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3])


def span(times: Sequence[int]) -> int:
    # Modulo half a day, noon and midnight need no knowledge of the locale's clock.
    return sum((later - earlier) % _HALF_DAY for earlier, later in pairwise(times))


def mean_of(rows: Sequence[Figures]) -> Figures:
    return {name: round(fmean(row[name] for row in rows), 6) for name in rows[0]}


def completeness(tables: Sequence[SysstatTable], hints: Hints, *, stopped: bool = False) -> list[Check]:
    """`stopped` is for an output that ends as it does when the tool is killed between two intervals."""
    if any(table.seconds == 0 and not table.averages for table in tables):
        raise InvalidMeasurement(
            "without an interval these are averages since boot, not a measurement; add one, as in '1 10'"
        )
    lengths = [table.seconds for table in tables]
    checks = lasted(None if None in lengths else min(filter(None, lengths), default=0), hints)
    if not checks and not stopped and not all(table.averages for table in tables):
        detail = (
            "there are no averages to show that the run ended; "
            "stop the tool with SIGINT, or say with --duration how long it was meant to run"
        )
        checks.append(Check(name="averages", passed=False, detail=detail))
    return checks


def core_values(cores: Mapping[str, Figures]) -> dict[str, Quantity]:
    """`core[N].user` and so on for each CPU, and `core.user` for their mean."""
    shares: dict[str, float] = {}
    for key, row in cores.items():
        if not re.fullmatch(r"all|-1|[0-9]{1,5}|[^\W\d]+", key) or "idle" not in row:
            raise InvalidMeasurement(f"a row of CPU shares has {key[:20]!r} where its CPU belongs")
        if not any(row.values()):  # offline
            continue
        core = f"core[{int(key)}]" if key.isdecimal() else "core"
        shares |= {f"{core}.{name}": row[column] for column, name in _CORE_COLUMNS.items() if column in row}
        shares[f"{core}.busy"] = round(max(0, 100 - row["idle"] - row.get("iowait", 0)), 6)
    for figure in ("busy", "softirq"):
        if each := [share for name, share in shares.items() if name.endswith(f"].{figure}")]:
            shares[f"core.{figure}.max"] = max(each)
    if not shares:
        raise InvalidMeasurement("every share of every CPU is 0, so there are no samples")
    if max(shares.values()) > 101:
        raise InvalidMeasurement(f"a CPU's share is {max(shares.values()):g} %, which is over 100 %")
    return {name: Quantity(value=share, unit="%") for name, share in shares.items()}
