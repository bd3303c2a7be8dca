"""What the probe and the observer tell of a long run so far. Times are in nanoseconds."""

from collections.abc import Collection

from pydantic import Field

from hilbench.measurement.latency import Latency, Series
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.formats.shapes import Shape, Tally
from hilbench.workloads.outcome import Outcome
from hilbench.workloads.ros2.run_report import PROGRESS, read_report


class _Source(Shape):
    """A watched topic, or a subscriber."""

    topic: str | None
    elapsed_ns: float = Field(gt=0)
    messages: Tally
    latency_ns: Series | None


class _Progress(Shape):
    sources: list[_Source]


def with_progress(measurement: Measurement, outcome: Outcome, untimed: Collection[str] = ()) -> Measurement:
    """`untimed` are the topics whose stamps mean nothing."""
    jobs = [job for job in outcome.jobs.values() if job.files.get(PROGRESS)]
    sources = [source for job in jobs for source in read_report(_Progress, job, name=PROGRESS).sources]
    values, distributions, series = dict(measurement.values), {}, []
    for source in sources:
        rate = Quantity(value=round(1e9 * source.messages / source.elapsed_ns, 3), unit="Hz")
        name = f"topic[{source.topic}].rate" if source.topic else "rate"
        values[name] = min(rate, values.get(name, rate), key=lambda each: each.value)
        if source.latency_ns is None or source.topic in untimed:
            series.append(Series(count=0, min=0, mean=None, max=0, excluded="it has no latency so far"))
            continue
        series.append(source.latency_ns)
        if source.topic:
            distributions[f"topic[{source.topic}].latency"] = Latency(unit="ns", series=(source.latency_ns,))
    latency = Latency(unit="ns", series=tuple(series)) if any(one.count for one in series) else None
    return measurement.replace(values=values, distributions=distributions, latency=latency)
