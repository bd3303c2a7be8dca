"""Paths and zero-copy of rclcpp nodes, held against what the nodes say of themselves."""

from pathlib import Path

import pytest

from hilbench.errors import InvalidMeasurement
from hilbench.workloads.ros2 import LaunchFile, Node, Nodes, Topic, Variant
from support.ros import needs
from support.traced_truth import Truth

pytestmark = needs("rclcpp", "ros2cli")
CYCLONE = pytest.param("cyclonedds", marks=needs("iceoryx"))
DRIVE = ["/scan", "/goal", "/cmd_vel"]


@pytest.fixture(autouse=True)
def robot(ros):
    ros.deploy(Path(__file__).parent / "cpp_nodes")


def stage(name, **parameters):
    return Node(package="cpp_robot", executable="stage_node", name=name, parameters=parameters)


def transports(result):
    receivers = (each for topic in result.measurement.flow.topics for each in topic.receivers)
    return {each.transport for each in receivers if each.node != "/parallel"}


@pytest.mark.parametrize(
    ("intra_process", "threads", "rmw"),
    [
        (True, False, "fastdds"),
        (True, True, "fastdds"),
        pytest.param(False, True, "cyclonedds", marks=needs("cyclonedds")),
    ],
)
def test_components_in_one_container(dut, watcher, intra_process, threads, rmw):
    arguments = {"intra_process": intra_process, "threads": threads}
    paths = {"drive": DRIVE, "plan": ["/scan", "/goal", "/plan"]}
    paths |= {name: ["/scan", f"/{name}"] for name in ("slow", "parallel") if threads}
    nodes = Nodes(
        start=[LaunchFile(package="cpp_robot", file="container.launch.py", arguments=arguments)],
        paths=paths,
        # A listener outside makes an intra-process publisher send each message through the middleware too.
        watch=[Topic(name="/scan")],
        variant=Variant(rmw=rmw),
        duration="4 s",
        follow_for="4 s",
    )
    result = dut.measure(nodes)

    truth = Truth(watcher.output, 4)
    for name, topics in paths.items():
        # With several threads, a timer may or may not have used an input whose callback ran beside it.
        if not (threads and name == "plan"):
            truth.check(result, name, topics[0], topics[-1])
    assert result["path[drive].hop[/scan].processing.min"].to("ms") >= 20
    assert result["path[drive].hop[/goal].processing.min"].to("ms") >= 5
    assert result["node[driver].callback.min"].to("ms") >= 5
    assert result["node[lidar].callback.count"].value >= result["path[drive].sent"].value - 1
    assert result["service[/mapper/list_parameters].round_trip.count"].value > 5
    assert transports(result) == {"intra-process" if intra_process else "copied"}
    assert result["path[drive].dropped"] == result["path[drive].hop[/scan].dropped"]
    if threads:
        assert result["node[slow].subscription[/scan].dropped"] == result["path[slow].dropped"]
        assert result["path[slow].dropped"].value > 0


def loaned(rmw, loans=True, **settings):
    start = [
        stage("lidar", output="/scan", period_ms=50, loans=loans),
        stage("mapper", input="/scan", output="/goal"),
        stage("driver", input="/goal", output="/cmd_vel"),
    ]
    variant = Variant(rmw=rmw, transport="loaned", **settings)
    return Nodes(
        start=start, paths={"drive": DRIVE}, watch=[Topic(name="/scan")], variant=variant, duration="1 s"
    )


@pytest.mark.parametrize("rmw", ["fastdds", CYCLONE])
def test_zero_copy_is_proven_for_each_topic(dut, rmw):
    result = dut.measure(loaned(rmw))
    assert result["topic[/scan].zero_copy.share"].to("%") == 100
    assert result["topic[/goal].zero_copy.share"].to("%") == 0
    assert not result.measurement.unproven
    assert any("/goal is copied: /mapper published no loan" in note for note in result.measurement.notes)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"loans": False}, "/lidar published no loan"),
        ({"env": {"ROS_DISABLE_LOANED_MESSAGES": "1"}}, "zero-copy copied"),
    ],
)
def test_no_opt_in_excuses_a_copy(dut, settings, cause):
    with pytest.raises(InvalidMeasurement, match=cause):
        dut.measure(loaned("fastdds", unproven=True, **settings))
