"""stress and stress-ng disturb a measurement and make none."""

import re
from collections.abc import Iterable

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.measurement import Measurement
from hilbench.workloads.formats.hints import Hints

_FAILURE = re.compile(r"stress(?:-ng)?: (?:FAIL|fail|error): +(?:\[\d+\] )?(?:\(\d+\) )?(.*)")


def read(lines: Iterable[str], hints: Hints) -> Measurement:
    for number, line in enumerate(lines, 1):
        if failure := _FAILURE.search(line):
            raise InvalidMeasurement(f"line {number}: stress reports a failure: {failure[1].strip()[:200]}")
    raise InvalidMeasurement(
        "stress is a load generator and measures nothing; check the output of the tool that ran beside it"
    )
