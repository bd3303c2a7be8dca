"""cyclictest: summary lines, the live display, histograms, -v samples and JSON."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import StringConstraints

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.measurement.latency import Histogram, Latency, Series
from hilbench.measurement.measurement import Measurement
from hilbench.workloads.formats import Hints
from hilbench.workloads.formats.rt.completeness import EXACT, Coverage, conclude
from hilbench.workloads.formats.rt.frames import ThreadLines
from hilbench.workloads.formats.rt.histogram import HistogramText, buckets_asked
from hilbench.workloads.formats.rt.log import Log, second_run
from hilbench.workloads.formats.rt.samples import SampleLog
from hilbench.workloads.formats.rt.series import (
    UNSET_MIN,
    Fields,
    Figure,
    Tally,
    Whole,
    continues,
    contradiction,
    either,
    mean_fits,
    threads_of,
    verify_buckets,
)
from hilbench.workloads.formats.rt.stalls import missed_periods

_DEFAULT_INTERVAL = 1000
_DEFAULT_DISTANCE = 500
_PER_MICROSECOND = {"us": 1, "ns": 1000}


class _Thread(Fields):
    cycles: Tally
    min: Whole
    avg: Figure
    max: Whole
    histogram: dict[Annotated[str, StringConstraints(pattern=r"^(0|[1-9][0-9]{0,6})$")], Tally] = {}


class _Text:
    def __init__(self, log: Log) -> None:
        self.frames = ThreadLines(log)
        self.histogram = HistogramText(log)
        self.samples = SampleLog(log)
        self.snapshot = False
        """The last figures are those that SIGUSR1 or SIGUSR2 asked for."""
        self._log = log
        self._in_snapshot = False

    def take(self, number: int, line: str) -> bool:
        if self.histogram:
            if self.histogram.take(number, line):
                return True
            if line.lstrip().startswith("T:") and "Max:" in line:
                raise second_run(number)
        elif self.samples.take(number, line):
            return True
        elif self.frames.take(number, line):
            self.snapshot = self._in_snapshot
            return True
        elif self.histogram.take(number, line):
            self.snapshot = False
            return True
        if "# /dev/cpu_dma_latency" in line and self._log.last_figure and not self.snapshot:
            raise second_run(number)
        self._in_snapshot = "cyclictest current status" in line
        return False

    def series(self) -> list[Series]:
        if self.histogram:
            totals = _with_settings(self.histogram.series(), self.frames.last_seen())
        elif self.frames:
            totals = self.frames.series()
        else:
            return self.samples.series() if self.samples else []
        return self.samples.added_to(totals) if self.samples else totals


def read(lines: Iterable[str], hints: Hints) -> Measurement:
    if hints.unit not in (None, *_PER_MICROSECOND):
        raise InputError(f"cyclictest prints us, or ns with -N, never {hints.unit}")
    log = Log("cyclictest", lines)
    text = _Text(log)
    for number, line in log:
        if not text.take(number, line):
            log.other(number, line)
    threads = text.series()
    if log.document is not None:
        threads = either(threads, _from_json(log.document, buckets_asked(log)))
    if not threads:
        raise log.no_figures()
    if buckets_asked(log) and not (text.histogram or log.document or "histfile" in log.command.options):
        raise InvalidMeasurement(
            "the output lacks the histogram that its command asks for; save the whole of it"
        )
    unit, notes = _unit(log, hints, text.frames.unit)
    if unit == "ns" and any(series.min == UNSET_MIN for series in threads):
        notes.append("a minimum of 1000000 ns is where cyclictest starts; the true one is higher")
    return _measurement(log, hints, unit, threads, text).with_notes(*notes)


def _unit(log: Log, hints: Hints, padded_for: str | None) -> tuple[str, list[str]]:
    """Only JSON names it. The padding is a clue, which gives way to the user and to the command."""
    if log.document is not None:
        return hints.agree("ns" if log.document.get("resolution_in_ns") else "us"), []
    asked = "N" in log.command.options and not (log.command.may_be_comment and padded_for == "us")
    stated = hints.unit or ("ns" if asked else None)
    if stated is None and padded_for == "ns":
        return "ns", ["read as ns, since the T: lines are padded as with -N; --unit us overrides that"]
    if stated and padded_for not in (None, stated):
        return stated, [f"read as {stated}, though the T: lines are padded as cyclictest pads {padded_for}"]
    return stated or "us", []


def _measurement(log: Log, hints: Hints, unit: str, threads: list[Series], text: _Text) -> Measurement:
    results, coverages = [], []
    for index, series in enumerate(threads):
        verify_buckets(index, series)
        if not mean_fits(series, slack=1 if text.histogram.totalled else 0):
            if not text.histogram.totalled:  # then nothing else shows that rows were lost
                raise contradiction(index, f"its buckets cannot give its mean of {series.mean}")
            series = series.model_copy(update={"mean": None})
        stated = series.interval_us or _interval_asked(log, index)
        if index == 0 or text.histogram:  # without -h, later threads have longer intervals
            stated = _agreed_interval(stated, hints)
        interval = stated or _DEFAULT_INTERVAL
        fewest, most = missed_periods(series, interval * _PER_MICROSECOND[unit])
        results.append(series.model_copy(update={"interval_us": stated, "missed": fewest}))
        assumption = None if stated else "taking the default interval of 1 ms, since the output names none"
        coverages.append(
            Coverage((series.count + most + 1) * interval / 1e6, series.count, EXACT, assumption)
        )
    known = [coverage for coverage in coverages if coverage.assumption is None]
    return conclude(
        log,
        hints,
        Latency(unit=unit, series=tuple(results), periodic=True),
        min(known, key=lambda coverage: coverage.seconds, default=coverages[0]),
        "these are running totals from before the end of the run" if text.snapshot else None,
    )


def _agreed_interval(stated: int | None, hints: Hints) -> int | None:
    given = None if hints.interval is None else round(hints.interval.to("us"))
    if stated and given not in (None, stated):
        raise InputError(f"--interval {hints.interval} contradicts this output's {stated} us; leave it out")
    return stated or given


def _interval_asked(log: Log, index: int) -> int | None:
    command = log.command
    if not command.tool or ("i" in command.options and not command.number("i")):
        return None
    distance = (command.number("d") or 0) if "d" in command.options else _DEFAULT_DISTANCE
    return (command.number("i") or _DEFAULT_INTERVAL) + (0 if buckets_asked(log) else index * distance)


def _with_settings(totals: list[Series], frame: list[Series]) -> list[Series]:
    if not continues(frame, totals):
        raise InvalidMeasurement(
            "the T: lines show more than the histogram after them; save each run in its own file"
        )
    if len(frame) < len(totals):
        return totals
    return [
        series.model_copy(update={"priority": row.priority, "interval_us": row.interval_us})
        for series, row in zip(totals, frame, strict=True)
    ]


def _from_json(document: dict[str, Any], buckets: int | None) -> list[Series]:
    threads = threads_of(document, _Thread)
    # An empty histogram means either that none was asked for, or that every sample overflowed.
    kept = buckets is not None or any(thread.histogram for thread in threads)
    results = []
    for thread in threads:
        counts = {int(value): count for value, count in thread.histogram.items() if count}
        histogram = Histogram(counts=counts, buckets=buckets, overflows=thread.cycles - sum(counts.values()))
        results.append(
            Series(
                count=thread.cycles,
                min=thread.min,
                mean=thread.avg,
                max=thread.max,
                histogram=histogram if kept else None,
            )
        )
    return results
