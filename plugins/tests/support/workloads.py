"""A workload with known figures, for tests of everything around the measuring."""

from hilbench.measurement.latency import Histogram, Latency, Series
from hilbench.measurement.measurement import Measurement
from hilbench.workloads import Workload
from hilbench.workloads.base import shares
from hilbench.workloads.plan import Job, Plan

LEAKING = [
    "perl",
    "-e",
    # By the clock, so that a busy host does not slow it. Perl is on every Debian and Ubuntu.
    'sub now { open my $f, "/proc/uptime"; 0 + <$f> } my $start = now;'
    ' while (1) { push @kept, "x" x 1e5 while @kept < 20 * (now - $start); select undef, undef, undef, 0.1 }',
]
"""A program that leaks 2 MB a second."""


class Scripted(Workload):
    """Runs shell text on the board. It prints lines of "microseconds count"."""

    tool = "scripted"

    script: str = "echo 10 9000; echo 50 1000"
    seconds: float = 0

    def plan(self, board, needs):
        job = Job("scripted", ["sh", "-c", self.script])
        return Plan([job], self.seconds, samples=[10_000], distribution=True)

    def evaluate(self, outcome):
        counts = dict(map(int, line.split()) for line in outcome.jobs["scripted"].text().splitlines())
        total = sum(counts.values())
        mean = sum(value * count for value, count in counts.items()) / total
        histogram = Histogram(counts=counts, buckets=10_000)
        series = Series(count=total, min=min(counts), mean=mean, max=max(counts), histogram=histogram)
        return Measurement(tool=self.tool, latency=Latency(unit="us", series=(series,)))


def planned(*jobs, seconds=0, **fields):
    """A workload that runs the jobs as given, and a list that receives its outcome."""
    outcomes = []

    class Planned(Workload):
        tool = "planned"

        def plan(self, board, needs):
            return Plan(jobs, seconds, **fields)

        def evaluate(self, outcome):
            outcomes.append(outcome)
            return Measurement(tool=self.tool)

    return Planned(), outcomes


class Windowed(Scripted):
    """Can be cut into windows. Its script finds the window's number in $W, and its length in $1."""

    script: str = "sleep $1; echo 10 90; echo $((50 + W)) 10"

    def plan(self, board, needs):
        job = Job("scripted", ["sh", "-c", f"W=$HILBENCH_WINDOW; {self.script}", "sh", f"{self.seconds:g}"])
        return Plan([job], self.seconds, distribution=True)

    def split(self, count):
        return [
            (self.model_copy(update={"seconds": size}), n) for size, n in shares(int(self.seconds), count, 2)
        ]
