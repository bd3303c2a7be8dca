"""`perf stat`: CPU use, and each counter as `perf.<event>`."""

import re
from collections.abc import Iterable
from dataclasses import replace

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.measurement import Check, Measurement
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.formats.hints import Hints
from hilbench.workloads.formats.intact import Lines, lasted, unsplit
from hilbench.workloads.formats.perf_report import PerfCounter, PerfReport, fraction, read_report

_ALIASES = {
    "cs": "context_switches",
    "migrations": "cpu_migrations",
    "faults": "page_faults",
    "cpu_cycles": "cycles",
    "branch_instructions": "branches",
}
_CLOCKS = ("perf.task_clock", "perf.cpu_clock")
_TIMES = (*_CLOCKS, "perf.duration_time", "perf.user_time", "perf.system_time")
_KERNEL_ONLY = ("perf.context_switches", "perf.cpu_migrations")
_MODIFIERS = re.compile(r"(.*?)(?::([ukhpPGHSDIWe]+)|/([ukhpPGHSDIWe]*))?")


def read(lines: Iterable[str], hints: Hints) -> Measurement:
    report = read_report(text := Lines(unsplit(lines)))
    counters = _totals(report)
    values, unavailable = _figures(counters)
    if not values:
        raise InvalidMeasurement(
            "no event has a figure, and that is not a measured 0: " + "; ".join(unavailable.values())[:400]
        )
    elapsed = _elapsed(report, values)
    if elapsed is not None:
        values["elapsed"] = Quantity(value=elapsed, unit="s")
    cpu = _cpu(report, counters, elapsed)
    if isinstance(cpu, str):
        unavailable["cpu"] = cpu
    else:
        values["cpu"] = Quantity(value=round(100 * cpu, 6), unit="%")
    checks = lasted(elapsed, hints, slack=0.01 * (elapsed or 0))
    notes = ["perf stat shows neither its workload's exit status nor whether a process ended early"]
    if report.target is not None and report.elapsed is None:
        detail = "the report is truncated: it ends before the line 'seconds time elapsed'"
        # perf prints its counters once the run is over, so each whole line holds a final figure.
        if text.cut:
            checks.append(Check(name="whole report", passed=False, detail=detail))
        else:
            notes.append(f"{detail}; its counters are whole, and cpu is the ratio that perf printed")
    notes += scaling_notes(report)
    return Measurement(
        tool="perf", values=values, unavailable=unavailable, checks=tuple(checks), notes=tuple(notes)
    )


def scaling_notes(report: PerfReport) -> list[str]:
    scaled = [counter.event for counter in _totals(report) if counter.share < 100]
    return [f"counted for part of the time and scaled up: {', '.join(scaled)}"] if scaled else []


def _totals(report: PerfReport) -> list[PerfCounter]:
    """One counter for each event, with the intervals of `-I` added up."""
    if not report.counters:
        if report.target is None and report.elapsed is not None:
            raise InvalidMeasurement("the report lacks its first line, 'Performance counter stats for'")
        raise InvalidMeasurement(
            "there is no counter of perf stat in this output; save perf's stderr, or use -o"
        )
    events: dict[str, dict[str | None, PerfCounter]] = {}
    for counter in report.counters:
        intervals = events.setdefault(counter.event, {})
        if intervals.setdefault(counter.time, counter) is not counter and report.target is None:
            raise InvalidMeasurement(f"{counter.event} appears twice; save each run in a file of its own")
    if len({tuple(intervals) for intervals in events.values()}) > 1:
        raise InvalidMeasurement("an interval lacks some of the events; save the whole output")
    return [_sum(list(intervals.values())) for intervals in events.values()]


def _sum(intervals: list[PerfCounter]) -> PerfCounter:
    if intervals[0].time is None:
        return intervals[0]
    # An interval is <not counted> when the process slept through it.
    counted = [each.value for each in intervals if not isinstance(each.value, str)]
    value = round(sum(counted), 6) if counted else intervals[0].value
    return replace(intervals[-1], value=value, ratio=None, share=min(each.share for each in intervals))


def _name(event: str) -> tuple[str, str]:
    """The metric, and `user` or `kernel` if only that side was counted."""
    parts = _MODIFIERS.fullmatch(event)
    assert parts is not None
    words = [re.sub(r"\W+", "_", word.lower()).strip("_") for word in re.split("[/:.]", parts[1])]
    name = ".".join(["perf", *(_ALIASES.get(word, word) for word in words if word)])
    sides = set(parts[2] or parts[3] or "") & {"u", "k"}
    if len(sides) != 1 or name in _TIMES:
        return name, ""
    return name, "user" if "u" in sides else "kernel"


def _figures(counters: list[PerfCounter]) -> tuple[dict[str, Quantity], dict[str, str]]:
    values, unavailable = {}, {}
    for counter in counters:
        name, side = _name(counter.event)
        if isinstance(counter.value, str):
            unavailable[name] = f"perf reports {counter.event} as <{counter.value}>"
        elif side == "user" and name in _KERNEL_ONLY:
            unavailable[name] = f"{counter.event} is always 0; run perf as root"
        elif side:
            values[f"{name}.{side}"] = _quantity(name, counter.value, counter.unit)
            unavailable[name] = f"perf counted {side} mode only; limit {name}.{side}, or run perf as root"
        else:
            values[name] = _quantity(name, counter.value, counter.unit)
    return values, {name: reason for name, reason in unavailable.items() if name not in values}


def _quantity(name: str, value: float, unit: str) -> Quantity:
    if name in _CLOCKS and not unit:
        # Old versions print milliseconds with decimals and no unit; some new ones whole nanoseconds.
        unit = "ns" if value == int(value) else "msec"
    if unit == "ns":
        return Quantity(value=value / 1e6, unit="ms")
    known = {"msec": "ms", "MiB": "MiB", "Bytes": "B"}.get(unit, "")
    return Quantity(value=int(value) if value == int(value) else value, unit=known)


def _elapsed(report: PerfReport, values: dict[str, Quantity]) -> float | None:
    if report.elapsed is not None:
        return report.elapsed
    if last := report.counters[-1].time:
        return fraction(last)
    duration = values.get("perf.duration_time")
    return duration.to("s") if duration and duration.unit == "ms" else None


def _cpu(report: PerfReport, counters: list[PerfCounter], elapsed: float | None) -> float | str:
    """How many CPUs were in use, or why that is not known."""
    clock = next((counter for counter in counters if _name(counter.event)[0] in _CLOCKS), None)
    if clock is None or isinstance(clock.value, str):
        return "perf did not count task-clock"
    name = _name(clock.event)[0]
    if re.match(r"'(system wide|CPU\(s\))", report.target or "") or (
        report.target is None and name == "perf.cpu_clock"
    ):
        return "perf stat -a counts idle time too, so it gives the number of cores whatever the load"
    decimals = len(re.sub(r"^\d+[.,]?", "", clock.ratio or ""))
    time = _quantity(name, clock.value, clock.unit)
    if not elapsed or time.unit != "ms":
        if clock.ratio is None or decimals < 3:
            return "the output has no elapsed time; add -e duration_time and set LC_ALL=C"
        return fraction(clock.ratio)
    used = time.to("s") / elapsed
    # With -r, some versions work their ratio out from the last run alone.
    if clock.ratio and decimals and not (report.target or "runs)").endswith("runs)"):
        rounding = 10**-decimals + 1e-5 / elapsed
        if abs(used - fraction(clock.ratio)) > rounding + 0.05 * used:
            raise InvalidMeasurement(
                f"the figures contradict each other: {time} in {elapsed} s is not {clock.ratio} CPUs"
            )
    return used
