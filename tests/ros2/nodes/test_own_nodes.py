"""How a team tests its own nodes. fixtures/ros2/example_nodes stands for its workspace."""

import pytest

from hilbench.workloads.ros2 import LaunchFile, Node, Nodes, Topic, Variant

DURATION = {"smoke": "2 s", "nightly": "5 min", "soak": "12 h"}
TOPICS = [
    Topic(name="/imu/raw", period="10 ms"),
    Topic(name="/imu/filtered", period="10 ms", deadline="50 ms"),
]

pytestmark = pytest.mark.hil_needs("rclpy")


@pytest.fixture(autouse=True)
def workspace(ros):
    return ros.deploy("example_nodes")


@pytest.mark.hil_tune(governor="performance")
@pytest.mark.hil_duration(**DURATION)
def test_sensor_chain(board, budget, hil_length, least_rate):
    """The filter keeps the sensor's stamp, so its output's latency is that of the whole chain."""
    start = [Node(package="example_nodes", executable=name) for name in ("sensor", "filter")]
    chain = Nodes(start=start, watch=TOPICS, duration=DURATION[hil_length], least_rate=least_rate)
    budget.check(board.measure(chain))


@pytest.mark.hil_needs("ros2cli", "cyclonedds", "tcmalloc")
@pytest.mark.hil_tune(governor="performance")
@pytest.mark.parametrize("variant", [Variant(rmw="cyclonedds", allocator="tcmalloc")])
@pytest.mark.hil_duration(**DURATION)
def test_launched_chain(board, budget, hil_length, least_rate, variant):
    """The same from its launch file, on another RMW and allocator."""
    start = [LaunchFile(package="example_nodes", file="chain.launch.py")]
    chain = Nodes(
        start=start, watch=TOPICS, variant=variant, duration=DURATION[hil_length], least_rate=least_rate
    )
    budget.check(board.measure(chain))


@pytest.mark.hil_needs("ros2cli")
@pytest.mark.hil_duration("15 s")
def test_chain_by_ros2cli(ros2cli, budget):
    ros2cli.launch("example_nodes", "chain.launch.py")
    ros2cli.wait_for(nodes=["/sensor", "/filter"], topics=["/imu/filtered"])
    assert ros2cli.get_parameter("/sensor", "rate") == 100.0
    budget.check(ros2cli.topic_rate("/imu/filtered", duration="3 s"))


@pytest.mark.hil_needs("launch_testing")
@pytest.mark.hil_duration("10 s")
def test_chain_launch_test(launch_test):
    launch_test("test/chain_launch_test.py", package="example_nodes")
