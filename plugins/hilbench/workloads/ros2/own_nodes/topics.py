"""The topics that the observer watches, and what it saw of them."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import Field

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.latency import Latency, Series
from hilbench.measurement.measurement import Check, Measurement, Unobserved
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.formats.shapes import Figure, Shape, Tally
from hilbench.workloads.ros2.own_nodes.graph import Graph
from hilbench.workloads.ros2.own_nodes.segments import Fragmented, overflows
from hilbench.workloads.ros2.pace import HANG_SECONDS, OLD_BUILD, kept_pace, never_silent
from hilbench.workloads.ros2.run_report import NetworkUsage, RunReport
from hilbench.workloads.settings import Duration, Settings, amount

TopicName = Annotated[str, Field(pattern=r"^(/[A-Za-z_][A-Za-z0-9_]*)+$")]
_Figures = dict[str, Quantity | str]
"""Each metric's value, or why it has none."""
LEAST_RATE = "90 %"
_EDGE_SECONDS = 0.25
"""Messages that are due so near the window's end may be late without being missing."""


class Topic(Settings):
    """A topic for `Nodes` to watch. It may have any message type."""

    name: TopicName
    """The topic's full name, as in `/imu/raw`."""
    period: Duration | None = None
    """The period that the topic must keep. `jitter.max` is measured from it, or else from the mean."""
    deadline: Duration | None = None
    """The longest gap allowed between two messages."""
    latency: bool = True
    """Use False if the topic's header stamp is not the time at which its data arose."""

    def flags(self) -> list[str]:
        times = {"--period": self.period, "--deadline": self.deadline}
        given = [(flag, f"{amount(time, 's'):.9f}") for flag, time in times.items() if time]
        return ["--topic", self.name, *(word for pair in given for word in pair)]


class _Periods(Shape):
    min: Figure | None
    max: Figure
    worst_departure: Figure | None


class _Seen(Shape):
    name: str
    type: str
    publishers_at_end: Tally
    matched_at_end: Tally
    elapsed_ns: float = Field(gt=0)
    count: Tally
    bytes: Tally
    lost: Tally | None
    period_ns: _Periods
    missed_deadlines: Tally | None
    stamped: bool
    zero_stamps: Tally
    future_stamps: Tally
    latency_ns: Series | None
    old_stamps: Tally = 0
    fresh_stamps: Tally = 0
    first_uptime_ns: Tally | None = None

    @property
    def message_size(self) -> float:
        return self.bytes / max(self.count, 1)


class ObserverReport(RunReport):
    window: NetworkUsage
    topics: list[_Seen]
    graph: Graph | None = None
    fragmented: list[Fragmented] = Field(default_factory=list)
    longest_stall_ns: Tally | None = None


def read_topics(topics: Sequence[Topic], report: ObserverReport, least_rate: str = LEAST_RATE) -> Measurement:
    if [seen.name for seen in report.topics] != [topic.name for topic in topics]:
        raise InvalidMeasurement("the observer's report is of other topics than those asked for")
    pairs = list(zip(topics, report.topics, strict=True))
    each = [_figures(topic, seen) for topic, seen in pairs]
    figures = _overall(each) | {f"observer.{name}": value for name, value in report.cost.items()}
    for number, (topic, own) in enumerate(zip(topics, each, strict=True)):
        figures |= {f"topic[{topic.name}].{name}": value for name, value in own.items()}
        figures[f"jitter[{number}].max"] = own["jitter.max"]
    latency = _latency(pairs)
    if isinstance(latency, str):
        figures["latency"] = latency
    distributions = {}
    for topic, seen in pairs:
        name = f"topic[{topic.name}].latency"
        if (flaw := _without_latency(topic, seen) or _bad_stamps(seen)) or seen.latency_ns is None:
            figures[name] = flaw or ""
        else:
            distributions[name] = Latency(unit="ns", series=(seen.latency_ns,))
    return Measurement(
        tool="nodes",
        latency=None if isinstance(latency, str) else latency,
        distributions=distributions,
        values={name: value for name, value in figures.items() if isinstance(value, Quantity)},
        unavailable={name: why for name, why in figures.items() if isinstance(why, str)},
        notes=tuple(
            f"Warning: {seen.name} was silent for {seen.period_ns.max / 1e9:.3g} s. If its node must not"
            " hang, give the Topic a period."
            for topic, seen in pairs
            if topic.period is None and seen.period_ns.max >= HANG_SECONDS * 1e9
        ),
    ).with_checks(
        _awake(report),
        *map(_heard, report.topics),
        *(check for topic, seen in pairs for check in _kept_period(topic, seen, least_rate)),
    )


def failed_by_nodes(topics: Sequence[Topic], report: ObserverReport, least_rate: str) -> list[str]:
    """The topics that would have fallen short even for an observer that never stalled and lost nothing."""
    stall = report.longest_stall_ns or 0
    failing = []
    for topic, seen in zip(topics, report.topics, strict=True):
        unseen = (seen.lost or 0) + (round(stall / amount(topic.period, "ns")) if topic.period else 0)
        silence = seen.period_ns.max - (unseen * amount(topic.period, "ns") if topic.period else 0)
        gaps = seen.period_ns.model_copy(update={"max": silence})
        at_best = seen.model_copy(update={"count": seen.count + unseen, "period_ns": gaps})
        checks = [check for check in _kept_period(topic, at_best, least_rate) if isinstance(check, Check)]
        if not all(check.passed for check in checks) or not (at_best.count or stall >= HANG_SECONDS * 1e9):
            failing.append(topic.name)
    return [name for name in failing if name not in overflows(report.graph, report.fragmented)]


def _awake(report: ObserverReport) -> Check | Unobserved:
    if report.longest_stall_ns is None:
        return Unobserved(
            name="observer awake", detail=f"whether the observer stalled is not known: {OLD_BUILD}"
        )
    stall = report.longest_stall_ns / 1e9
    detail = f"the observer stood still for at most {stall:.2g} s"
    if stall >= HANG_SECONDS:
        detail = f"the observer stood still for {stall:.2g} s, and missed part of the window"
    return Check(name="observer awake", passed=stall < HANG_SECONDS, detail=detail)


def _kept_period(topic: Topic, seen: _Seen, least_rate: str) -> Iterator[Check | Unobserved]:
    if topic.period is None or not seen.count:
        return
    period, seconds = amount(topic.period, "s"), seen.elapsed_ns / 1e9
    yield never_silent(seen.name, seen.period_ns.max, period)
    due = math.floor((seconds - _EDGE_SECONDS) / period)
    rate = seen.count / seconds
    cause = "its publisher skips messages or is too slow, or the period is wrong"
    if seen.lost:
        cause = f"{seen.lost} were lost on the way to the observer; give the variant a transport and a size"
    yield kept_pace(seen.name, rate, 1 / period, least_rate, cause, excused=1 - due * period / seconds)


def _time(nanoseconds: float | None, otherwise: str = "") -> Quantity | str:
    return otherwise if nanoseconds is None else Quantity(value=round(nanoseconds / 1e6, 6), unit="ms")


def _count(number: int | None, otherwise: str) -> Quantity | str:
    return otherwise if number is None else Quantity(value=number)


def _figures(topic: Topic, seen: _Seen) -> _Figures:
    seconds, periods = seen.elapsed_ns / 1e9, seen.period_ns
    too_few = f"{seen.name} carried fewer than two messages"
    flaw = _without_latency(topic, seen) or _bad_stamps(seen)
    return {
        "rate": Quantity(value=round(seen.count / seconds, 6), unit="Hz"),
        "throughput": Quantity(value=round(8 * seen.bytes / seconds), unit="bit/s"),
        "lost": _count(seen.lost, "this RMW does not count lost messages; limit the rate"),
        "period.min": _time(periods.min, too_few),
        "period.max": _time(periods.max),
        "jitter.max": _time(periods.worst_departure, too_few),
        "missed_deadlines": _count(seen.missed_deadlines, f"give the Topic {seen.name} a deadline"),
        **{
            f"latency.{name}": flaw or _time(getattr(seen.latency_ns, name))
            for name in ("min", "mean", "max")
        },
    }


def _overall(each: Sequence[_Figures]) -> _Figures:
    """A total is given only if every topic has its part, but deadlines are for the topics that have one."""
    figures: _Figures = {"rate": "several topics are watched; name one, as in topic[/NAME].rate"}
    if len(each) == 1:
        figures = {name: each[0][name] for name in ("rate", "period.min", "period.max")}
    for name in ("jitter.max", "throughput", "lost", "missed_deadlines"):
        known = [value for own in each if isinstance(value := own[name], Quantity)]
        reasons = [why for own in each if isinstance(why := own[name], str)]
        if reasons and not (known and name == "missed_deadlines"):
            figures[name] = reasons[0]
        else:
            numbers = [quantity.value for quantity in known]
            total = max(numbers) if name == "jitter.max" else sum(numbers)
            figures[name] = Quantity(value=total, unit=known[0].unit)
    return figures


def _without_latency(topic: Topic, seen: _Seen) -> str | None:
    if not topic.latency:
        return f"{seen.name} is watched with latency=False"
    return (
        None
        if seen.stamped
        else f"{seen.name} is a {seen.type}, which does not begin with a header or a stamp"
    )


def _bad_stamps(seen: _Seen) -> str | None:
    usable = seen.latency_ns.count if seen.latency_ns else 0
    if usable == seen.count > 0:
        return None
    return (
        f"of {seen.count} messages on {seen.name}, {usable} had a usable stamp ({seen.zero_stamps} were zero,"
        f" {seen.old_stamps} from before the run, {seen.future_stamps} in the future); stamp them from the"
        " system clock, or watch it with latency=False"
    )


def _latency(pairs: Sequence[tuple[Topic, _Seen]]) -> Latency | str:
    """One series for each topic. Leaving out a topic with bad stamps could hide the worst latency."""
    series = []
    for topic, seen in pairs:
        if excluded := _without_latency(topic, seen):
            series.append(Series(count=0, min=0, mean=None, max=0, excluded=excluded))
        elif (flaw := _bad_stamps(seen)) or seen.latency_ns is None:
            return flaw or ""
        else:
            series.append(seen.latency_ns)
    if all(one.excluded for one in series):
        return series[0].excluded or ""
    return Latency(unit="ns", series=tuple(series))


def _heard(seen: _Seen) -> Check:
    detail = f"{seen.name} carried {seen.count} messages"
    if seen.count == 0:
        detail = f"{seen.name} carried no message within the window"
        if seen.lost:
            detail += f": all {seen.lost} were lost on the way to the observer"
    elif seen.matched_at_end < seen.publishers_at_end:
        detail = (
            f"the observer heard {seen.matched_at_end} of the {seen.publishers_at_end} publishers of"
            f" {seen.name}: one came late with another QoS; raise warm_up"
        )
    passed = seen.count > 0 and seen.matched_at_end >= seen.publishers_at_end
    return Check(name="topic heard", passed=passed, detail=detail)
