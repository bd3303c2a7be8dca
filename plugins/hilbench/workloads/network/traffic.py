"""What the receivers of an `Iperf3` run took in between its snapshots, by the kernel's counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from hilbench.measurement.measurement import Timeline
from hilbench.workloads.formats.network.iperf3 import timeline
from hilbench.workloads.outcome import JobOutcome, Outcome
from hilbench.workloads.snapshot import Snapshot

_SHORTEST_STEP = 0.5
_BY_INTERFACE = (
    "this kernel does not count what a process reads (CONFIG_TASK_IO_ACCOUNTING), so the throughput over time"
    " is all that arrived on {}, headers included"
)


@dataclass(frozen=True)
class Traffic:
    """Rates are in bit/s."""

    total: float | None = None
    each: Sequence[float] = ()
    timelines: tuple[Timeline, ...] = ()
    notes: tuple[str, ...] = ()


def counted_traffic(outcome: Outcome, receivers: int) -> Traffic:
    jobs = [outcome.jobs[f"receiver-{number}"] for number in range(receivers)]
    snapshots: list[Snapshot] = []
    for snapshot in (*outcome.window.during, outcome.window.after):
        is_apart = not snapshots or snapshot.uptime - snapshots[-1].uptime >= _SHORTEST_STEP
        if is_apart and all(job.processes(snapshot) for job in jobs):
            snapshots.append(snapshot)
    if len(snapshots) < 2:
        return Traffic()
    times = [snapshot.uptime - outcome.window.before.uptime for snapshot in snapshots]
    counts = [[_bytes_read(job, snapshot) for snapshot in snapshots] for job in jobs]
    if not all(map(all, counts)):
        first, last = snapshots[0].received, snapshots[-1].received
        if (name := max(first, key=lambda name: last.get(name, 0) - first[name], default=None)) is None:
            return Traffic()
        total = [snapshot.received.get(name, 0) for snapshot in snapshots]
        lines = (_timeline("throughput", times, total),)
        return Traffic(_rate(times, total), (), lines, (_BY_INTERFACE.format(name),))
    total = list(map(sum, zip(*counts, strict=True)))
    each = [_timeline(f"throughput[{n}]", times, own) for n, own in enumerate(counts) if receivers > 1]
    rates = [_rate(times, own) for own in counts]
    return Traffic(sum(rates), rates, (_timeline("throughput", times, total), *each))


def _bytes_read(job: JobOutcome, snapshot: Snapshot) -> int:
    return sum(process.bytes_read or 0 for process in job.processes(snapshot))


def _rate(times: Sequence[float], counts: Sequence[int]) -> float:
    return 8 * (counts[-1] - counts[0]) / (times[-1] - times[0])


def _timeline(name: str, times: Sequence[float], counts: Sequence[int]) -> Timeline:
    steps = zip(pairwise(times), pairwise(counts), strict=True)
    return timeline(name, [(time[-1], _rate(time, count)) for time, count in steps])
