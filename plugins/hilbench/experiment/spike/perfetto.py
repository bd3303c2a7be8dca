"""The trace in Chrome's JSON format, which Perfetto opens."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from hilbench.experiment.spike.analysis import Analysis, Slice
from hilbench.experiment.spike.events import KernelEvent, as_text

# Above the kernel's highest pid, so that these tracks are no real task's.
_PROCESS = 1 << 23


def document(analysis: Analysis, kernel_events: Sequence[KernelEvent]) -> bytes:
    """Perfetto draws each CPU's tasks from the kernel's text. Our tracks add the interrupts and the spike."""
    spike, inside = analysis.spike, [each for each in analysis.slices if each.blame]
    tracks = {
        "spike": _bars(inside, lambda _: str(spike)),
        "causes": _bars(inside, lambda each: each.blame.phrase if each.blame else ""),
        f"tasks and interrupts on CPU {spike.cpu}": _bars(analysis.slices, lambda each: each.activity),
    }
    events: list[dict[str, object]] = [_name("process_name", _PROCESS, "hilbench")]
    for thread, (title, bars) in enumerate(tracks.items(), _PROCESS):
        events.append(_name("thread_name", thread, title))
        events += [{"ph": "X", "pid": _PROCESS, "tid": thread, **bar} for bar in bars]
    scheduling = as_text(_without_flags(each) for each in kernel_events if each.switch or each.woken)
    return json.dumps({"traceEvents": events, "systemTraceEvents": scheduling}).encode()


def _without_flags(event: KernelEvent) -> KernelEvent:
    """Perfetto refuses a whole trace that has PREEMPT_RT's longer column of flags."""
    task, time = f"{event.task.name}-{event.task.pid}", f"{event.time // 10**6}.{event.time % 10**6:06}"
    return event._replace(line=f"{task:>24} [{event.cpu:03}] .... {time}: {event.kind}: {event.body}")


def _name(kind: str, thread: int, name: str) -> dict[str, object]:
    return {"ph": "M", "name": kind, "pid": _PROCESS, "tid": thread, "args": {"name": name}}


def _bars(slices: Sequence[Slice], title: Callable[[Slice], str]) -> Iterator[dict[str, object]]:
    for name, group in groupby(slices, title):
        alike = list(group)
        yield {"name": name, "ts": alike[0].start, "dur": alike[-1].end - alike[0].start}
