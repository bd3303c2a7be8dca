"""The zero-copy experiment of the RDK's manual, with Apex.AI's performance_test."""

import pytest

from hilbench.workloads.ros2 import PerfTest, Variant

DURATION = {"smoke": "3 s", "nightly": "30 s", "soak": "10 min"}
COPY = Variant(size="4 MiB", rate="100 Hz", reliability="reliable", depth=10)


@pytest.mark.hil_needs("performance_test")
@pytest.mark.hil_tune(governor="performance")
@pytest.mark.hil_duration(smoke="10 s", nightly="65 s", soak="20 min")
def test_perf_test_zero_copy(board, ros, budget, hil_length, least_rate):
    """The tracer proves zero-copy, and the budget asks for a gain over the copy."""
    settings = {"duration": DURATION[hil_length], "least_rate": least_rate}
    copy = board.measure(PerfTest(variant=COPY, **settings), name="copy")
    loaned = COPY.but(transport="loaned")
    zero_copy = board.measure(PerfTest(variant=loaned, **settings), name="zero-copy")
    budget.check(copy)
    budget.check(zero_copy)
