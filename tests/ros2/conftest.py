import pytest

from hilbench.workloads.ros2 import Probe

FULL_ROS = (
    "list it under the target's `features`, or for a virtual board with `ros: true`, set HILBENCH_ROS_SETUP"
    " to the setup.bash of a ROS 2 that has it (docs/ros2.md)"
)


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.hil_needs("ros2", hint=FULL_ROS))


@pytest.fixture
def least_rate(board):
    """Below this share of its message rates a run is invalid. A virtual board shares the host's cores."""
    return "10 %" if board.fingerprint.virtual else "95 %"


@pytest.fixture
def probe(board, ros, hil_length, least_rate):
    """Measures a variant with hilbench's probe, for as long as --hil-length asks."""

    def measure(name, variant, smoke="0.5 s", kind=Probe, **settings):
        duration = {"smoke": smoke, "nightly": "30 s", "soak": "10 min"}[hil_length]
        warm_up = "0.2 s" if board.fingerprint.virtual else "1 s"
        workload = kind(
            variant=variant, duration=duration, warm_up=warm_up, least_rate=least_rate, **settings
        )
        return board.measure(workload, name=name)

    return measure
