"""Many windows as one, in a bounded amount of memory."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Generic, TypeVar

from hilbench.workloads.outcome import Window
from hilbench.workloads.snapshot import MemoryLook, Snapshot
from hilbench.workloads.thread_span import ThreadSpan

_MOST_READINGS = 120
_MOST_SPANS = 1000
_Reading = TypeVar("_Reading", Snapshot, MemoryLook)


class _Thinned(Generic[_Reading]):
    """Readings that stay evenly spread over the run, however long it gets."""

    def __init__(self) -> None:
        self.kept: list[_Reading] = []
        self._spacing = 0.0

    def extend(self, readings: Iterable[_Reading]) -> None:
        for reading in readings:
            if not self.kept or reading.uptime - self.kept[-1].uptime > self._spacing:
                self.kept.append(reading)
            if len(self.kept) > _MOST_READINGS:
                self.kept = self.kept[::2]
                self._spacing = 0.9 * (self.kept[-1].uptime - self.kept[0].uptime) / len(self.kept)


class JoinedWindow:
    def __init__(self) -> None:
        self._whole: Window | None = None
        self._snapshots: _Thinned[Snapshot] = _Thinned()
        self._memory: _Thinned[MemoryLook] = _Thinned()
        self._ended: list[ThreadSpan] = []
        self._latest: dict[int, ThreadSpan] = {}
        """Each thread's last span, which the next window may carry on."""

    def add(self, window: Window) -> Window:
        """Returns the run so far, as if it had been one window."""
        self._snapshots.extend([window.before, *window.during] if self._whole else window.during)
        self._memory.extend(window.memory)
        self._add_spans(window.threads)
        self._whole = replace(
            window,
            before=(self._whole or window).before,
            during=tuple(self._snapshots.kept),
            threads=tuple(sorted([*self._ended, *self._latest.values()], key=lambda span: span.first)),
            memory=tuple(self._memory.kept),
        )
        return self._whole

    def _add_spans(self, spans: Iterable[ThreadSpan]) -> None:
        earlier, self._latest = self._latest, {}
        ended: list[ThreadSpan] = []
        for span in spans:
            carried = earlier.pop(span.thread, None)
            if carried and carried.process == span.process and _kind(carried) == _kind(span):
                self._latest[span.thread] = _joined(carried, span)
                continue
            ended += filter(None, (carried, self._latest.get(span.thread)))
            self._latest[span.thread] = span
        # Of a program that starts threads all the time, only those that show something new are kept.
        kinds = set(map(_kind, self._ended))
        for span in (*ended, *earlier.values()):
            if len(self._ended) < _MOST_SPANS or _kind(span) not in kinds:
                self._ended.append(span)
                kinds.add(_kind(span))


def _kind(span: ThreadSpan) -> object:
    return span.session, span.state, span.placement, span.nice


def _joined(earlier: ThreadSpan, later: ThreadSpan) -> ThreadSpan:
    return replace(
        later,
        first=earlier.first,
        looks=earlier.looks + later.looks,
        seconds=later.first + later.seconds - earlier.first,
        longest=earlier.longest + later.longest,
        progress=earlier.progress + later.progress,
        longest_rest=max(earlier.longest_rest, later.longest_rest),
        resting=earlier.resting + later.resting,
        ran_on=earlier.ran_on | later.ran_on,
    )
