"""Running totals, one row for each thread, printed once or redrawn until the run ends."""

import re
from typing import NamedTuple

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.latency import Series
from hilbench.workloads.formats.rt.log import Log, damaged, second_run
from hilbench.workloads.formats.rt.steady import SteadyStretches
from hilbench.workloads.formats.terminal import KERNEL_MESSAGE

_DIGITS = re.compile(r"\s*\d+\s*$")
_PROMPT = re.compile(r"(?:^|[^ ])[#$>] [a-z]")

_ROW = re.compile(
    r"(?:[\w\[(][^#$]{0,80}[#$] )?"  # a job in the background prints after the prompt
    r"\s*T: *(\d{1,4}) +\( *(\d{1,10})\) +P: *(\d{1,3}) +(?:I: *(\d{1,12}) +)?C:( *\d{1,20}) +"
    r"Min:( *-?\d{1,20}) +Act:( *-?\d{1,20}) +Avg:( *-?\d{1,20}) +Max:( *-?\d{1,20})(?: +SMI: *\d+)?\s*"
)
_UNITS = {5: "us", 8: "ns"}
"""By the width to which cyclictest pads Act and Avg."""
_HEADINGS = {
    "cyclictest": re.compile(r"\s*policy: "),
    "signaltest": re.compile(r"\s*\d+\.\d\d \d+\.\d\d \d+\.\d\d \d+/"),
}
_PIECE = re.compile(r"^\s*T:(?! *\d+ +Spike:)|(?<![\w])(?:Act|Avg): *-?\d")
# How a file ends that was cut at the start of a frame or of the histogram.
_BEGINNING = re.compile(r"\s*(?:T|p|po|pol|poli|polic|policy:?|# H[a-z]*|\d[\d. /]*|\x1b.*)\Z")


class ThreadRow(NamedTuple):
    thread: int
    task: int
    """The kernel's id for the thread, or 0 before it has started."""
    priority: int
    interval: int | None
    samples: int
    min: int
    mean: int
    max: int


class Frames:
    """Keeps the last frame. Totals only grow, so damage to an earlier one loses nothing."""

    rounds = False
    """The tool rounds its mean to a whole number. The others cut it down to one."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._rows: dict[int, ThreadRow] = {}
        self._next = 0
        self._damage: InvalidMeasurement | None = None
        self._redrawn = False
        self._open_number = False
        """The last line of figures ended in a number that could have had more digits."""

    def __bool__(self) -> bool:
        return bool(self._rows) or self._damage is not None

    def begin(self) -> None:
        """A new frame. It makes up for damage only if an earlier row can vouch that the run is the same."""
        self._next = 0
        if self._rows:
            self._damage = None
            self._redrawn = True

    def add(self, number: int, row: ThreadRow) -> None:
        before = self._rows.get(row.thread)
        if before and (
            row.samples < before.samples or row.max < before.max or before.task not in (0, row.task)
        ):
            raise second_run(number)
        if row.thread != self._next:
            self._damage = self._damage or _missing(number, self._next)
        self._rows[row.thread] = row
        self._next = row.thread + 1
        self._log.last_figure = number

    def spoil(self, number: int, line: str, sign: str = "") -> None:
        is_rest = line.strip().isdigit() and self._log.last_kernel_message > self._log.last_figure
        if is_rest or self._damage is None:
            self._damage = damaged(number, line, sign, after_kernel_message=is_rest)

    def add_if_whole(
        self, number: int, line: str, row: ThreadRow, maximum: str, width: int, padded: bool
    ) -> None:
        """The maximum ends its line, so it can lose digits unseen. The tool pads it to `width`.

        `padded` says that the other figures are padded as the tool does it, and not by hand or by a web page.
        """
        lacking = width - len(maximum)
        filled = lacking <= 0 and maximum.startswith(" ")
        self._open_number = not (padded and filled)
        # With the digits that it lacks, a maximum may be more than the sum of all samples allows.
        room = (row.mean + 1 - row.min) * row.samples + row.min
        if padded and lacking > 0 and row.max * 10**lacking <= room:
            self.spoil(number, line, f"Max is truncated: the tool pads it to {width} places")
        elif line.endswith("\n") or (filled and not self._redrawn):
            self.add(number, row)
        else:
            self.spoil(number, line)

    def is_rest_of_number(self, line: str) -> bool:
        """For a line without figures. After a prompt, digits are another command's output."""
        if _PROMPT.search(line) and not KERNEL_MESSAGE.match(line):
            self._open_number = False
        return self._open_number and _DIGITS.match(line) is not None

    def series(self) -> list[Series]:
        if self._damage:
            raise self._damage
        if self._next < len(self._rows):
            raise _missing(self._log.last_figure, self._next)
        return self.last_seen()

    def last_seen(self) -> list[Series]:
        return [
            Series(
                count=row.samples,
                min=row.min,
                mean=row.mean,
                max=row.max,
                mean_truncated=not self.rounds,
                mean_rounded=self.rounds,
                priority=row.priority,
                interval_us=row.interval,
            )
            for _, row in sorted(self._rows.items())
        ]


class ThreadLines(Frames):
    """The `T:` lines of cyclictest and signaltest."""

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.unit: str | None = None
        """The one that the padding suggests."""
        self._heading: tuple[int, str] | None = None
        log.shortcut = SteadyStretches(log.tool, _shows_unit).middles

    def take(self, number: int, line: str) -> bool:
        if found := _ROW.fullmatch(line.replace("\t", " ")):
            self._heading = None
            self._take_row(number, line, found)
        elif _HEADINGS[self._log.tool].match(line):
            self._heading = (number, line)
        elif _PIECE.search(line) or self.is_rest_of_number(line) or (self and _BEGINNING.match(line)):
            self.spoil(number, line)
        else:
            return False
        return True

    def series(self) -> list[Series]:
        if self._heading and not self._damage:
            raise _missing(self._heading[0], 0)
        return super().series()

    def _take_row(self, number: int, line: str, found: re.Match[str]) -> None:
        thread, task, priority, interval, count, least, _, mean, most = found.groups()
        writer = "signaltest" if interval is None else "cyclictest"
        if writer != self._log.tool:
            raise InvalidMeasurement(f"line {number}: this is the output of {writer}, not {self._log.tool}")
        if thread == "0":
            self.begin()
        units = _padded_for(found)
        if len(units) == 1:
            self.unit = units[0]
        period = None if interval is None else int(interval)
        row = ThreadRow(
            int(thread), int(task), int(priority), period, int(count), int(least), int(mean), int(most)
        )
        self.add_if_whole(number, line, row, most, 8, bool(units))


def _padded_for(row: re.Match[str]) -> list[str]:
    """The units for which the tool pads a row so."""
    count, least, last, mean = row.group(5, 6, 7, 8)
    if not (is_padded(count, 7) and is_padded(least, 7)):
        return []
    return [unit for width, unit in _UNITS.items() if is_padded(last, width) and is_padded(mean, width)]


def _shows_unit(line: str) -> bool:
    row = _ROW.fullmatch(line)
    return row is not None and len(_padded_for(row)) == 1


def is_padded(figure: str, width: int) -> bool:
    return len(figure) == width or (len(figure) > width and figure[0] != " ")


def _missing(number: int, thread: int) -> InvalidMeasurement:
    return InvalidMeasurement(
        f"line {number}: the output is truncated: its last figures lack thread {thread}; save the whole of it"
    )
