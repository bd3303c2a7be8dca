"""The sweeps of Maruyama, Kato and Azumi's "Exploring the Performance of ROS2", at 10 Hz."""

import pytest

from hilbench.workloads import Ros1Probe
from hilbench.workloads.ros2 import SIZES, Variant

pytestmark = pytest.mark.hil_tune(governor="performance")

UDP = Variant(transport="udp", rate="10 Hz")
ROS1 = pytest.param("ros1", marks=pytest.mark.hil_needs("ros1", hint="ROS 1 from Debian: see docs/ros2.md"))


def on_ros1(variant, **settings):
    return Ros1Probe(size=variant.size, rate=variant.rate, **settings)


@pytest.fixture
def sizes(hil_length):
    return ("256 B", "1 MiB") if hil_length == "smoke" else SIZES


@pytest.fixture
def compare(probe, budget):
    """Measures every variant before it checks any, so that one broken limit leaves the comparison whole."""

    def run(variants, **settings):
        for result in [probe(name, variant, **settings) for name, variant in variants.items()]:
            budget.check(result)

    return run


@pytest.mark.parametrize("transport", ["intra-process", "loaned", "shm", "udp", ROS1])
@pytest.mark.hil_duration(smoke="3 s", nightly="250 s", soak="80 min")
def test_message_sizes(compare, sizes, transport):
    """Latency against size. It stays level where nothing is copied. ROS 1 over TCP is the baseline."""
    if transport == "ros1":
        compare({size: UDP.but(size=size) for size in sizes}, kind=on_ros1)
    else:
        compare({size: UDP.but(transport=transport, size=size) for size in sizes})


@pytest.mark.hil_needs("peer", "ros2-peer", hint="ros2-peer says that the peer has ROS 2 too")
@pytest.mark.hil_duration(smoke="3 s", nightly="250 s", soak="80 min")
def test_message_sizes_between_boards(compare, sizes):
    """The round trip to the peer and back."""
    compare({size: UDP.but(size=size) for size in sizes}, echo="peer")


@pytest.mark.hil_duration(smoke="3 s", nightly="190 s", soak="1 h")
def test_qos(compare, hil_length):
    """Reliable against best-effort delivery of 64 KiB, at several depths of history."""
    depths = [10] if hil_length == "smoke" else [1, 10, 100]
    compare(
        {
            f"{reliability}, depth {depth}": UDP.but(size="64 KiB", reliability=reliability, depth=depth)
            for reliability in ("reliable", "best-effort")
            for depth in depths
        }
    )


@pytest.mark.hil_duration(smoke="3 s", nightly="1 min", soak="20 min")
def test_fragment_sizes(compare):
    """64 KiB in datagrams that fit an Ethernet frame, and in the largest that UDP has."""
    compare({fragment: UDP.but(size="64 KiB", fragment=fragment) for fragment in ("1400 B", "65500 B")})


@pytest.mark.hil_needs("fastdds", "cyclonedds")
@pytest.mark.hil_duration(smoke="6 s", nightly="500 s", soak="160 min")
def test_rmws(compare, sizes):
    """Fast DDS against Cyclone DDS over loopback."""
    compare(
        {f"{size}, {rmw}": UDP.but(rmw=rmw, size=size) for size in sizes for rmw in ("fastdds", "cyclonedds")}
    )
