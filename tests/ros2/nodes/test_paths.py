"""From the sensor to the wheels, through a node that re-stamps and one whose output has no header."""

import pytest

from hilbench.workloads.ros2 import Node, Nodes

DURATION = {"smoke": "8 s", "nightly": "5 min", "soak": "1 h"}


@pytest.mark.hil_needs("rclpy")
@pytest.mark.hil_tune(governor="performance")
@pytest.mark.hil_duration(**DURATION)
def test_sensor_to_wheels(board, ros, budget, hil_length):
    """The mapper takes 20 ms and skips every fourth reading, and the driver takes 5 ms."""
    ros.deploy("example_nodes")
    start = [
        Node(package="example_nodes", executable="sensor", parameters={"rate": 10.0}),
        Node(package="example_nodes", executable="mapper", parameters={"work_ms": 20.0, "skip_every": 4}),
        Node(package="example_nodes", executable="driver", parameters={"work_ms": 5.0}),
    ]
    paths = {"drive": ["/imu/raw", "/goal", "/cmd_vel"]}
    budget.check(board.measure(Nodes(start=start, paths=paths, duration=DURATION[hil_length])))
