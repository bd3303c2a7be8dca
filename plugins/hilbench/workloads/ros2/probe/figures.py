"""The probe's reports as a measurement."""

from collections.abc import Mapping

from hilbench.measurement.latency import Latency, Series
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.ros2.probe import zero_copy
from hilbench.workloads.ros2.probe.report import ProbeReport
from hilbench.workloads.ros2.stage import Stage
from hilbench.workloads.usage import percent

_NOTEWORTHY_SHORTFALL = 0.1


def figures(stages: Mapping[str, Stage], reports: Mapping[str, ProbeReport], warm_up: float) -> Measurement:
    name, source = next((name, report) for name, report in reports.items() if report.publisher)
    publisher = source.publisher
    assert publisher
    subscribers = [end for report in reports.values() for end in report.subscribers]
    seconds = publisher.elapsed_ns / 1e9
    offered = (publisher.sent + publisher.refused) * len(subscribers)
    received = sum(end.received for end in subscribers)
    rate = min(end.received for end in subscribers) / seconds
    last_legs = zero_copy.legs(reports)[-len(subscribers) :]
    values = {
        "rate": Quantity(value=round(rate, 3), unit="Hz"),
        "throughput": Quantity(value=round(rate * source.settings.size * 8 / 1e6, 6), unit="Mbit/s"),
        "sent": Quantity(value=publisher.sent),
        "missed": Quantity(value=publisher.missed_periods),
        "lost": Quantity(value=offered - received),
        "lost.share": percent(offered - received, offered or 1),
        "out_of_order": Quantity(value=sum(end.out_of_order for end in subscribers)),
        "zero_copy.share": percent(
            sum(zero_copy.uncopied(stages[name], leg) for leg in last_legs), received or 1
        ),
        "network.sent": Quantity(value=sum(t.tx_bytes for t in source.window.network.values()), unit="B"),
        **_cost(stages, reports, warm_up + seconds),
    }
    notes = []
    if publisher.sent < (1 - _NOTEWORTHY_SHORTFALL) * publisher.planned:
        notes.append(f"Only {publisher.sent} of {publisher.planned} messages were sent.")
    if received < offered:
        notes.append(f"{offered - received} of {offered} messages were lost, and have no latency.")
    if any(report.echo for report in reports.values()):
        notes.append("Latency is the whole round trip.")
    series = tuple(_in_microseconds(end.latency_ns) for end in subscribers if end.latency_ns)
    latency = Latency(unit="us", series=series) if series else None
    return Measurement(tool="probe", latency=latency, values=values, notes=tuple(notes))


def _in_microseconds(samples: Series) -> Series:
    histogram = samples.histogram
    return Series(
        count=samples.count,
        min=samples.min / 1000,
        mean=samples.mean and round(samples.mean) / 1000,
        max=samples.max / 1000,
        histogram=histogram and histogram.model_copy(update={"width": histogram.width // 1000}),
    )


def _cost(
    stages: Mapping[str, Stage], reports: Mapping[str, ProbeReport], whole_run: float
) -> dict[str, Quantity]:
    """Of each process, and of those on the board under test together."""
    each: dict[str, dict[str, float | None]] = {}
    for name, report in reports.items():
        usage = report.window
        # An echo is not told of the window, and works through the warm-up too.
        seconds = whole_run if report.echo else max(usage.elapsed_ns, 1) / 1e9
        each[name] = {
            "cpu": round(usage.cpu_ns / 1e7 / seconds, 3),
            "rss.max": usage.rss_peak_bytes and usage.rss_peak_bytes // 1024,
            "threads": usage.threads,
        }
    values = {}
    for metric, unit in ("cpu", "%"), ("rss.max", "KiB"), ("threads", ""):
        known = {name: figure for name, own in each.items() if (figure := own[metric]) is not None}
        if len(known) == len(each):
            total = sum(figure for name, figure in known.items() if stages[name].peer is None)
            values[metric] = Quantity(value=round(total, 3), unit=unit)
        values |= {f"process[{name}].{metric}": Quantity(value=n, unit=unit) for name, n in known.items()}
    return values
