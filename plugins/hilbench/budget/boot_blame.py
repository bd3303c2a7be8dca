"""Names the stage behind a boot's figure."""

import re
from collections.abc import Mapping
from itertools import pairwise

from hilbench.measurement.quantity import Dimension, Quantity

_OF_ONE_BOOT = re.compile(r"boot\[(\d+)\]\.(loader|kernel|login|ready)")
_LIMITED = re.compile(r"boot(?:\[(\d+)\])?\.(kernel|login|ready)(?:\.(min|mean|max))?")


def longest_stage(values: Mapping[str, Quantity], metric: str) -> str:
    """In the boot that gave the figure, or over all boots for a mean. Empty for another metric."""
    if not (limited := _LIMITED.fullmatch(metric)):
        return ""
    number, last, statistic = limited.groups()
    boots: dict[str, dict[str, float]] = {}
    for name, value in values.items():
        if (found := _OF_ONE_BOOT.fullmatch(name)) and value.dimension is Dimension.TIME:
            boots.setdefault(found[1], {})[found[2]] = value.to("s")
    chosen = [times for own, times in boots.items() if last in times and number in (None, own)]
    if chosen and statistic != "mean":
        chosen = [(min if statistic == "min" else max)(chosen, key=lambda times: times[last])]
    stages = [stage for stage in (chosen[0] if chosen else ()) if all(stage in times for times in chosen)]
    reached = {stage: sum(times[stage] for times in chosen) / len(chosen) for stage in stages}
    earlier = sorted((at, f"boot.{stage}") for stage, at in reached.items() if at <= reached[last])
    steps = [(0.0, "the start"), *earlier]
    if len(steps) < 3:
        return ""
    seconds, first, second = max((end - start, one, other) for (start, one), (end, other) in pairwise(steps))
    return f"the longest stage, from {first} to {second}, took {seconds:.3g} s"
