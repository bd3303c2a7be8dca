"""The capture meter: a microcontroller that runs `fixtures/firmware`, on a serial port."""

import math
import random
from typing import NamedTuple

import attr
from labgrid.driver import Driver
from labgrid.factory import target_factory
from labgrid.protocol import ConsoleProtocol

from hilbench.errors import BoardFault, InputError
from hilbench.instruments.capture_link import CaptureLink, MeterReply
from hilbench.measurement.latency import Histogram, Series
from hilbench.workloads.instruments import EdgeReading

PROTOCOL_VERSION = 1
SHORTEST_PERIOD = 100e-6
_WIDTHS_NS: list[int] = [step * 10**power for power in range(7) for step in (1, 2, 5)]
"""Round widths, so that round limits fall on a bucket's edge."""


class _Totals(NamedTuple):
    """In the order of the reply. Times are in ticks."""

    stimuli: int
    samples: int
    missed: int
    overruns: int
    spurious: int
    min: int
    max: int
    sum: int
    beyond_histogram: int


@target_factory.reg_driver
@attr.s(eq=False)
class CaptureMeterDriver(Driver):  # type: ignore[misc]
    """The labgrid driver of a microcontroller that runs hilbench's meter firmware."""

    bindings = {"console": ConsoleProtocol}
    timeout: float = attr.ib(default=2.0, converter=float)
    """Seconds to wait for each reply."""

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if not 0 < self.timeout < math.inf:
            raise InputError(f"CaptureMeterDriver's timeout is {self.timeout}; give seconds above zero")
        self._name = f"the capture meter {self.target.name!r}"
        self._run: int | None = None

    def on_activate(self) -> None:
        self._link = CaptureLink(self.console, self._name, self.timeout)
        fields = self._link.ask("I").fields
        if fields[:1] != [f"{PROTOCOL_VERSION:x}"]:
            raise BoardFault(
                f"{self._name} does not speak protocol {PROTOCOL_VERSION}; flash this release's firmware"
            )
        self._tick_ns, self._buckets = int(fields[1], 16), int(fields[2], 16)
        self._identity = " ".join(fields[3:])

    @property
    def identity(self) -> str:
        self._connect()
        return self._identity

    @property
    def follows_a_toggle(self) -> bool:
        return True

    def arm(self, *, period: float, reach: float, threshold_volts: float) -> None:
        """The pins switch at a fixed level, so `threshold_volts` has no effect."""
        self._connect()
        if not period >= SHORTEST_PERIOD:
            raise InputError(
                f"{self._name} cannot follow a period of {period * 1e6:g} us; "
                f"use {1e-3 / SHORTEST_PERIOD:g} kHz or less"
            )
        self._width_ns = self._bucket_width(reach)
        self._run = random.SystemRandom().randrange(1, 1 << 32)
        self._ask("A", self._run, self._width_ns // self._tick_ns)

    def poll(self) -> None:
        """Ends a long run early if the meter was reset or unplugged."""
        self._ask("T")

    def finish(self) -> EdgeReading:
        totals = _Totals(*self._ask("S", self._run or 0))
        counts = self._histogram()
        held = sum(counts.values()) + totals.beyond_histogram
        if held != totals.samples or totals.samples + totals.missed != totals.stimuli:
            raise BoardFault(
                f"{self._name} contradicts itself: {totals.stimuli} stimuli, {totals.missed} missed, "
                f"{totals.samples} samples and {held} in its histogram; measure again, with under 2**32 edges"
            )
        delays = Series(
            count=totals.samples,
            min=totals.min * self._tick_ns,
            mean=totals.sum * self._tick_ns / max(totals.samples, 1),
            max=totals.max * self._tick_ns,
            histogram=Histogram(
                counts=counts, width=self._width_ns, buckets=self._buckets, overflows=totals.beyond_histogram
            ),
        )
        return EdgeReading(totals.stimuli, delays, totals.missed, totals.overruns, totals.spurious)

    def _connect(self) -> None:
        try:
            self.target.activate(self)
        except OSError as error:
            raise BoardFault(f"{self._name} cannot be reached: {error}; check its cable and port") from error

    def _bucket_width(self, reach: float) -> int:
        for width in _WIDTHS_NS:
            if width % self._tick_ns == 0 and 0 < reach <= width * self._buckets / 1e9:
                return width
        raise InputError(
            f"{self._name} has no histogram that reaches {reach:g} s; "
            f"ask for more than 0 and at most {_WIDTHS_NS[-1] * self._buckets / 1e9:g} s"
        )

    def _histogram(self) -> dict[int, int]:
        counts: dict[int, int] = {}
        first = 0
        while numbers := self._ask("H", first):
            counts.update(zip(numbers[::2], numbers[1::2], strict=True))
            first = numbers[-2] + 1
        return counts

    def _ask(self, command: str, *arguments: int) -> list[int]:
        if self._run is None:
            raise InputError(f"{self._name} is not armed; call arm() first")
        self._connect()
        reply = self._link.ask(command, *arguments)
        self._check(reply, command)
        return [int(field, 16) for field in reply.fields]

    def _check(self, reply: MeterReply, command: str) -> None:
        if reply.is_refusal and (command == "A" or reply.run == self._run):
            raise BoardFault(f"{self._name} refused the request {command}; flash this release's firmware")
        if reply.run == 0:
            raise BoardFault(f"{self._name} was reset during the run and lost its samples; check its supply")
        if reply.run != self._run:
            raise BoardFault(f"{self._name} was armed by another program during the run; give it one user")
