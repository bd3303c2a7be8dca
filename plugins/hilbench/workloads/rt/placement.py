"""Whether the measuring threads ran with the policy, priority and CPU that were asked for.

The tools say nothing when they do not, and some versions undo an inherited CPU mask.
"""

from collections import Counter
from collections.abc import Sequence

from hilbench.measurement.measurement import Check
from hilbench.workloads.outcome import JobOutcome, Window
from hilbench.workloads.snapshot import Snapshot
from hilbench.workloads.thread_span import Placement, settled

THREADS_SEEN = "threads seen"
PLACEMENT = "policy, priority and CPU"
_SHUTDOWN_SECONDS = 1.5
_REMEDY = "check the board's cpusets and real-time limits, and that nothing else moves its threads"


def pinned(cpu: int, priority: int | None) -> Placement:
    return Placement("fifo" if priority else "other", priority or 0, frozenset({cpu}))


def verify_placement(tool: str, wanted: Sequence[Placement], job: JobOutcome, window: Window) -> Check:
    expected = Counter(wanted)
    kept: dict[int, Placement] = {}
    for span in settled([span for span in job.spans(window) if span.thread != span.process]):
        if span.placement not in expected or kept.setdefault(span.thread, span.placement) != span.placement:
            return _failed(
                f"{tool}'s threads ran as {span.placement}, not as {_describe(expected)},"
                f" for up to {span.longest:.1f} s; {_REMEDY}"
            )
    seen = [(snapshot, _placements(job, snapshot)) for snapshot in window.during]
    seen = [(snapshot, found) for snapshot, found in seen if found.total() >= len(wanted)]
    if not seen:
        detail = (
            f"could not verify the policy, priority and CPU of {tool}'s threads: they were not seen "
            "running; measure for at least two seconds"
        )
        return Check(name=THREADS_SEEN, passed=False, detail=detail)
    right = [snapshot.uptime for snapshot, found in seen if found == expected]
    # Threads take their place just after they start, and give it up just before they end.
    at_work = (right[0], window.after.uptime - _SHUTDOWN_SECONDS) if right else None
    for snapshot, found in reversed(seen):
        if found != expected and (at_work is None or at_work[0] < snapshot.uptime < at_work[1]):
            return _failed(
                f"{tool}'s threads ran as {_describe(found)}, not as {_describe(expected)}; {_REMEDY}"
            )
    return Check(name=PLACEMENT, passed=True, detail=_describe(expected))


def _placements(job: JobOutcome, snapshot: Snapshot) -> Counter[Placement]:
    """A process's first thread only prints."""
    return Counter(
        Placement(thread.policy, thread.priority, thread.cpus)
        for process in job.processes(snapshot)
        for thread in process.threads
        if thread.id != process.id
    )


def _describe(placements: Counter[Placement]) -> str:
    return " and ".join(f"{count} x {one}" if count > 1 else str(one) for one, count in placements.items())


def _failed(detail: str) -> Check:
    return Check(name=PLACEMENT, passed=False, detail=detail)
