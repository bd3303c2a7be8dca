"""What the trace adds to the figures of watched topics, which an observer alone gets wrong."""

from collections.abc import Collection
from statistics import median

from hilbench.measurement.flow.blame import milliseconds
from hilbench.measurement.flow.model import TopicFlow
from hilbench.measurement.measurement import Measurement, Range
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.ros2.tracing.trace import Delivery, Trace, TraceWindow


def with_drops(measurement: Measurement, watched: Collection[str], flows: list[TopicFlow]) -> Measurement:
    """`lost` counts what the nodes' subscriptions lost, beside what the observer did."""
    values, notes = dict(measurement.values), []
    for flow in (flow for flow in flows if flow.name in watched):
        for receiver in (receiver for receiver in flow.receivers if receiver.dropped):
            for name in values.keys() & {"lost", f"topic[{flow.name}].lost"}:
                values[name] = Quantity(value=values[name].value + receiver.dropped)
            notes.append(
                f"Warning: the subscription of {receiver.node} to {flow.name} dropped {receiver.dropped} of"
                f" {receiver.dropped + receiver.taken} messages. `lost` counts them."
            )
    ranges = dict(measurement.ranges)
    for flow in (flow for flow in flows if flow.name in watched):
        for receiver in (receiver for receiver in flow.receivers if receiver.overdue):
            why = (
                f"{receiver.node} had neither taken nor dropped {receiver.overdue} messages on {flow.name}"
                " when the trace ended; it hangs, or has fallen behind"
            )
            for name in values.keys() & {"lost", f"topic[{flow.name}].lost"}:
                most = (ranges[name].high if name in ranges else values[name]).value + receiver.overdue
                ranges[name] = Range(low=values[name], high=Quantity(value=most), reason=why)
            notes.append(f"Warning: {why}.")
    return measurement.replace(values=values, ranges=ranges).with_notes(*notes)


def without(measurement: Measurement, names: Collection[str], why: str) -> Measurement:
    """Takes away these metrics, and those whose names begin with one of them."""

    def is_kept(name: str) -> bool:
        return not any(name == gone or name.startswith(f"{gone}.") for gone in names)

    gone = [name for name in (*measurement.values, *measurement.ranges) if not is_kept(name)]
    return measurement.replace(
        latency=measurement.latency if is_kept("latency") else None,
        values={name: each for name, each in measurement.values.items() if is_kept(name)},
        ranges={name: each for name, each in measurement.ranges.items() if is_kept(name)},
        distributions={name: each for name, each in measurement.distributions.items() if is_kept(name)},
        unavailable=measurement.unavailable | dict.fromkeys((*names, *gone), why),
    )


def without_restamped(
    measurement: Measurement, watched: Collection[str], trace: Trace, window: TraceWindow
) -> Measurement:
    """A stamp that a node made while it handled an input hides the way there, and the node's work."""
    made_for: dict[int, Delivery] = {}
    for publisher in trace.publishers:
        for message in publisher.messages:
            got = message.callback and message.callback.delivery
            if got and got.start <= message.stamp <= message.time:
                made_for[message.stamp] = got
    for topic in watched:
        messages = [message for message in trace.messages_on(topic) if message.time in window]
        fresh = [message.stamp for message in messages if message.stamp in made_for]
        if 2 * len(fresh) <= len(messages):
            continue
        source = made_for[fresh[0]].subscription
        hidden = median(stamp - made_for[stamp].message.time for stamp in fresh)
        why = (
            f"{source.node.name} re-stamps what it makes of {source.topic}, so the stamps on {topic} hide"
            f" {milliseconds(hidden / 1000)} since that was published. Measure a path from {source.topic} to"
            f" {topic}, or copy the input's stamp"
        )
        measurement = without(measurement, ("latency", f"topic[{topic}].latency"), why)
        measurement = measurement.with_notes(f"Warning: header stamps contradict the trace: {why}.")
    return measurement
