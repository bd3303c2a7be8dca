"""The time from the start of the nodes to the first message of each watched topic."""

from collections.abc import Sequence

from hilbench.measurement.measurement import Measurement
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.ros2.own_nodes.topics import ObserverReport
from hilbench.workloads.ros2.pace import OLD_BUILD
from hilbench.workloads.snapshot import Process


def with_first_messages(
    measurement: Measurement, report: ObserverReport, started: Sequence[Process], why_not: str | None
) -> Measurement:
    """`started` are the processes that the test started. The kernel knows their start to 10 ms."""
    arrivals = {f"topic[{seen.name}].first_message": seen.first_uptime_ns for seen in report.topics}
    known = {name: time for name, time in arrivals.items() if time is not None}
    if why_not or not started or len(known) < len(arrivals):
        reason = why_not or f"a topic carried no message, or {OLD_BUILD}"
        unavailable = dict.fromkeys([*arrivals, "first_message"], reason)
        return measurement.replace(unavailable=measurement.unavailable | unavailable)
    start = min(process.started for process in started)
    values = {
        name: Quantity(value=round(time / 1e9 - start, 3), unit="s")
        for name, time in (known | {"first_message": max(known.values())}).items()
    }
    return measurement.replace(values=measurement.values | values)
