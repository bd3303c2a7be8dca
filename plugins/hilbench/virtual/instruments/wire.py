"""The two wires of a simulated interrupt bench: the generator's edges, and the delay of each answer."""

import random
import threading
import time
from collections.abc import Callable, Iterator


def seeded_delays(seed: int) -> Iterator[int | None]:
    """Nanoseconds: mostly 2 to 4 us, and 8 us once in 5,000."""
    chance = random.Random(seed)
    while True:
        yield 8000 if chance.random() < 1 / 5000 else 2000 + round(chance.triangular(0, 2000, 600))


class Wire:
    """Safe in any thread. A generator drives it, and a meter takes its edges."""

    def __init__(self, delays: Iterator[int | None], speed: float = 1.0) -> None:
        """None among the delays is a missed response. At a `speed` of 10, edges come ten times too fast."""
        self.peak_volts = 0.0
        """The highest level that ever reached the pin."""
        self.period = 0.001
        """Of the latest signal, in seconds."""
        self.is_answered: Callable[[], bool] = lambda: True
        """Whether a handler is loaded."""
        self.on_change: Callable[[], None] = lambda: None
        self._delays = delays
        self._speed = speed
        self._lock = threading.Lock()
        self._past_edges = 0
        self._taken = 0
        self._since = 0.0
        self._hertz = 0.0
        self._burst: int | None = None

    def drive(self, hertz: float, high_volts: float, *, burst: int | None = None) -> None:
        """The output went on or changed. `high_volts` is what a pin really gets."""
        with self._lock:
            self._past_edges = self._edges()
            self._since, self._hertz, self._burst = time.monotonic(), hertz, burst
            self.period = 1 / hertz if hertz else self.period
            self.peak_volts = max(self.peak_volts, high_volts)
        self.on_change()

    def release(self) -> None:
        """The output went off."""
        self.drive(0, 0)

    @property
    def is_driven(self) -> bool:
        return self._hertz > 0

    @property
    def edges(self) -> int:
        """Rising edges so far."""
        with self._lock:
            return self._edges()

    def take(self) -> list[int | None]:
        """The delay after each edge since the last call."""
        with self._lock:
            count = self._edges() - self._taken
            self._taken += count
            return [next(self._delays) for _ in range(count)] if self.is_answered() else [None] * count

    def _edges(self) -> int:
        count = int((time.monotonic() - self._since) * self._hertz * self._speed)
        return self._past_edges + (count if self._burst is None else min(count, self._burst))
