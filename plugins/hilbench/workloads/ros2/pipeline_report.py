"""The reports of the pipeline's processes: what was delivered, how late, and by which road."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.latency import Histogram, Latency, Series
from hilbench.measurement.measurement import Check, Measurement
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.formats.shapes import Figure, Shape, Tally
from hilbench.workloads.ros2.pace import kept_pace, never_silent, share

TOPICS = ("camera/left", "camera/right", "imu", "obstacle", "plan", "command")

_QUEUE_SECONDS = 0.5
_EDGE_MESSAGES = 2
# Setting the clock moves it by far more; being preempted between two readings, usually by less.
_CLOCK_STEP_US = 50_000


class _Window(Shape):
    state: str
    seconds: Figure
    clock_step_us: float


class _Counts(Shape):
    rate_hz: float = Field(gt=0)
    published: Tally | None
    received: Tally | None
    same_address: Tally | None
    longest_silence_ns: Tally | None = None


class _Latency(Shape):
    count: Tally
    min_us: Figure | None
    mean_us: Figure | None
    max_us: Figure | None
    negative: Tally
    bucket_us: int = Field(gt=0)
    limit_us: Tally
    overflows: Tally
    histogram: dict[int, Tally]


class PipelineReport(Shape):
    format: Literal["hilbench_pipeline/1"]
    nodes: list[str]
    executor: str
    threads: Tally
    malloc: str | None
    window: _Window
    topics: dict[str, _Counts]
    latency: _Latency | None


@dataclass(frozen=True)
class _Flow:
    """One topic, from both of its ends."""

    name: str
    nominal: float
    published: int
    received: int | None
    same_address: int
    rate: float
    """At the subscriber, or at the publisher of a topic that has none."""
    longest_silence_ns: int | None


def read_pipeline(reports: Sequence[PipelineReport], *, intra_process: bool, least_rate: str) -> Measurement:
    for report in reports:
        if report.window.state != "closed" or report.window.seconds <= 0:
            state = report.window.state.replace("_", " ")
            raise InvalidMeasurement(f"the counting window of {', '.join(report.nodes)} was {state}")
    flows = [_flow(name, reports) for name in TOPICS]
    slowest = min(flows, key=lambda flow: flow.rate / flow.nominal)
    quietest = max(flows, key=lambda flow: flow.longest_silence_ns or 0)
    values = {f"topic[{flow.name}].rate": Quantity(value=round(flow.rate, 3), unit="Hz") for flow in flows}
    values["rate.share"] = share(slowest.rate, slowest.nominal)
    return Measurement(
        tool="pipeline",
        latency=_latency(reports),
        values=values,
        unavailable={
            "rate": "the pipeline's topics differ in rate; limit rate.share or topic[imu].rate",
            "lost": "the ends of a topic are counted a moment apart; limit rate.share",
        },
        checks=(
            kept_pace(slowest.name, slowest.rate, slowest.nominal, least_rate),
            _delivered(flows),
            _addresses(flows, intra_process),
            *_clock(reports),
        ),
    ).with_checks(never_silent(quietest.name, quietest.longest_silence_ns, 1 / quietest.nominal))


def pipeline_so_far(reports: Sequence[PipelineReport]) -> Measurement:
    """Of a long run. Only the process with the control node need have reported."""
    timed = [report for report in reports if report.latency and report.latency.count]
    rates = {
        f"topic[{name}].rate": Quantity(value=round(end.received / report.window.seconds, 3), unit="Hz")
        for report in reports
        for name, end in report.topics.items()
        if end.received is not None and report.window.seconds > 0
    }
    return Measurement(tool="pipeline", latency=_latency(timed) if timed else None, values=rates)


def _flow(name: str, reports: Sequence[PipelineReport]) -> _Flow:
    ends = [(report.topics[name], report.window.seconds) for report in reports if name in report.topics]
    sender = next(((end, seconds) for end, seconds in ends if end.published is not None), None)
    receiver = next(((end, seconds) for end, seconds in ends if end.received is not None), None)
    if sender is None or (receiver is None and name != "command"):
        raise InvalidMeasurement(f"the pipeline's reports lack an end of the topic {name}")
    end, seconds = receiver or sender
    counted = (end.received if receiver else end.published) or 0
    published = sender[0].published or 0
    return _Flow(
        name,
        end.rate_hz,
        published,
        end.received,
        end.same_address or 0,
        counted / seconds,
        end.longest_silence_ns,
    )


def _latency(reports: Sequence[PipelineReport]) -> Latency:
    found = next((report.latency for report in reports if report.latency), None)
    if found is None or found.min_us is None or found.max_us is None:
        raise InvalidMeasurement("no camera frame reached the control node within the window")
    histogram = Histogram(
        counts={edge // found.bucket_us: count for edge, count in found.histogram.items()},
        width=found.bucket_us,
        buckets=found.limit_us // found.bucket_us,
        overflows=found.overflows,
    )
    series = Series(
        count=found.count, min=found.min_us, mean=found.mean_us, max=found.max_us, histogram=histogram
    )
    return Latency(unit="us", series=(series,))


def _delivered(flows: Sequence[_Flow]) -> Check:
    """What waits in a queue when the window closes is late, not lost."""
    for flow in flows:
        in_flight = flow.nominal * _QUEUE_SECONDS + _EDGE_MESSAGES
        if flow.received is not None and flow.received < flow.published - in_flight:
            detail = (
                f"{flow.name} delivered {flow.received} of {flow.published} messages, so the pipeline did "
                "less work than asked; give the transport larger buffers, or use shared memory"
            )
            return Check(name="delivery", passed=False, detail=detail)
    return Check(name="delivery", passed=True, detail="every topic delivered what was published")


def _addresses(flows: Sequence[_Flow], intra_process: bool) -> Check:
    subscribed = [flow for flow in flows if flow.received is not None]
    for flow in subscribed:
        if flow.same_address != (flow.received if intra_process else 0):
            seen = f"{flow.same_address} of {flow.received} messages on {flow.name} kept their address"
            cause = "intra-process delivery copied" if intra_process else "messages bypassed the middleware"
            return Check(name="intra-process", passed=False, detail=f"{cause}: {seen}")
    total = sum(flow.received or 0 for flow in subscribed)
    how = "arrived at the address that they were sent from" if intra_process else "went through the RMW"
    return Check(name="intra-process", passed=True, detail=f"all {total} messages {how}")


def _clock(reports: Sequence[PipelineReport]) -> Iterator[Check]:
    step = max(abs(report.window.clock_step_us) for report in reports)
    if step > _CLOCK_STEP_US or any(report.latency and report.latency.negative for report in reports):
        detail = "the system clock was set within the window, which spoils the stamps; let it settle first"
        yield Check(name="steady clock", passed=False, detail=detail)
