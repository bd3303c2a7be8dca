"""Whether a run lasted as long as it should have. An interrupted one prints the same as a whole one."""

from dataclasses import dataclass

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.latency import Latency
from hilbench.measurement.measurement import Check, Measurement, Unobserved
from hilbench.workloads.formats import COMPLETE, Hints
from hilbench.workloads.formats.rt.log import Log

EXACT = 0.001
ESTIMATED = 0.1
"""For tools that sleep between samples, and do not time their sleep."""


@dataclass(frozen=True)
class Coverage:
    """How much time the samples account for."""

    seconds: float
    samples: int
    tolerance: float
    assumption: str | None = None
    """What the figure rests on that the output does not say."""

    def reaches(self, wanted: float) -> bool:
        start_up = min(0.5, wanted / 4)
        return self.seconds >= wanted * (1 - self.tolerance) - start_up

    def check(self, wanted: float) -> Check | Unobserved:
        seen = f"{self.samples} samples account for {self.seconds:.6g} s of {wanted:.6g} s"
        if self.assumption and not (self.reaches(wanted) and self.seconds <= 1.1 * wanted + 0.5):
            cause = "cannot be checked for completeness" if self.reaches(wanted) else "seems cut short"
            return _failed(
                f"the run {cause}: {seen}, {self.assumption}; if it had another, give it with --interval"
            )
        if not self.reaches(wanted):
            return _failed(f"the run or its output was cut short: {seen}")
        if self.assumption:
            detail = f"could not check completeness: {seen}, but only {self.assumption}; give --interval"
            return Unobserved(name=COMPLETE, detail=detail)
        return Check(name=COMPLETE, passed=True, detail=seen)


def conclude(
    log: Log, hints: Hints, latency: Latency, coverage: Coverage, unfinished: str | None = None
) -> Measurement:
    asked = 0 if log.tool in ("signaltest", "oslat") else log.command.number("t") or 0
    if asked > len(latency.series):
        raise InvalidMeasurement(
            f"the command asks for -t {asked}, but the output has figures for "
            f"{len(latency.series)}; save the whole output"
        )
    checks: list[Check | Unobserved] = []
    if hints.duration is not None:
        checks.append(coverage.check(hints.duration.to("s")))
    elif sign := unfinished or _sign_of_early_end(log, latency, coverage):
        checks.append(_failed(f"{sign}; if that was meant, give the length of the run with --duration"))
    if _broke(log, latency):
        detail = "the run was cut short: a latency passed the -b (break trace) limit; run it without -b"
        checks.append(Check(name="no break", passed=False, detail=detail))
    if log.complaint and any("CPU affinity" in remark for remark in log.remarks):
        checks.append(Check(name="CPU", passed=False, detail=log.complaint))
    notes = [f"{log.tool} said: {remark}" for remark in log.remarks if remark.startswith("defaulting")]
    return Measurement(tool=log.tool, latency=latency, notes=tuple(notes)).with_checks(*checks)


def _broke(log: Log, latency: Latency) -> bool:
    """Only cyclictest says so itself. To oslat, -b is the number of buckets."""
    limit = None if log.tool in ("cyclictest", "oslat") else log.command.number("b")
    return log.broke or (limit is not None and any(series.max > limit for series in latency.series))


def _sign_of_early_end(log: Log, latency: Latency, coverage: Coverage) -> str | None:
    if log.interrupt:
        return f"the run was cut short: it was interrupted with ^C on line {log.interrupt}"
    seconds, loops = log.command.seconds, log.command.number("l")
    most = max(series.count for series in latency.series)
    shortfalls = []
    if seconds:
        shortfalls.append(not coverage.reaches(seconds))
    if loops:
        # The last frame of a live display can be a little stale.
        shortfalls.append(most < loops - min(1000, loops // 4))
    if shortfalls and all(shortfalls):
        asked = f"{seconds} s" if seconds else f"{loops} loops"
        return (
            f"the run or its output was cut short: its command asks for {asked}, but it took {most} samples"
        )
    return None


def _failed(detail: str) -> Check:
    return Check(name=COMPLETE, passed=False, detail=detail)
