"""Whether the jobs ran as asked through the whole window, by the looks that the supervisor took."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from hilbench.measurement.check_names import PLACED, RUNNING, WATCHED
from hilbench.measurement.latency import Latency
from hilbench.measurement.measurement import Check, Unobserved
from hilbench.measurement.quantity import Quantity
from hilbench.supervisor.watch import Watch
from hilbench.workloads.outcome import JobOutcome, Window
from hilbench.workloads.thread_span import TOLERATED_SECONDS, ThreadSpan, listed, settled

UNWATCHABLE = tuple(
    Unobserved(name=name, detail="the board has no awk, so only a few snapshots were taken; BusyBox has one")
    for name in (WATCHED, RUNNING, PLACED)
)
_LOOK_EVERY = 0.5  # seconds, as in watch.sh
_LONGEST_DELAY = 10
_RANKS = {"idle": -1, "fifo": 1, "rr": 1, "deadline": 2}


def whole_window_watched(
    watch: Watch | None, latency: Latency | None, *, periodic: bool
) -> Check | Unobserved:
    """`latency` is what the workload measured meanwhile. A `periodic` one would have measured any stall."""
    if watch is None:
        detail = "the watch over the window broke off; something killed it, or the board's disk is full"
        return Check(name=WATCHED, passed=False, detail=detail)
    gap, delay = watch.longest_gap, watch.longest_delay
    worst = Quantity(value=max(s.max for s in latency.series), unit=latency.unit).to("s") if latency else 0
    if periodic and latency and worst < gap - 2 * _LOOK_EVERY and gap >= TOLERATED_SECONDS:
        gap, delay = 0, max(gap, delay)
    if watch.was_stopped or delay > _LONGEST_DELAY:
        gap = max(gap, delay)
    is_measured = worst >= gap - 2 * _LOOK_EVERY and not watch.was_stopped
    if gap >= TOLERATED_SECONDS and not is_measured:
        cause = (
            "something stopped its processes" if watch.was_stopped else "it stalled, or had no CPU to spare"
        )
        detail = (
            f"the board could not be watched for {gap:.1f} s of the window: {cause};"
            " find what holds it up, or use a lighter load"
        )
        return Check(name=WATCHED, passed=False, detail=detail)
    if delay:
        detail = (
            f"the jobs ran on while the watcher was held up for {TOLERATED_SECONDS} s or more, so a change in"
            " that time would go unseen; use a lighter load, or a work folder in memory"
        )
        return Unobserved(name=WATCHED, detail=detail)
    stall = f"; the board stalled for up to {gap:.1f} s, and the latency shows that"
    spacing = stall if gap >= TOLERATED_SECONDS else f", at most {gap:.2f} s apart"
    return Check(name=WATCHED, passed=True, detail=f"{watch.looks} looks{spacing}")


def never_frozen(window: Window, jobs: Sequence[JobOutcome], *, periodic: bool) -> Check:
    """A `periodic` workload measures a short stop of its own tool, as latency."""
    problem = next(_freezes(window, jobs, periodic), None)
    if problem is None:
        return Check(name=RUNNING, passed=True, detail="no process was stopped at any look")
    return Check(name=RUNNING, passed=False, detail=f"{problem}; find what stopped it, and measure again")


def never_moved(window: Window, jobs: Sequence[JobOutcome]) -> Check:
    """A thread may pin itself and raise its priority, as programs do at their start, but not go back."""
    for job in (job for job in jobs if job.job.keeps_placement):
        spans = sorted(job.spans(window), key=lambda span: span.thread)
        lasting = set(settled(spans))
        for earlier, later in pairwise(spans):
            is_worse = _rank(later) < _rank(earlier) or not later.placement.cpus <= earlier.placement.cpus
            # A launcher such as nice or taskset places the program that it then becomes.
            is_same_program = (earlier.thread, earlier.name) == (later.thread, later.name)
            if is_same_program and is_worse and later in lasting:
                detail = (
                    f"a thread of {job.job.name} went from {_describe(earlier)} to {_describe(later)},"
                    f" {_when(later, window)}; stop whatever changes it, or set keeps_placement=False"
                    " for a program that does so itself"
                )
                return Check(name=PLACED, passed=False, detail=detail)
    return Check(name=PLACED, passed=True, detail="no thread left its CPUs or lost priority")


def seconds_lost(watch: Watch | None, window: Window, jobs: Sequence[JobOutcome]) -> float:
    """In which nobody looked, or a process was stopped, or a thread that should have worked did not."""
    frozen: defaultdict[int, float] = defaultdict(float)
    for span in window.threads:
        frozen[span.thread] += _seconds_frozen(span)
    rests = (span.resting for job in jobs for span in _steady_threads(window, job) if _is_stalled(span, job))
    return max([*frozen.values(), watch.unwatched if watch else 0, *rests])


def load_cpus(window: Window, load: JobOutcome) -> frozenset[int]:
    """Where its threads were seen at work."""
    return frozenset(cpu for span in load.spans(window) for cpu in span.ran_on)


def load_notes(window: Window, load: JobOutcome, measured: Collection[int]) -> list[str]:
    """Isolated CPUs are a fair set-up, but they make another experiment, so the reader must know."""
    spans = load.spans(window)
    looks = {span.first for span in spans}
    allowed = [
        {cpu for s in spans if s.first <= look <= s.first + s.seconds + 0.005 for cpu in s.placement.cpus}
        for look in looks
    ]
    spared = [frozenset(measured) - cpus for cpus in allowed]
    if not any(spared):
        return []
    when = "" if all(spared) else " for part of the window"
    ran = load_cpus(window, load)
    return [
        f"the load {load.job.name} was kept off the measured CPU {listed(frozenset().union(*spared))}{when}"
        + (f": it ran on CPU {listed(ran)}" if ran else "")
    ]


def _freezes(window: Window, jobs: Sequence[JobOutcome], periodic: bool) -> Iterator[str]:
    measuring = {job.session for job in jobs if not job.job.background}
    frozen: defaultdict[int, float] = defaultdict(float)
    for span in (span for span in window.threads if span.state != "awake"):
        frozen[span.thread] += _seconds_frozen(span)
        longest = span.longest_rest if span.state == "held" and span.progress else span.longest
        is_unmeasured = span.state == "stopped" and not (periodic and span.session in measuring)
        if max(longest, frozen[span.thread]) >= TOLERATED_SECONDS or is_unmeasured:
            how = "suspended" if span.state == "stopped" else "frozen by a debugger or its cgroup"
            when = f"for up to {span.longest:.1f} s, {_when(span, window)}"
            yield f"{span.name} (pid {span.process}) was {how} {when}"
    for job in jobs:
        for span in _steady_threads(window, job):
            if _is_stalled(span, job):
                yield f"a thread of {job.job.name} took no sample for up to {span.longest_rest:.1f} s"


def _seconds_frozen(span: ThreadSpan) -> float:
    if span.state == "held":
        # A traced program is held at each system call, and gets on all the same.
        return span.resting + _LOOK_EVERY if span.resting else 0
    return span.looks * _LOOK_EVERY if span.state == "stopped" else 0


def _steady_threads(window: Window, job: JobOutcome) -> list[ThreadSpan]:
    if job.job.wakes_every is None:
        return []
    return [span for span in job.spans(window) if span.thread != span.process]


def _is_stalled(span: ThreadSpan, job: JobOutcome) -> bool:
    return span.longest_rest >= TOLERATED_SECONDS + 2 * (job.job.wakes_every or 0)


def _rank(span: ThreadSpan) -> tuple[int, int, int]:
    return _RANKS.get(span.placement.policy, 0), span.placement.priority, -span.nice


def _describe(span: ThreadSpan) -> str:
    return f"{span.placement} at nice {span.nice}" if span.nice else str(span.placement)


def _when(span: ThreadSpan, window: Window) -> str:
    return f"{span.first - window.before.uptime:.1f} s into the window"
