"""signaltest: the time for a signal to go round a ring of threads."""

from collections.abc import Iterable

from hilbench.measurement.latency import Latency, Series
from hilbench.measurement.measurement import Measurement
from hilbench.workloads.formats import Hints
from hilbench.workloads.formats.rt.completeness import ESTIMATED, Coverage, conclude
from hilbench.workloads.formats.rt.frames import ThreadLines
from hilbench.workloads.formats.rt.log import Log
from hilbench.workloads.formats.rt.series import Fields, Figure, Tally, Whole, either, threads_of, verify

SLEEP_PER_ROUND_US = 10_000 / 16
"""Thread 0 sleeps for 10 ms in every sixteenth round."""

_EXCLUDED = "only signaltest's thread 0 is a measurement: the others' figures include its 10 ms sleeps"


class _SignaltestThread(Fields):
    cycles: Tally
    min: Whole
    avg: Figure
    max: Whole


def read(lines: Iterable[str], hints: Hints) -> Measurement:
    log = Log("signaltest", lines)
    frames = ThreadLines(log)
    for number, line in log:
        if not frames.take(number, line):
            log.other(number, line)
    threads = frames.series() if frames else []
    if log.document is not None:
        found = threads_of(log.document, _SignaltestThread)
        threads = either(threads, [Series(count=t.cycles, min=t.min, mean=t.avg, max=t.max) for t in found])
    if not threads:
        raise log.no_figures()
    first, *others = threads
    verify(0, first)
    series = (first, *(other.model_copy(update={"excluded": _EXCLUDED}) for other in others))
    seconds = first.count * ((first.mean or 0) + SLEEP_PER_ROUND_US) / 1e6
    latency = Latency(unit=hints.agree("us"), series=series)
    return conclude(log, hints, latency, Coverage(seconds, first.count, ESTIMATED))
