"""`rss.growth`: the trend in the memory of some processes, by the looks that the supervisor took."""

from collections.abc import Collection, Mapping, Sequence

from hilbench.measurement.measurement import Measurement, Range
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.cost.slope import trend
from hilbench.workloads.outcome import Outcome, Window
from hilbench.workloads.snapshot import MemoryLook, ProcessMemory

GROWTH = "rss.growth"
_WARM_UP_SHARE = 0.2
_PAGE = 4096
_UNIT = "MiB/h"


def with_growth(
    measurement: Measurement, window: Window, family: Collection[int], labels: Mapping[int, str]
) -> Measurement:
    """Of the `family` together, with its descendants that no snapshot saw, and of each labelled process."""
    unrelated = {process.id for snapshot in window.snapshots for process in snapshot.processes} - set(family)
    groups = {GROWTH: [_with_descendants(look, family, unrelated) for look in window.memory]}
    for pid, label in labels.items():
        groups[f"process[{label}].{GROWTH}"] = [{pid} & look.processes.keys() for look in window.memory]
    values, ranges, unavailable = {}, {}, {}
    for name, members in groups.items():
        seen = [
            (look.uptime, [look.processes[pid] for pid in pids])
            for look, pids in zip(window.memory, members, strict=True)
            if pids
        ]
        if found := _growth(seen, window.memory_lag):
            values[name], ranges[name] = found
        else:
            unavailable[name] = (
                f"the run is too short to show a trend in memory, with {len(seen)} readings; measure for"
                " 10 s or more, on a board that has awk"
            )
    return measurement.replace(
        values=measurement.values | values,
        ranges=measurement.ranges | ranges,
        unavailable=measurement.unavailable | unavailable,
    )


def with_growth_under_test(measurement: Measurement, outcome: Outcome) -> Measurement:
    """Of the board's own jobs under test together, unless the workload has seen to that name."""
    window = outcome.window
    jobs = [job for job in outcome.jobs.values() if job.job.under_test and job.job.on is None]
    if not jobs or GROWTH in (*measurement.values, *measurement.unavailable, *measurement.distributions):
        return measurement
    family = {
        process.id for job in jobs for snapshot in window.snapshots for process in job.processes(snapshot)
    }
    return with_growth(measurement, window, family | {job.session or 0 for job in jobs}, {})


def _with_descendants(look: MemoryLook, family: Collection[int], unrelated: Collection[int]) -> set[int]:
    members = {pid for pid in look.processes if pid in family}
    others = {pid: each for pid, each in look.processes.items() if pid not in unrelated}
    while (
        joining := {pid for pid, each in others.items() if each.parent in members or each.session in members}
        - members
    ):
        members |= joining
    return members


def _growth(seen: Sequence[tuple[float, list[ProcessMemory]]], lag: int) -> tuple[Quantity, Range] | None:
    if not seen:
        return None
    warm = seen[0][0] + _WARM_UP_SHARE * (seen[-1][0] - seen[0][0])
    seen = [(time, processes) for time, processes in seen if time >= warm]
    (began, first), (ended, last) = seen[0], seen[-1]
    # Memory becomes resident through page faults, so these bound what the kernel's count can lag by.
    faults = abs(sum(each.faults for each in last) - sum(each.faults for each in first))
    points = [(time, sum(each.bytes for each in processes)) for time, processes in seen]
    found = trend(points, resolution=_PAGE + min(faults * _PAGE, lag * len(last)))
    if found is None:
        return None
    slope, low, high = (Quantity(value=round(rate * 3600 / 2**20, 6) + 0, unit=_UNIT) for rate in found)
    reason = (
        f"the {ended - began:.0f} s after the warm-up are too short to tell the trend in memory more closely;"
        " measure for longer, or raise warm_up if the program was still starting"
    )
    return slope, Range(low=low, high=high, reason=reason)
