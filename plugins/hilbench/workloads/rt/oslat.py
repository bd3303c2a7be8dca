"""oslat: how long the system keeps a busy loop from its CPU."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.latency import Histogram, Latency, Series
from hilbench.measurement.measurement import Check, Measurement
from hilbench.workloads.base import Needs
from hilbench.workloads.formats import COMPLETE
from hilbench.workloads.outcome import Outcome
from hilbench.workloads.plan import Plan
from hilbench.workloads.rt.placement import pinned
from hilbench.workloads.rt.program import Cpus, RtProgram, choose_cpus, snapshot_every
from hilbench.workloads.settings import Count, Priority
from hilbench.workloads.site import Site
from hilbench.workloads.thread_span import Placement, listed

_MOST_BUCKETS = 1024
_PREHEAT_SECONDS = 1
_SPIKE = re.compile(r"Trace threshold \(\d+ us\) triggered .*with (\d+(?:\.\d+)?) us")


class Oslat(RtProgram):
    """Measures how long the system interrupts a thread that spins in a loop."""

    tool = "oslat"
    marks_trace = True

    cpu: Count | Cpus | None = None
    """One CPU or several, with a loop on each. By default, the board's last CPU."""
    priority: Priority | None = None
    """Runs the loop under SCHED_FIFO with this priority, which starves all else on its CPU."""

    def plan(self, board: Site, needs: Needs) -> Plan:
        tool = board.tool(self.tool)
        cpus = choose_cpus(board, self.cpu)
        spare = [cpu for cpu in board.cpus if cpu not in cpus]
        if self.priority and not spare:
            raise InvalidMeasurement(
                f"oslat under SCHED_FIFO on every CPU of {board.name} would starve the thread that ends it; "
                "leave one CPU free, or give no priority"
            )
        options = [
            f"-c{listed(cpus)}",
            f"-C{(spare or cpus)[0]}",
            f"-b{_MOST_BUCKETS}",
            "-z",
            f"-D{self.seconds}",
        ]
        if self.priority:
            options.append(f"-f{self.priority}")
        seconds = self.seconds + _PREHEAT_SECONDS
        # -T needs ftrace, and not every version says which CPU had the spike.
        stops = needs.traced and len(cpus) == 1
        if stops and needs.stop_above:
            options.append(f"-T{needs.stop_above + 1}")
        return Plan(
            [replace(self._job(tool, cpus, options), any_status=stops)],
            seconds,
            distribution=True,
            snapshot_every=snapshot_every(seconds),
            lead_in=_PREHEAT_SECONDS,
            stops_itself=stops,
            cpus=cpus,
        )

    def placements(self, cpus: Sequence[int]) -> list[Placement]:
        return [pinned(cpu, self.priority) for cpu in cpus]

    def evaluate(self, outcome: Outcome) -> Measurement:
        job = outcome.jobs[self.tool]
        if job.status != 0:
            if spike := _SPIKE.search(job.text("stderr") + job.text()):
                return self._only(float(spike[1])).with_checks(self._placement(outcome))
            raise InvalidMeasurement(f"oslat failed: {self.explain(job) or job.last_words()}")
        measurement = super().evaluate(outcome)
        assert measurement.latency is not None
        first, *others = measurement.latency.series
        if any(one.histogram and one.histogram.overflows for one in measurement.latency.series):
            # oslat works out the other cores' means with the first one's overflows.
            others = [one.model_copy(update={"mean": None}) for one in others]
        return measurement.replace(
            latency=measurement.latency.model_copy(update={"series": (first, *others)})
        )

    def _only(self, spike: float) -> Measurement:
        histogram = Histogram(counts={math.ceil(spike) - 1: 1}, rounds_up=True)
        series = Series(count=1, min=spike, mean=None, max=spike, histogram=histogram)
        return Measurement(
            tool=self.tool,
            latency=Latency(unit="us", series=(series,)),
            checks=(Check(name=COMPLETE, passed=False, detail=f"oslat stopped at a spike of {spike:g} us"),),
            notes=("oslat stopped at the spike, and dropped the other samples of that window",),
        )
