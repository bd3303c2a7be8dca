"""What a workload may ask of the instruments that are wired to a board."""

from dataclasses import dataclass
from typing import Protocol

from hilbench.measurement.latency import Series
from hilbench.measurement.measurement import Measurement


@dataclass(frozen=True)
class EdgeReading:
    """Every stimulus is either answered, and so a sample, or missed."""

    stimuli: int
    """Rising edges that the meter saw."""
    delays: Series
    """In nanoseconds, with a histogram and the exact maximum. Its figures mean nothing at a count of 0."""
    missed: int
    """Stimuli that got no response before the next one."""
    overruns: int
    """Edges or readings that came faster than the meter could take them."""
    spurious: int
    """Responses that no stimulus was waiting for."""


class Meter(Protocol):
    """Times each rising edge of the stimulus to the next edge of the response. Faults raise BoardFault."""

    @property
    def identity(self) -> str:
        """As the instrument gives it. A simulated one says "simulated" here."""

    @property
    def follows_a_toggle(self) -> bool:
        """It takes a response of either slope. Otherwise each response must be a pulse, which rises first."""

    def arm(self, *, period: float, reach: float, threshold_volts: float) -> None:
        """Starts afresh, before the stimulus. `period` and the histogram's least `reach` are in seconds."""

    def poll(self) -> None:
        """Called every few seconds while it runs, so that a finite memory can be drained."""

    def finish(self) -> EdgeReading:
        """After the stimulus has stopped."""


class Apparatus(Protocol):
    """Instruments that the host runs through a window, while the board's background jobs run."""

    @property
    def spell(self) -> tuple[float, float]:
        """When it last began and ended to measure, by `time.monotonic`."""

    def prepare(self) -> None:
        """Before each start."""

    def start(self) -> None:
        """Without the board, to which the host is listening by then."""

    def poll(self) -> None:
        """Every few seconds."""

    def stop(self) -> None: ...

    def abort(self) -> None:
        """Makes everything safe, at any time, without the board."""


class Stimulus(Protocol):
    """A signal generator that knows the limit of the pin that it drives."""

    @property
    def identity(self) -> str: ...

    def square(self, frequency: str, *, high: str | None = None, low: str = "0 V") -> None:
        """Sets up, verifies, and only then switches on. `high` is the pin's logic level unless given."""

    def verify(self) -> None:
        """Raises BoardFault unless the output is still on, and as it was set."""

    def off(self) -> None: ...


class Monitoring(Protocol):
    """An instrument's watch over one measurement, whatever its workload. It needs nothing from the board."""

    def figures(self, start: float, end: float) -> Measurement:
        """Between those times of `time.monotonic`. A long run asks again, with a later end.

        Its values, unavailable metrics, timelines, checks and notes join those of the workload.
        """

    def close(self) -> None: ...
