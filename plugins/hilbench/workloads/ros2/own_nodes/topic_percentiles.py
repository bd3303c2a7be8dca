"""The usual percentiles of one topic's latency, by the topic's name."""

from hilbench.measurement.catalogue import PERCENTILES
from hilbench.measurement.confidence import samples_needed
from hilbench.measurement.latency import Latency, Series
from hilbench.measurement.measurement import Measurement, Range
from hilbench.measurement.names import parse_metric
from hilbench.measurement.quantity import Quantity
from hilbench.measurement.reading import read


def with_percentiles(measurement: Measurement, topic: str, samples: Series | str) -> Measurement:
    """`samples` are in nanoseconds, or else say why the topic has none."""
    ranges, unavailable = dict(measurement.ranges), dict(measurement.unavailable)
    for percentile in (*PERCENTILES, "p95"):
        metric = parse_metric(f"latency.{percentile}")
        assert metric.quantile is not None
        name, needed = f"topic[{topic}].{metric.name}", samples_needed(1 - metric.quantile)
        if isinstance(samples, str):
            unavailable[name] = samples
        elif samples.count < needed:
            unavailable[name] = (
                f"the run is too short: {percentile} needs {needed} samples, and {topic} gave"
                f" {samples.count}; raise the duration"
            )
        else:
            reading = read(Measurement(tool="nodes", latency=Latency(unit="ns", series=(samples,))), metric)
            low, high = (Quantity.from_exact(end, "ms") for end in (reading.span.low, reading.span.high))
            ranges[name] = Range(low=low, high=high, reason=reading.doubt)
    return measurement.replace(ranges=ranges, unavailable=unavailable)
