"""Reads a power meter through a measurement, in a thread of its own.

The readings wait in a temporary file, since the host learns only afterwards when the board's window opened.
"""

import math
import os
import struct
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from hilbench.instruments.power.totals import PowerTotal
from hilbench.measurement.catalogue import POWER_METRICS
from hilbench.measurement.measurement import Check, Measurement, Timeline, Unobserved
from hilbench.measurement.quantity import Quantity

POWER_READINGS = "power readings"
_READING = struct.Struct("dd")
_CHUNK = 4096 * _READING.size
_FEWEST_READINGS = 3
_MOST_MISSED = 0.1


@dataclass(frozen=True)
class Pace:
    interval: float
    longest_gap: float
    least_watts: float


class PowerSampling:
    """A Monitoring. `read` gives watts, and infinity for a value beyond the meter's range."""

    def __init__(self, read: Callable[[], float], identity: str, pace: Pace) -> None:
        self._read = read
        self._identity = identity
        self._pace = pace
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._taken = 0
        """Bytes of the file that are in the total."""
        self._total: PowerTotal | None = None
        self._overload: float | None = None
        self._failure = ""
        self._is_over = threading.Event()
        self._thread = threading.Thread(target=self._sample, name="hilbench power meter", daemon=True)
        self._thread.start()

    def figures(self, start: float, end: float) -> Measurement:
        total = self._total_up_to(start, end)
        seconds = end - start
        notes = (
            ("the power meter and its readings are simulated",)
            if "simulated" in self._identity.lower()
            else ()
        )
        if problem := self._problem(total, start, end):
            return Measurement(
                tool="power meter",
                unavailable=dict.fromkeys(POWER_METRICS, problem),
                unobserved=(
                    Unobserved(name=POWER_READINGS, detail=f"there are no power figures: {problem}"),
                ),
                notes=notes,
            )
        joules = total.joules(end)
        figures = ((joules / seconds, "W"), (total.peak, "W"), (joules, "J"))
        detail = (
            f"{total.count} readings of {self._identity} in {seconds:.1f} s,"
            f" at most {total.longest_gap(end)[0]:.2f} s apart"
        )
        return Measurement(
            tool="power meter",
            values={
                name: Quantity(value=float(f"{value:.7g}"), unit=unit)
                for name, (value, unit) in zip(POWER_METRICS, figures, strict=True)
            },
            timelines=tuple(
                Timeline(name=n, unit="W", points=points) for n, points in total.timelines().items()
            ),
            checks=(Check(name=POWER_READINGS, passed=True, detail=detail),),
            notes=notes,
        )

    def close(self) -> None:
        """Waits for a reading that is under way, so that the meter is free afterwards."""
        self._is_over.set()
        self._thread.join()
        self._file.close()

    def _sample(self) -> None:
        due = time.monotonic()
        while not self._is_over.wait(max(due - time.monotonic(), 0)):
            asked = time.monotonic()
            due = max(due, asked - self._pace.interval) + self._pace.interval
            try:
                watts = self._read()
                if math.isnan(watts):
                    raise ValueError("its reading is not a number")
                self._file.write(_READING.pack(self._stamp(asked), watts))
            except Exception as error:  # a user's driver may raise anything; it shows as a gap
                self._failure = str(error) or type(error).__name__
                with suppress(OSError):  # on a full disk, the gap shows all the same
                    self._file.write(_READING.pack(self._stamp(asked), math.nan))

    def _stamp(self, asked: float) -> float:
        """The meter took its reading at some time between the question and the answer."""
        return (asked + time.monotonic()) / 2

    def _total_up_to(self, start: float, end: float) -> PowerTotal:
        total = self._total = self._total or PowerTotal(start)
        while data := os.pread(self._file.fileno(), _CHUNK, self._taken):
            for at, watts in _READING.iter_unpack(data[: len(data) - len(data) % _READING.size]):
                if at > end:
                    return total
                self._taken += _READING.size
                if at < start:
                    continue
                if math.isinf(watts):
                    self._overload = at - start if self._overload is None else self._overload
                elif math.isnan(watts):
                    total.add_failure()
                else:
                    total.add(at, watts)
            if len(data) < _CHUNK:
                break
        return total

    def _problem(self, total: PowerTotal, start: float, end: float) -> str | None:
        if self._overload is not None:
            return (
                f"the power meter was overloaded {self._overload:.1f} s into the run;"
                " choose a higher range on it"
            )
        gap, when = total.longest_gap(end)
        if gap > self._pace.longest_gap or (self._failure and total.count < _FEWEST_READINGS):
            cause = self._failure or "it or this host was slow; if that is usual, raise its 'longest_gap'"
            return f"the power readings have a gap of {gap:.1f} s, {when:.1f} s into the run: {cause}"
        if total.count < _FEWEST_READINGS:
            return (
                f"the run of {end - start:.2f} s has {total.count} power readings, and {_FEWEST_READINGS} are"
                " needed; measure for longer"
            )
        if gap > (end - start) / 2:
            cause = self._failure or "the meter fell silent, or is too slow for so short a run"
            return f"the power readings have a gap of {gap:.1f} s in a run of {end - start:.1f} s: {cause}"
        if (missed := total.missed_seconds(end)) > _MOST_MISSED * (end - start):
            return f"failed power readings leave gaps of {missed:.1f} s in all: {self._failure}"
        if (mean := total.joules(end) / (end - start)) < self._pace.least_watts:
            return (
                f"the power meter reads {mean:.3g} W, so the board does not draw its power through it;"
                " check its channel and its leads, or lower its 'least_power'"
            )
        return None
