"""oslat: the gaps in a busy loop, a column for each core. Buckets are labelled by their upper edge."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated

from pydantic import StringConstraints

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.latency import Histogram, Latency, Series
from hilbench.measurement.measurement import Measurement
from hilbench.workloads.formats import Hints
from hilbench.workloads.formats.rt.command import Command
from hilbench.workloads.formats.rt.completeness import EXACT, Coverage, conclude
from hilbench.workloads.formats.rt.log import Log, damaged, second_run
from hilbench.workloads.formats.rt.series import (
    Fields,
    Figure,
    Tally,
    contradiction,
    either,
    threads_of,
    verify,
)

_NUMBER = r"[0-9]{1,20}(?:\.[0-9]{1,9})?"
_CORES = re.compile(r"Core:((?:\s+\d{1,5})+)")
_BUCKET = re.compile(rf"({_NUMBER}) \(us\):((?:\s+\d{{1,20}})+)( \(including overflows\))?")
_SUMMARIES = ("Minimum", "Average", "Maximum", "Duration")
_SUMMARY = re.compile(rf"({'|'.join(_SUMMARIES)}):((?:\s+(?:{_NUMBER}|-?nan))+) \((?:us|sec)\)")
_PIECE = re.compile(rf"^\d|\(us\):|^(?:{'|'.join(_SUMMARIES)})")
_RUNTIME = re.compile(r"Total runtime:\s+(\d{1,12}) seconds")
_CPU_LIST = re.compile(r"\s*CPU list:\s+(\S+)")
_CPU_RANGE = re.compile(r"(\d{1,4})(?:-(\d{1,4}))?")


class _OslatThread(Fields):
    cpu: Tally | None = None
    min: Figure
    avg: Figure
    max: Figure
    duration: Figure
    histogram: dict[Annotated[str, StringConstraints(pattern=f"^{_NUMBER}$")], Tally]


@dataclass(frozen=True)
class _Core:
    """Times are in microseconds, bar `seconds`."""

    counts: dict[Fraction, int]
    width: Fraction
    last_label: Fraction | None
    min: Fraction
    mean: Fraction
    max: Fraction
    seconds: float

    def series(self, index: int) -> Series:
        top = max(self.counts, default=Fraction(0))
        overflowed = self.max > top > 0
        if self.max < top - self.width or (overflowed and self.last_label not in (None, top)):
            raise contradiction(
                index, f"its highest bucket is {_plain(top)}, but its maximum {_plain(self.max)}"
            )
        if self.min < (lowest := min(self.counts, default=top)) - self.width:
            raise contradiction(
                index, f"its lowest bucket is {_plain(lowest)}, but its minimum {_plain(self.min)}"
            )
        if any(label % self.width or not label for label in self.counts):
            raise contradiction(index, f"its buckets are not {_plain(self.width)} us apart")
        counts = {int(label / self.width) - 1: count for label, count in self.counts.items()}
        # The last bucket also holds all beyond it, so only its lower edge is known.
        last = int(top / self.width) - 1
        histogram = Histogram(
            overflows=counts.pop(last) if overflowed else 0,
            counts=counts,
            width=_plain(self.width),
            buckets=last if overflowed else None,
            rounds_up=True,
        )
        return Series(
            count=sum(self.counts.values()),
            min=_plain(self.min),
            mean=float(self.mean) if self.width == 1 else None,
            max=_plain(self.max),
            histogram=histogram,
        )


class _Table:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._cores = 0
        self.cpus: list[int | None] = []
        self._rows: dict[Fraction, list[int]] = {}
        self._steps: set[Fraction] = set()
        self._previous: Fraction | None = None
        self._last_label: Fraction | None = None
        self._summary: dict[str, list[Fraction]] = {}

    def take(self, number: int, line: str) -> bool:
        text = line.strip()
        if cores := _CORES.fullmatch(text):
            if self._cores:
                raise second_run(number)
            self.cpus = [int(cpu) for cpu in cores[1].split()]
            self._cores = len(self.cpus)
            biased = {"B", "bias"} & self._log.command.options.keys()
            self._previous = None if biased else Fraction(0)
        elif bucket := _BUCKET.fullmatch(text):
            self._take_bucket(number, line, bucket)
        elif summary := _SUMMARY.fullmatch(text):
            figures = self._columns(number, line, summary[2].replace("nan", "0"))
            if summary[1] in self._summary:
                raise second_run(number)
            self._summary[summary[1]] = [Fraction(figure) for figure in figures]
        elif text == "..." and self._cores:
            self._previous = None
        elif self._cores and "Duration" not in self._summary and _PIECE.search(text):
            raise damaged(number, line)
        else:
            return False
        self._log.last_figure = number
        return True

    def cores(self) -> list[_Core]:
        if not self._cores:
            return []
        if self._last_label is None or len(self._summary) < len(_SUMMARIES) or len(self._steps) > 1:
            raise InvalidMeasurement(
                f"line {self._log.last_figure}: the table lacks rows; save the whole of it"
            )
        width = min(
            self._steps, default=Fraction(math.gcd(1000, *(int(at * 1000) for at in self._rows)), 1000)
        )
        least, mean, most, seconds = (self._summary[name] for name in _SUMMARIES)
        return [
            _Core(
                {label: row[core] for label, row in self._rows.items() if row[core]},
                width,
                self._last_label,
                least[core],
                mean[core],
                most[core],
                float(seconds[core]),
            )
            for core in range(self._cores)
        ]

    def _take_bucket(self, number: int, line: str, bucket: re.Match[str]) -> None:
        label = Fraction(bucket[1])
        if self._last_label is not None or label <= next(reversed(self._rows), 0):
            raise damaged(number, line)
        self._rows[label] = [int(count) for count in self._columns(number, line, bucket[2])]
        if self._previous is not None:
            self._steps.add(label - self._previous)
        self._previous = label
        self._last_label = label if bucket[3] else None

    def _columns(self, number: int, line: str, figures: str) -> list[str]:
        if len(columns := figures.split()) != self._cores:
            raise damaged(number, line)
        return columns


def read(lines: Iterable[str], hints: Hints) -> Measurement:
    log = Log("oslat", lines)
    table = _Table(log)
    for number, line in log:
        if runtime := _RUNTIME.search(line):
            if log.last_figure:
                raise second_run(number)
            log.command = Command("oslat", {**log.command.options, "D": runtime[1]})
        elif listed := _CPU_LIST.match(line):
            log.command = Command("oslat", {**log.command.options, "c": listed[1]})
        elif not table.take(number, line):
            log.other(number, line)
    cores, cpus = table.cores(), table.cpus
    series = [core.series(index) for index, core in enumerate(cores)]
    if log.document is not None:
        threads = threads_of(log.document, _OslatThread)
        cores = [_from_json(thread, log.command) for thread in threads]
        cpus = [thread.cpu for thread in threads]
        series = either(series, [core.series(index) for index, core in enumerate(cores)])
    if not series:
        raise log.no_figures()
    _require_every_cpu(log.command, cpus)
    for index, one in enumerate(series):
        verify(index, one)
    coverage = Coverage(min(core.seconds for core in cores), min(one.count for one in series), EXACT)
    measurement = conclude(log, hints, Latency(unit=hints.agree("us"), series=tuple(series)), coverage)
    if len(series) > 1 and any(one.histogram and one.histogram.overflows for one in series):
        return measurement.with_notes("oslat works out every core's mean with the first core's overflows")
    return measurement


def _require_every_cpu(command: Command, measured: list[int | None]) -> None:
    """oslat passes over a core that it may not use, and says nothing."""
    listed = command.options.get("c", "")
    ranges = [_CPU_RANGE.fullmatch(part) for part in listed.split(",")]
    if None in measured or not all(ranges):  # what `all` or `!0` means depends on the machine
        return
    asked = (cpu for each in ranges if each for cpu in range(int(each[1]), int(each[2] or each[1]) + 1))
    if (missing := next((cpu for cpu in asked if cpu not in measured), None)) is not None:
        raise InvalidMeasurement(
            f"core {missing} was asked for and not measured: the CPU list is {listed}, "
            f"but the results are for {', '.join(map(str, measured))}"
        )


def _from_json(thread: _OslatThread, command: Command) -> _Core:
    # Labels with decimals are the only sign that min and max have changed to nanoseconds.
    scale = 1000 if any("." in label for label in thread.histogram) else 1
    counts = {Fraction(label): count for label, count in thread.histogram.items() if count}
    nanoseconds = command.number("W") or math.gcd(1000, *(int(label * 1000) for label in counts))
    least, mean, most = (Fraction(repr(figure)) for figure in (thread.min, thread.avg, thread.max))
    return _Core(
        counts, Fraction(nanoseconds, 1000), None, least / scale, mean, most / scale, thread.duration
    )


def _plain(number: Fraction) -> int | float:
    return int(number) if number.denominator == 1 else float(number)
