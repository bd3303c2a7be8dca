"""Whether perf_test's messages kept coming, from a log that has one row for each second."""

from hilbench.measurement.measurement import Check
from hilbench.workloads.formats.perf_test_latency import is_timed, pool
from hilbench.workloads.formats.perf_test_log import PerfTestLog
from hilbench.workloads.ros2.pace import HANG_SECONDS, NO_SILENCE


def every_second(log: PerfTestLog, rate: float) -> Check:
    """A hang of two seconds may leave one empty row and no more: the publisher then catches up in a burst."""
    empty_rows = 0
    for row, arrivals in zip(log.rows, pool(log).arrivals, strict=True):
        empty_rows = 0 if arrivals else empty_rows + 1
        if is_timed(row) and row.loop >= HANG_SECONDS:
            fault = f"perf_test stood still: one of its seconds took {row.loop:.3g} s"
        elif empty_rows * rate >= 2:
            fault = "a whole second passed without a message: the publisher or the subscriber hung"
        else:
            continue
        return Check(name=NO_SILENCE, passed=False, detail=f"about {row.time:.0f} s into the run, {fault}")
    return Check(name=NO_SILENCE, passed=True, detail=f"messages kept coming for all {len(log.rows)} rows")
