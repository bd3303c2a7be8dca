"""Sees when a target's power is switched and what its console then prints, whoever does the switching."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from labgrid.protocol import PowerProtocol, ResetProtocol
from labgrid.step import StepEvent, steps

from hilbench.workloads.boot.trace import BootTrace

_CUTS, _STARTS = ("off", "cycle", "reset"), ("on", "cycle", "reset")


class PowerWatch:
    def __init__(self, target_name: str) -> None:
        self._target_name = target_name
        self._cut_by: int | None = None
        self._trace: BootTrace | None = None
        self._is_switched_on = False
        steps.subscribe(self._notify)

    @property
    def was_cut(self) -> bool:
        """By this thread. Another one cannot know what this one is in the middle of."""
        return self._cut_by == threading.get_ident()

    def forget_cut(self) -> None:
        self._cut_by = None

    @contextmanager
    def tracing(self, trace: BootTrace) -> Iterator[None]:
        self._trace, self._is_switched_on = trace, False
        try:
            yield
        finally:
            self._trace = None

    def note_start(self, delay: float = 0) -> None:
        """A boot begins no sooner than `delay` seconds from now."""
        if self._trace is None:
            return
        if self._is_switched_on:
            # A new clock would leave out the boot that a strategy has given up.
            self._trace.was_switched_again = True
        else:
            self._trace.begin(time.monotonic() + delay)

    def close(self) -> None:
        steps.unsubscribe(self._notify)

    def _notify(self, event: StepEvent) -> None:
        step, state = event.step, event.data.get("state")
        if getattr(getattr(step.source, "target", None), "name", None) != self._target_name:
            return
        is_switch = isinstance(step.source, PowerProtocol | ResetProtocol)
        if is_switch and state == "stop" and step.title in _STARTS and not step.exception:
            self._is_switched_on = True
        if is_switch and state == "start":
            if step.title in _CUTS:
                self._cut_by = threading.get_ident()
            # Most drivers' `cycle` ends with their `on`, which is then the later start.
            if step.title in _STARTS:
                self.note_start()
        is_read = step.tag == "console" and step.title == "read" and state == "stop"
        if is_read and step.result and self._trace is not None:
            self._trace.hear(step.result, event.ts)
