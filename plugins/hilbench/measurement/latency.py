"""Latency samples, as summaries and histograms."""

from hilbench.measurement.model import Model


class Histogram(Model):
    """Bucket k counts the samples in [k * width, (k + 1) * width), in the latency's unit."""

    counts: dict[int, int]
    """Empty buckets are left out."""
    width: int | float = 1
    buckets: int | None = None
    """How many buckets the tool kept. None where its output does not say."""
    overflows: int = 0
    """Samples beyond the last bucket."""
    rounds_up: bool = False
    """The tool reports a sample as its bucket's upper edge (oslat), not its lower one."""
    exact: bool = False
    """Each sample lies on its bucket's lower edge, so the buckets hide nothing."""

    @property
    def end(self) -> int:
        """The first bucket that overflows may lie in."""
        return max(self.buckets or 0, max(self.counts, default=-1) + 1)


class Series(Model):
    """The samples of one thread, thread pair or core."""

    count: int
    """Overflows included."""
    min: int | float
    mean: int | float | None
    """None where the tool's own figure is known to be wrong."""
    max: int | float
    mean_truncated: bool = False
    """The tool cut the mean down to a whole number, so the true one may be almost one unit more."""
    mean_rounded: bool = False
    """The tool rounded the mean to a whole number, so the true one may be half a unit either way."""
    histogram: Histogram | None = None
    groups: tuple[tuple[int | float, int | float, int], ...] = ()
    """In place of a histogram: the least and the most that some samples can be, and how many they are."""
    priority: int | None = None
    interval_us: int | None = None
    missed: int = 0
    """Periods that fell due during a stall and gave no sample."""
    excluded: str | None = None
    """Why these figures are no measurement, as with signaltest's later threads."""


class Latency(Model):
    unit: str
    series: tuple[Series, ...]
    """`latency[N]` is the Nth."""
    periodic: bool = False
    """Each sample is a departure from a schedule, so the largest is the jitter."""
