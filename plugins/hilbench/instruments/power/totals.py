"""Adds power readings up as they come. It keeps a bounded timeline, and no reading."""

from dataclasses import dataclass

_MOST_POINTS = 1000


@dataclass
class _Stretch:
    start: float
    seconds: float
    joules: float
    peak: float

    def joined(self, later: "_Stretch") -> "_Stretch":
        return _Stretch(
            self.start, self.seconds + later.seconds, self.joules + later.joules, max(self.peak, later.peak)
        )


class PowerTotal:
    """Of the readings from `start` on. Between two readings the power is taken to change evenly."""

    def __init__(self, start: float) -> None:
        self.count = 0
        self._missed = 0.0
        self._has_failed = False
        self._start = start
        self._last = start
        self._watts = 0.0
        self._gap = (0.0, 0.0)
        self._stretches: list[_Stretch] = []
        self._stride = 1

    def add(self, time: float, watts: float) -> None:
        seconds = time - self._last
        # The first reading stands for the time before it: an earlier one would show what came before the run.
        mean = (self._watts + watts) / 2 if self.count else watts
        stretch = _Stretch(self._last - self._start, seconds, mean * seconds, watts)
        if self.count % self._stride:
            self._stretches[-1] = self._stretches[-1].joined(stretch)
        else:
            if len(self._stretches) == _MOST_POINTS:
                self._stretches = list(map(_Stretch.joined, self._stretches[::2], self._stretches[1::2]))
                self._stride *= 2
            self._stretches.append(stretch)
        self._gap = max(self._gap, (seconds, stretch.start))
        self._missed = self.missed_seconds(time)
        self._last, self._watts, self._has_failed = time, watts, False
        self.count += 1

    def add_failure(self) -> None:
        self._has_failed = True

    def missed_seconds(self, end: float) -> float:
        """Between those readings that have a failed one between them."""
        return self._missed + (end - self._last if self._has_failed else 0)

    def longest_gap(self, end: float) -> tuple[float, float]:
        """Its length, and how far into the run it began."""
        return max(self._gap, (end - self._last, self._last - self._start))

    def joules(self, end: float) -> float:
        return sum(each.joules for each in self._stretches) + self._watts * max(end - self._last, 0)

    @property
    def peak(self) -> float:
        return max(each.peak for each in self._stretches)

    def timelines(self) -> dict[str, tuple[tuple[float, float], ...]]:
        """Each reading. Once there are too many, the mean and the highest of each stretch."""
        peaks = tuple((round(s.start + s.seconds, 3), round(s.peak, 6)) for s in self._stretches)
        if self._stride == 1:
            return {"power": peaks}
        means = (round(s.joules / s.seconds if s.seconds else s.peak, 6) for s in self._stretches)
        return {"power": tuple(zip((time for time, _ in peaks), means, strict=True)), "power.max": peaks}
