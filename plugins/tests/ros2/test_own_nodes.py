"""A team's nodes on a virtual board, with real ROS 2."""

import pytest

from hilbench.board.detached import DetachedGroup
from hilbench.errors import InputError, InvalidMeasurement, SoftwareCrash
from hilbench.workloads.ros2 import LaunchFile, Node, Nodes, Topic, Variant
from support.lab import leftovers
from support.ros import needs
from support.ros_nodes import write_workspace

STAMPED = Topic(name="/stamped", period="20 ms", deadline="10 ms")
LAUNCH_FILES = {
    "steady": "beat(), ExecuteProcess(cmd=['true'])",
    "dying": "beat(), beat(die_after=0.5)",
    "respawning": "beat(respawn=True, die_after=0.5, once='died')",
    "stillborn": "beat(), ExecuteProcess(cmd=['sh', '-c', 'exit 3'])",
}


@pytest.fixture
def team(ros, tmp_path):
    return ros.deploy(write_workspace(tmp_path / "team", **LAUNCH_FILES), prebuilt=True)


def beat(**parameters):
    return Node(package="team", executable="beat", parameters=parameters)


def relay(**parameters):
    return Node(package="team", executable="relay", parameters=parameters)


def nodes(*start, watch=(STAMPED,), duration="2 s", **settings):
    settings = {"warm_up": "0.2 s", "least_rate": "10 %", **settings}
    return Nodes(start=start, watch=watch, duration=duration, **settings)


def launch(name, **settings):
    return LaunchFile(package="team", file=f"{name}.launch.py", **settings)


@needs("rclpy", "tcmalloc")
def test_topics_and_processes_are_measured_under_a_variant(dut, team, watcher):
    label = "1 'two' $(three): [4]"
    node = Node(package="team", executable="beat", name="drummer", parameters={"age": 0.25, "label": label})
    variant = Variant(transport="shm", size="64 KiB", allocator="tcmalloc")
    result = dut.measure(nodes(node, watch=[STAMPED, Topic(name="/plain")], variant=variant))

    assert 5 < result["topic[/stamped].rate"].to("Hz") < 60
    assert 250 <= result["topic[/stamped].latency.min"].to("ms") < 750
    assert result["latency.count"].value == 2 * result["topic[/stamped].rate"].to("Hz")
    assert result["missed_deadlines"].value >= 80  # a period of 20 ms misses a deadline of 10 ms
    assert result["process[drummer].rss.max"] == result["rss.max"]
    assert result["processes"].value == 1
    assert 0 < result["observer.cpu"].to("%") < 50
    assert f"workspace team has the SHA-256 {team.digest}" in result.measurement.notes
    assert any("allocated with libtcmalloc" in check.detail for check in result.measurement.checks)
    assert f"label is {label!r}".encode() in watcher.output["drummer-1 stdout"]
    with pytest.raises(InvalidMeasurement, match="std_msgs/msg/Int64, which does not begin with a header"):
        result["topic[/plain].latency.max"]
    assert leftovers(dut) == []


@needs("rclpy")
def test_a_node_that_dies_is_invalid_and_leaves_its_log(dut, team, watcher):
    with pytest.raises(SoftwareCrash, match=r"beat-1 on dut .*exit status 7.*the wheel came off"):
        dut.measure(nodes(beat(die_after=1.0), duration="30 s"))
    assert b"the wheel came off" in watcher.output["beat-1 stdout"]
    assert leftovers(dut) == []


@needs("rclpy")
def test_silence_a_missing_allocator_and_unproven_loans_are_each_invalid(dut, team):
    no_sharing = {"RMW_FASTRTPS_USE_QOS_FROM_XML": None}
    variant = Variant(transport="loaned", size="64 KiB", allocator="libnomalloc.so.1", env=no_sharing)
    with pytest.raises(InvalidMeasurement) as invalid:
        dut.measure(nodes(beat(silent=True), variant=variant, duration="1 s"))
    assert "/stamped carried no message" in str(invalid.value)
    assert "allocated with libc, not libnomalloc" in str(invalid.value)
    assert "neither proven nor disproven" in str(invalid.value)
    assert "zero-copy copied: /beat, the publisher of /stamped, mapped no shared memory" in str(invalid.value)


@needs("rclpy")
def test_a_topic_that_nobody_publishes_is_invalid(dut, team):
    with pytest.raises(SoftwareCrash, match=r"(?s)nothing published /stampde within 5 s.*label is ''"):
        dut.measure(nodes(beat(), watch=[Topic(name="/stampde")], timeout="5 s", duration="1 h"))
    assert leftovers(dut) == []


@needs("rclpy")
@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        (
            {"hang": 2.9},  # what the observer may have missed on a busy host is not held against the node
            r"/stamped was silent for [23].*log of /beat \(beat-1\) ends:.*waiting for the brake",
        ),
        ({"send_every": 20}, r"/stamped carried .* of 50 messages a second, less than least_rate='10 %'"),
    ],
)
def test_a_topic_must_deliver_its_period(dut, team, parameters, cause):
    with pytest.raises(SoftwareCrash, match=f"(?s){cause}"):
        dut.measure(nodes(beat(**parameters), duration="5 s"))


@needs("rclpy")
@pytest.mark.parametrize("watch", [[STAMPED], []], ids=["another topic watched", "none watched"])
def test_a_subscription_that_cannot_match_is_invalid(dut, team, watch):
    with pytest.raises(SoftwareCrash) as fault:
        dut.measure(nodes(beat(), relay(picky=True), watch=watch, duration="4 s"))
    for words in (
        "/relay receives nothing from /beat on /plain",
        "durability is transient_local, and the publisher's is volatile",
        "liveliness is manual_by_topic",
        "deadline is 1000 ms, and the publisher's is infinite",
        "lease duration is 2000 ms",
        "on /zero_stamp: it asks for the type std_msgs/msg/Int64, and the publisher sends sensor_msgs",
        "only the best will do",
    ):
        assert words in str(fault.value)


@needs("rclpy")
def test_a_sound_chain_beside_a_stranger_that_cannot_match_raises_no_alarm(dut, ros, team):
    stranger = Node(
        package="team",
        executable="relay",
        name="stranger",
        parameters={"picky": True},
        remap={"relayed": "other"},
    )
    running = DetachedGroup(dut).start(ros.stage().argv(stranger.argv(ros)), "stranger", 120)
    try:
        # A short queue would really drop messages on a busy host, and that deserves its warning.
        chain, watch = (beat(), relay(depth=1000)), [STAMPED, Topic(name="/relayed", period="20 ms")]
        result = dut.measure(nodes(*chain, watch=watch, duration="3 s"))
    finally:
        running.stop()
    assert "only the best will do" in running.output
    details = {check.name: check.detail for check in result.measurement.checks}
    assert details["subscriptions matched"] == "no subscription of /beat, /relay conflicts with a publisher"
    assert not [note for note in result.measurement.notes if note.startswith("Warning")]


@needs("rclpy")
def test_a_node_that_drops_and_restamps_is_named(dut, team):
    watch = [STAMPED, Topic(name="/relayed")]
    result = dut.measure(nodes(beat(), relay(work=0.1, restamp=True), watch=watch, duration="3 s"))
    dropping, restamping = sorted(note for note in result.measurement.notes if " seems to " in note)
    assert "/relay seems to drop messages" in dropping
    assert "/relay seems to re-stamp /relayed" in restamping


@needs("rclpy")
def test_stamps_from_before_the_run_give_no_latency_and_parameters_nest(dut, team):
    slow = beat(age=3600.0, beat={"period": 0.2})
    result = dut.measure(nodes(slow, watch=[Topic(name="/stamped", period="200 ms")]))
    assert 0 < result["rate"].to("Hz") < 8
    with pytest.raises(InvalidMeasurement, match=r"0 had a usable stamp .* [1-9]\d* from before the run"):
        result["latency.mean"]


@needs("rclpy")
@pytest.mark.parametrize(
    ("topic", "size", "cause"),
    [
        ("/stamped", "400 B", "/beat, the publisher of /stamped, mapped no shared memory for loans"),
        ("/plain", "8 B", "/beat, the publisher of /plain, ran on rclpy, which cannot loan"),
    ],
)
def test_the_signs_of_loaning_are_sought_at_the_watched_topic(dut, team, topic, size, cause):
    """The node shares memory for /plain, whose messages have a fixed size."""
    variant = Variant(transport="loaned", size=size, unproven=True)
    with pytest.raises(InvalidMeasurement, match=f"zero-copy copied: {cause}"):
        dut.measure(nodes(beat(), watch=[Topic(name=topic)], variant=variant, duration="1 s"))


@pytest.mark.parametrize("value", [[1, 2.5], [[1]], {"rows": [{"x": 1}]}])
def test_a_list_that_ros_cannot_hold_is_refused(value):
    with pytest.raises(InputError, match=r"roi\S* is .* plain values of one type"):
        beat(roi=value)


@needs("ros2cli")
def test_launched_processes_go_by_their_own_names(dut, team):
    result = dut.measure(nodes(launch("steady", may_finish=["true"])))
    assert result["process[beat].rss.max"].to("MiB") > 10
    assert result["process[steady-launch].cpu"].to("%") < 50
    assert leftovers(dut) == []


@needs("ros2cli")
@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("dying", r"beat died \(exit code 7\): .*the wheel came off"),
        ("respawning", r"beat died \(exit code 7\) and was respawned"),
        ("stillborn", r"sh died \(exit code 3\)"),
        ("steady", "true exited: .*name it in may_finish"),
    ],
)
def test_a_death_under_a_launch_file_is_invalid(dut, team, watcher, file, cause):
    with pytest.raises(SoftwareCrash, match=cause):
        dut.measure(nodes(launch(file), duration="3 s"))
    assert b"process started with pid" in watcher.output[f"{file}-launch-1 stdout"]


@needs("ros2cli", "iceoryx")
def test_the_observer_hears_cyclone_through_shared_memory(dut, team):
    result = dut.measure(nodes(beat(), variant=Variant(rmw="cyclonedds", transport="shm", size="64 KiB")))
    assert result["rate"].to("Hz") > 5


@needs("iceoryx")
def test_a_qos_that_takes_cyclone_off_shared_memory_is_invalid(dut, team):
    variant = Variant(rmw="cyclonedds", transport="shm", size="64 KiB")
    with pytest.raises(InvalidMeasurement, match="Cyclone DDS fell back to UDP"):
        dut.measure(nodes(beat(bulky=True), watch=[Topic(name="/bulky")], variant=variant))
    with pytest.raises(InvalidMeasurement, match="watch a topic"):
        dut.measure(nodes(beat(), watch=[], variant=variant, duration="1 s"))


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"variant": Variant(executor="static")}, "Nodes cannot set executor"),
        ({"variant": Variant(transport="intra-process")}, "chosen by the nodes' code"),
        ({"watch": [STAMPED, STAMPED]}, "watched twice"),
        ({"duration": "1.5 s"}, "not a whole number"),
    ],
)
def test_settings_that_could_not_take_effect_are_refused(settings, complaint):
    with pytest.raises(InputError, match=complaint):
        nodes(beat(), **settings)
