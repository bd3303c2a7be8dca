"""The ROS 1 baseline, with Debian's roscpp and rosmaster on a virtual board."""

import pytest

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.virtual import ros
from hilbench.workloads import Ros1Probe
from support.lab import leftovers

needs_ros1 = pytest.mark.skipif(not ros.has_ros1(), reason=ros.ADVICE["ros1"])
BRIEF = {"rate": "20 Hz", "duration": "1 s", "warm_up": "0.1 s", "least_rate": "10 %"}


@needs_ros1
def test_every_message_is_counted_and_large_ones_take_longer(dut):
    small, large = (dut.measure(Ros1Probe(size=size, **BRIEF)) for size in ("256 B", "16 MiB"))
    assert small["sent"].value + small["missed"].value == 20
    assert small["latency.count"].value == small["sent"].value - small["lost"].value > 0
    assert 0 < small["latency.min"].value < large["latency.min"].value
    assert large["rss.max"].to("MiB") > small["rss.max"].to("MiB") + 32
    assert leftovers(dut) == []


@needs_ros1
def test_a_publisher_that_cannot_keep_its_rate_is_invalid(dut):
    with pytest.raises(InvalidMeasurement, match=r"the publisher carried .* of 100000 messages a second"):
        dut.measure(
            Ros1Probe(
                **{**BRIEF, "size": "1 MiB", "rate": "100 kHz", "warm_up": "1 ms", "least_rate": "95 %"}
            )
        )


@pytest.mark.parametrize("settings", [{"size": "8 B"}, {"rate": "0.1 Hz"}])
def test_what_cannot_run_is_refused(settings):
    with pytest.raises(InputError, match="Ros1Probe"):
        Ros1Probe(**settings)
