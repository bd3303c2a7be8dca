"""One late sample, split among its causes."""

from typing import Literal

from hilbench.measurement.model import Model

Kind = Literal[
    "task", "interrupt", "softirq", "throttling", "late timer", "idle", "blocked", "own", "unattributed"
]
_MOST_NAMED = 3


class Cause(Model):
    kind: Kind
    phrase: str
    """It follows a time: "behind `hog` (pid 812, FIFO 90)"."""
    microseconds: int


class Lane(Model):
    """When one task or interrupt had the CPU."""

    label: str
    bars: tuple[tuple[Kind | None, int, int], ...]
    """What it was to the spike, then its start and length in microseconds. The spike starts at 0."""


class Spike(Model):
    microseconds: int
    seconds: float
    """Since the measurement began."""
    cpu: int
    causes: tuple[Cause, ...]
    """The longest first. They add up to the spike."""
    doubt: str = ""
    """Why the first of them may not be the real cause. Empty if the trace leaves no doubt."""
    lanes: tuple[Lane, ...] = ()

    def __str__(self) -> str:
        named = [c for c in self.causes if c.kind != "unattributed"][:_MOST_NAMED]
        shown = [c for c in self.causes if c in named or c.kind == "unattributed"]
        parts = [(c.microseconds, c.phrase) for c in shown]
        parts.append((self.microseconds - sum(c.microseconds for c in shown), "in smaller parts"))
        listed = ", ".join(
            f"{self.spell(time)} {phrase}" for time, phrase in parts if self.spell(time) != self.spell(0)
        )
        doubt = f"; not sure: {self.doubt}" if self.doubt else ""
        return f"{self.spell(self.microseconds)} at {clock(self.seconds)} on CPU {self.cpu}: {listed}{doubt}"

    def spell(self, microseconds: int) -> str:
        """A part of it, in the unit and with the digits that suit the whole."""
        if self.microseconds < 1000:
            return f"{microseconds} us"
        return f"{microseconds / 1000:.{2 if self.microseconds < 10_000 else 1}f} ms"


class Explanation(Model):
    """What is known about the cause of a broken latency limit. It has no part in the verdict."""

    lines: tuple[str, ...]
    spike: Spike | None = None


def clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{second:02}"
