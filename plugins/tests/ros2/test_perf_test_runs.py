"""The real perf_test on a virtual board."""

import pytest

from hilbench.errors import InvalidMeasurement
from hilbench.workloads.ros2 import PerfTest, Variant
from support.ros import needs

pytestmark = [needs("performance_test"), pytest.mark.usefixtures("ros")]

SMALL = Variant(size="64 KiB", rate="50 Hz")
LOANED = SMALL.but(transport="loaned")


def perf_test(variant, least_rate="10 %", **settings):
    return PerfTest(variant=variant, duration="3 s", warm_up="1 s", least_rate=least_rate, **settings)


def test_two_processes_are_both_counted_and_zero_copy_is_proven(dut):
    result = dut.measure(perf_test(LOANED, processes=2))
    assert 15 < result["latency.count"].value <= 220
    assert 0.001 < result["latency.min"].to("ms") < 100
    for name, unit in (("cpu", "%"), ("rss.max", "KiB")):
        parts = [result[f"process[{end}].{name}"].to(unit) for end in ("publisher", "subscriber")]
        assert min(parts) > 0
        assert result[name].to(unit) == pytest.approx(sum(parts), abs=0.01)
    assert result["zero_copy.share"].to("%") == 100
    assert not result.measurement.unproven


@pytest.mark.parametrize(
    ("variant", "cause"),
    [
        (LOANED.but(env={"HILBENCH_TRACE_EVENTS": "2"}), "neither proven nor disproven: the tracer lost"),
        (LOANED.but(env={"ROS_DISABLE_LOANED_MESSAGES": None}), "zero-copy copied: the subscriber takes no"),
        # Humble's Fast DDS then gives no loans at all.
        (
            LOANED.but(env={"RMW_FASTRTPS_USE_QOS_FROM_XML": None}),
            "zero-copy copied: perf_test mapped no|cannot loan these messages",
        ),
        (SMALL.but(size="300 B"), "no message type Array300; use one of .*Array64k"),
        (SMALL.but(allocator="libnomalloc.so.1"), "allocated with libc, not libnomalloc"),
        pytest.param(
            LOANED.but(rmw="cyclonedds", env={"CYCLONEDDS_URI": None}),
            "cannot loan these messages",
            marks=needs("iceoryx"),
        ),
    ],
)
def test_a_variant_that_is_not_shown_to_hold_is_invalid(dut, variant, cause):
    with pytest.raises(InvalidMeasurement, match=cause):
        dut.measure(perf_test(variant))


@needs("iceoryx")
def test_cyclone_loans_through_our_roudi(dut):
    assert dut.measure(perf_test(LOANED.but(rmw="cyclonedds")))["rate"].to("Hz") > 5


def test_a_publisher_that_falls_behind_is_invalid(dut):
    with pytest.raises(InvalidMeasurement, match=r"the publisher carried .* less than least_rate"):
        dut.measure(perf_test(Variant(size="4 MiB", rate="100000 Hz"), least_rate="90 %"))
