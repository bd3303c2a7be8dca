"""What some processes, or a board's cores, used between two snapshots."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.measurement import Check, Measurement, Timeline
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.cost.growth import with_growth
from hilbench.workloads.outcome import Outcome, Window
from hilbench.workloads.snapshot import Process, Snapshot, Thread

Members = Callable[[Snapshot], Sequence[Process]]
_Family = dict[tuple[int, float], Process]

_TICK = 0.01
_SWITCHES = ("switches.voluntary", "switches.forced")
FAULTS = ("faults.minor", "faults.major")
NEED_EVERY_PROCESS = ("rss.max", "threads", "processes", *_SWITCHES)
"""The totals to which a process that no snapshot saw would have added."""


def process_usage(
    window: Window, members: Members, *, tool: str = "process", children_may_end: bool = False
) -> Measurement:
    """Returns the cost of processes during `window`, as a measurement by `tool`.

    `members` picks the processes from each snapshot, as `job.processes` does. A check fails if one of those
    present at the start is gone at the end. `children_may_end` excuses the ones whose parent is measured too,
    and so inherits their CPU time.
    """
    families = [{(p.id, p.started): p for p in members(snapshot)} for snapshot in window.snapshots]
    before, after = families[0], families[-1]
    if not before or window.seconds <= 0:
        raise InvalidMeasurement("no measured process was running when the window opened")
    gone = [
        p for key, p in {k: p for family in families for k, p in family.items()}.items() if key not in after
    ]
    labelled = _labelled(before, after)
    values = _totals(families, window.seconds) | _each(labelled, before, after, window.seconds)
    measurement = Measurement(
        tool=tool,
        values=values,
        timelines=_timelines(window.snapshots, families),
        checks=(_survival(before, after, children_may_end),),
    )
    ever = {pid for family in families for pid, _ in family}
    measurement = with_growth(measurement, window, ever, {p.id: label for label, p in labelled.items()})
    inherited = sum(p.reaped - (before[key].reaped if key in before else 0) for key, p in after.items())
    if gone or inherited > 0:
        reason = "children ended within the window, and /proc keeps only their CPU time"
        measurement = without(measurement, (*NEED_EVERY_PROCESS, *FAULTS), reason)
    elif _threads_ended(families):
        measurement = without(
            measurement, _SWITCHES, "threads ended within the window, and took their counts"
        )
    if sum(p.user + p.system for p in gone) > inherited + 2 * _TICK:
        reason = f"{gone[0].name} ended, and no measured process waited for it and inherited its CPU time"
        measurement = without(measurement, ["cpu"], reason)
    return measurement


def usage_so_far(outcome: Outcome, tool: str) -> Measurement:
    """The cost of the jobs under test, in the part of a run in which all of them were there."""
    jobs, window = [job for job in outcome.jobs.values() if job.job.under_test], outcome.window
    present = [snapshot for snapshot in window.snapshots if all(job.processes(snapshot) for job in jobs)]
    if not jobs or len(present) < 2 or present[-1].uptime <= present[0].uptime:
        return Measurement(tool=tool)
    usage = process_usage(
        replace(window, before=present[0], during=tuple(present[1:-1]), after=present[-1]),
        lambda snapshot: [process for job in jobs for process in job.processes(snapshot)],
        tool=tool,
    )
    # The supervisor sees to it that the jobs live, and their children may come and go.
    return usage.replace(checks=())


def without(measurement: Measurement, names: Iterable[str], reason: str) -> Measurement:
    """Withdraws figures that would be too small."""
    missing = dict.fromkeys(names, reason)
    values = {name: value for name, value in measurement.values.items() if name not in missing}
    return measurement.replace(values=values, unavailable=missing | measurement.unavailable)


def core_usage(window: Window) -> dict[int, dict[str, float]]:
    """Each core's `user`, `system`, `irq`, `softirq`, `steal` and `busy` time, in percent."""
    usage = {}
    for number in sorted(window.before.cores.keys() & window.after.cores.keys()):
        before, after = vars(window.before.cores[number]), vars(window.after.cores[number])
        spent = {kind: max(0.0, after[kind] - before[kind]) for kind in after}
        if total := sum(spent.values()):
            spent["busy"] = total - spent.pop("idle") - spent.pop("iowait")
            usage[number] = {kind: round(max(0.0, 100 * time / total), 2) for kind, time in spent.items()}
    return usage


def percent(used: float, seconds: float) -> Quantity:
    return Quantity(value=round(max(0.0, 100 * used / seconds), 3), unit="%")


def _cpu_time(family: _Family) -> float:
    return sum(p.user + p.system + p.reaped for p in family.values())


def _threads(family: _Family) -> dict[int, Thread]:
    return {thread.id: thread for process in family.values() for thread in process.threads}


def _totals(families: list[_Family], seconds: float) -> dict[str, Quantity]:
    before, after = families[0], families[-1]

    def counts(family: _Family) -> Counter[str]:
        threads = _threads(family).values()
        return Counter(
            {
                "faults.minor": sum(p.minor_faults for p in family.values()),
                "faults.major": sum(p.major_faults for p in family.values()),
                "switches.voluntary": sum(thread.voluntary_switches for thread in threads),
                "switches.forced": sum(thread.forced_switches for thread in threads),
            }
        )

    growth = counts(after) - counts(before)
    peak = max(sum(p.rss_peak for p in family.values()) for family in families)
    return {
        "cpu": percent(_cpu_time(after) - _cpu_time(before), seconds),
        "rss.max": Quantity(value=peak // 1024, unit="KiB"),
        "processes": Quantity(value=max(map(len, families))),
        "threads": Quantity(value=max(len(_threads(family)) for family in families)),
        **{name: Quantity(value=growth[name]) for name in (*FAULTS, *_SWITCHES)},
    }


def _spent(later: Process | Thread, earlier: Process | Thread | None) -> float:
    return later.user + later.system - (earlier.user + earlier.system if earlier else 0)


def _labelled(before: _Family, after: _Family) -> dict[str, Process]:
    """By name, which outlasts a run as an id does not. Of namesakes, the busiest has the plain name."""
    processes = sorted(after.values(), key=lambda p: -_spent(p, before.get((p.id, p.started))))
    return dict(zip(_labels(p.name for p in processes), processes, strict=True))


def _each(
    labelled: dict[str, Process], before: _Family, after: _Family, seconds: float
) -> dict[str, Quantity]:
    values = {}
    for label, process in labelled.items():
        used = _spent(process, before.get((process.id, process.started)))
        values[f"process[{label}].cpu"] = percent(used, seconds)
        values[f"process[{label}].rss.max"] = Quantity(value=process.rss_peak // 1024, unit="KiB")
    earlier = _threads(before)
    threads = sorted(((_spent(t, earlier.get(t.id)), t.name) for t in _threads(after).values()), reverse=True)
    for label, (used, _) in zip(_labels(name for _, name in threads), threads, strict=True):
        values[f"thread[{label}].cpu"] = percent(used, seconds)
    return values


def _labels(names: Iterable[str]) -> Iterable[str]:
    seen: Counter[str] = Counter()
    for name in names:
        label = re.sub(r"[^\w.:-]", "_", name) or "_"
        seen[label] += 1
        yield label if seen[label] == 1 else f"{label}#{seen[label]}"


def _threads_ended(families: list[_Family]) -> bool:
    before, after = families[0], families[-1]
    earlier, later = _threads(before), _threads(after)
    if any(_threads(family).keys() - later.keys() for family in families):
        return True
    # A process keeps the CPU time of threads that no snapshot saw.
    in_threads = sum(_spent(thread, earlier.get(thread.id)) for thread in later.values())
    in_processes = sum(_spent(process, before.get(key)) for key, process in after.items())
    return in_processes - in_threads > _TICK * (4 + 2 * len(later))


def _survival(before: _Family, after: _Family, children_may_end: bool) -> Check:
    ids = {process.id for process in before.values()}
    for key, process in before.items():
        is_child = process.parent in ids
        if key in after and after[key].state not in "Tt":
            continue
        if key in after:
            detail = f"{process.name} (pid {process.id}) was suspended at the end of the window"
        elif is_child and children_may_end:
            continue
        else:
            detail = f"{process.name} (pid {process.id}) died within the window, so its cost is too small"
            if is_child:
                detail += "; if it is a child that is meant to end, set children_may_end=True"
        return Check(name="processes alive", passed=False, detail=detail, crash=key not in after)
    return Check(name="processes alive", passed=True, detail="the processes lived through the window")


def _timelines(snapshots: Sequence[Snapshot], families: list[_Family]) -> tuple[Timeline, ...]:
    times = [round(snapshot.uptime - snapshots[0].uptime, 2) for snapshot in snapshots]
    steps = [(a, b) for a, b in pairwise(zip(times, families, strict=True)) if b[0] - a[0] >= 0.5]
    if len(steps) < 2:
        return ()
    cpu = [(b[0], percent(_cpu_time(b[1]) - _cpu_time(a[1]), b[0] - a[0]).value) for a, b in steps]
    rss = [(time, round(sum(p.rss for p in family.values()) / 2**20, 2)) for _, (time, family) in steps]
    return Timeline(name="cpu", unit="%", points=tuple(cpu)), Timeline(
        name="rss", unit="MiB", points=tuple(rss)
    )
