"""ptsematest, sigwaittest, svsematest and pmqtest: pairs of a sender and a receiver, in one layout."""

import re
from collections.abc import Iterable
from functools import partial

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.latency import Latency, Series
from hilbench.measurement.measurement import Measurement
from hilbench.workloads.formats import Hints
from hilbench.workloads.formats.rt.completeness import ESTIMATED, Coverage, conclude
from hilbench.workloads.formats.rt.frames import Frames, ThreadRow, is_padded
from hilbench.workloads.formats.rt.log import Log
from hilbench.workloads.formats.rt.series import Fields, Figure, Tally, Whole, either, threads_of, verify

_HEADER = re.compile(
    r"\s*#(\d{1,4}): ID(\d{1,10}), P(\d{1,3}), CPU-?\d+, I(\d{1,12}); "
    r"#\d+: ID\d+, P\d+, CPU-?\d+, (?:TO \d+, )?Cycles +(\d{1,20})\s*"
)
_RESULT = re.compile(
    r"\s*#\d+ -> #(\d{1,4})(?: \(not yet ready\)"
    r"|, Min ( *-?\d{1,20}), Cur ( *-?\d{1,20}), Avg ( *-?\d{1,20}), Max ( *-?\d{1,20}))\s*"
)
_PIECE = re.compile(r"^\s*#\d|^#\Z|\b(?:Cycles|, Avg|, Max) +-?\d|^\x1b")


class _Sender(Fields):
    priority: Tally
    samples: Tally
    interval: Tally


class _Receiver(Fields):
    min: Whole
    avg: Figure
    max: Whole


class _Pair(Fields):
    sender: _Sender
    receiver: _Receiver


class _PairLines(Frames):
    """A frame has a header line for every pair, then a result line for every pair."""

    rounds = True

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self._headers: dict[int, list[int]] = {}
        self._last_header = 0

    def take(self, number: int, line: str) -> bool:
        if header := _HEADER.fullmatch(line):
            receiver, *settings = map(int, header.groups())
            if receiver == 0:
                self._headers.clear()
                self.begin()
            self._headers[receiver] = settings
            self._last_header = number
            self._open_number = True
        elif result := _RESULT.fullmatch(line):
            self._take_result(number, line, result)
        elif _PIECE.search(line) or self.is_rest_of_number(line):
            self.spoil(number, line)
        else:
            return False
        return True

    def series(self) -> list[Series]:
        series = super().series()
        if self._headers:
            raise InvalidMeasurement(
                f"line {self._last_header}: the output is truncated: pair {min(self._headers) // 2} "
                "has a header but no result; save the whole of it"
            )
        return series

    def _take_result(self, number: int, line: str, result: re.Match[str]) -> None:
        receiver, least, last, mean, most = result.groups()
        if (header := self._headers.pop(int(receiver), None)) is None:
            self.spoil(number, line)
            return
        task, priority, interval, count = header
        row = ThreadRow(int(receiver) // 2, task, priority, interval, 0, 0, 0, 0)
        if most is None:
            self.add(number, row)
            return
        row = row._replace(samples=count, min=int(least), mean=int(mean), max=int(most))
        self.add_if_whole(number, line, row, most, 4, all(is_padded(one, 4) for one in (least, last, mean)))


def _read(tool: str, lines: Iterable[str], hints: Hints) -> Measurement:
    log = Log(tool, lines)
    frames = _PairLines(log)
    for number, line in log:
        if not frames.take(number, line):
            log.other(number, line)
    pairs = frames.series()
    if log.document is not None:
        pairs = either(pairs, [_from_json(pair) for pair in threads_of(log.document, _Pair)])
    if not pairs:
        raise log.no_figures()
    for index, pair in enumerate(pairs):
        verify(index, pair)
    coverage = min(map(_coverage, pairs), key=lambda one: one.seconds)
    return conclude(log, hints, Latency(unit=hints.agree("us"), series=tuple(pairs)), coverage)


def _from_json(pair: _Pair) -> Series:
    return Series(
        count=pair.sender.samples,
        min=pair.receiver.min,
        mean=pair.receiver.avg,
        max=pair.receiver.max,
        priority=pair.sender.priority,
        interval_us=pair.sender.interval,
    )


def _coverage(pair: Series) -> Coverage:
    # A cycle is a sleep and three wake-ups, of which one is timed.
    cycle = (pair.interval_us or 0) + 3 * (pair.mean or 0)
    return Coverage(pair.count * cycle / 1e6, pair.count, ESTIMATED)


read_pmqtest = partial(_read, "pmqtest")
read_ptsematest = partial(_read, "ptsematest")
read_sigwaittest = partial(_read, "sigwaittest")
read_svsematest = partial(_read, "svsematest")
