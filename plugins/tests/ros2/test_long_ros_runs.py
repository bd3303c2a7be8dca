"""Long runs and leaks of ROS 2 processes, which are started only once."""

import pytest

from hilbench.budget.judge import judge
from hilbench.budget.limit import parse_limit
from hilbench.errors import SoftwareCrash
from hilbench.measurement.metrics import metric
from hilbench.workloads.ros2 import LaunchFile, Node, Nodes, Pipeline, Probe, Topic, Variant
from support.lab import leftovers
from support.ros import needs
from support.ros_nodes import write_workspace

CHATTY = "ExecuteProcess(cmd=['sh', '-c', 'seq 50000; sleep 600'], output='screen')"


@pytest.fixture
def team(ros, tmp_path):
    files = {"dying": f"{CHATTY}, beat(die_after=5.0)"}
    return ros.deploy(write_workspace(tmp_path / "team", **files), prebuilt=True)


@pytest.fixture
def so_far(watcher):
    """The measurement as it stood after each window."""
    seen = []
    watcher.advanced = lambda record, *_: seen.append(record.measurement)
    return seen


def nodes(*start, duration):
    watch = [Topic(name="/stamped")]
    return Nodes(start=start, watch=watch, duration=duration, warm_up="0.2 s", least_rate="10 %")


@needs("rclpy")
@pytest.mark.usefixtures("team")
def test_the_node_that_leaks_is_named_and_topics_are_known_so_far(dut, so_far):
    steady, leaky = (
        Node(package="team", executable="beat", name=name, parameters={"leak": leak})
        for name, leak in (("steady", 0), ("leaky", 2_000_000))
    )
    result = dut.measure(nodes(steady, leaky, duration="18 s"), window="6 s")
    limits = [parse_limit(f"process[{name}].rss.growth < 300 kB/s", "test") for name in ("steady", "leaky")]
    findings = judge(result.measurement, limits).findings
    assert [each.verdict for each in findings] == ["pass", "fail"], [each.message for each in findings]
    counts = [metric(each, "topic[/stamped].latency.count").value for each in so_far[1:]]
    assert 0 < counts[0] < counts[1] < counts[-1] == result["latency.count"].value
    assert metric(so_far[2], "process[leaky].rss.max").value > 0
    assert leftovers(dut) == []


@needs("rclpy", "ros2cli")
@pytest.mark.usefixtures("team")
def test_a_launched_node_that_dies_ends_the_run_however_much_is_logged(dut):
    with pytest.raises(SoftwareCrash, match=r"in window \d+ of 1800, .*beat died .*the wheel came off"):
        dut.measure(nodes(LaunchFile(package="team", file="dying.launch.py"), duration="1 h"), window="2 s")
    logs = dut.run(f"cat {dut.workdir}/ros2/log/*/launch.log").stdout
    assert "process started" in logs
    assert len(logs) < 2**18
    assert leftovers(dut) == []


@needs("ros2")
@pytest.mark.usefixtures("ros")
def test_the_probe_tells_its_latency_so_far(dut, so_far):
    probe = Probe(variant=Variant(rate="20 Hz"), duration="8 s", warm_up="0.1 s", least_rate="1 %")
    result = dut.measure(probe, window="2 s")
    assert 0 < metric(so_far[-2], "latency.count").value <= result["latency.count"].value
    assert metric(so_far[-2], "latency.max").to("us") <= result["latency.max"].to("us")


@needs("rclcpp")
@pytest.mark.usefixtures("ros")
def test_the_pipeline_tells_its_latency_so_far(dut, so_far):
    result = dut.measure(Pipeline(duration="6 s", least_rate="1 %"), window="2 s")
    assert 0 < metric(so_far[1], "latency.count").value < result["latency.count"].value
