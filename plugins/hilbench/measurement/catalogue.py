"""The metrics of the built-in tools. They tell a name that one run lacks from a name that is mistyped."""

import re

from hilbench.measurement.quantity import Dimension

PERCENTILES = ("p50", "p90", "p99", "p99.9", "p99.99", "p99.999")
STATISTICS = ("min", "mean", "max", "count")
VALUES = {
    "cpu": Dimension.RATIO,
    "rss.max": Dimension.SIZE,
    "throughput": Dimension.DATA_RATE,
    "rate": Dimension.FREQUENCY,
    "lost": Dimension.COUNT,
}
"""Metrics beside latency that mean the same for every tool."""
# A user's workload may give these as plain numbers, so only the measurement tells their dimension.
POWER_METRICS = ("power.mean", "power.max", "energy")
_GAUGES = ("rss.growth", "temperature.max", *POWER_METRICS)
COMMON = (*(f"latency.{name}" for name in (*STATISTICS, *PERCENTILES)), "jitter.max", *VALUES, *_GAUGES)
UNPROVEN = "Zero-copy is UNPROVEN"
"""Begins the note of a measurement whose test accepts that."""

# A user's workload may give these names another meaning, so they have no dimension here.
_SPECIFIC = re.compile(
    r"""(reverse\.)? (throughput(\.sent|\[\d+\])? | (retransmits|lost)(\.share)? | packets | rate)
    | elapsed | window | processes | threads | lost\.at_least | cpu\.time\.(user|system)
    | boot (\[\d+\])? \.(loader|kernel|login|ready) (\.(min|mean|max))? | boot\.count
    | sent | missed | out_of_order | zero_copy\.share | network\.sent
    | faults\.(minor|major) | switches\.(voluntary|forced) | period\.(min|max|stddev)
    | (rate|window)\[\d+\] | period\[\d+\]\.(min|max|stddev)
    | first_message | parameters\.undeclared | (player|recorder)\..+
    | received | duplicates | errors | iops | ((read|write|trim)|job\[.+\])\.(iops|throughput)
    | ((read|write|trim|sync|irq|user)|job\[.+\])\.latency\..+ | clat\..+
    | rate\.share | missed_deadlines | observer\.(cpu|rss\.max) | cases\.(passed|failed|error|skipped)
    | (core|process|thread|temperature|topic|path|node|service) (\[.+\])? \..+
    | tracer\.(cpu|rss\.max|events) | (perf|tcp|udp|reverse\.udp) \..+""",
    re.VERBOSE,
)


def some_tool_gives(name: str) -> bool:
    return name in VALUES or name in _GAUGES or _SPECIFIC.fullmatch(name) is not None
