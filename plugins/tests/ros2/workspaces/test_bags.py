"""Bags are read on the host and played into real nodes, and recorded where ROS 2 has rosbag2."""

import io
import re
import shlex
import struct
from dataclasses import replace
from itertools import pairwise

import pytest

from hilbench.errors import InputError, InvalidMeasurement, SoftwareCrash
from hilbench.workloads.ros2 import Bag, Node, Nodes, Recorder, Topic, Variant
from hilbench.workloads.ros2.bags.playing import PlayerReport
from hilbench.workloads.ros2.bags.tape import write_tape
from support.bags import MS, TYPES, image, qos, temperature, write_bag
from support.lab import leftovers
from support.ros import needs
from support.ros_nodes import write_workspace

# It publishes a left reading only once the right one with the very same stamp has come.
PAIR = """\
#!/usr/bin/env python3
import os
import rclpy
from sensor_msgs.msg import Temperature

rclpy.init()
node = rclpy.create_node("pair")
out, waiting = node.create_publisher(Temperature, "paired", 100), {}


def take(message):
    stamp = (message.header.stamp.sec, message.header.stamp.nanosec)
    if waiting.pop(stamp, None):
        print(int(message.temperature), flush=True)
        out.publish(message)
    else:
        waiting[stamp] = message


for topic in ("left", "right"):
    node.create_subscription(Temperature, topic, take, 100)
try:
    rclpy.spin(node)
except BaseException:
    os._exit(0)
"""
DETECTOR = """\
#!/usr/bin/env python3
import os, sys, time
import rclpy
from sensor_msgs.msg import Image, Temperature
from std_msgs.msg import Header

rclpy.init()
node = rclpy.create_node("detector")
sensor = rclpy.qos.qos_profile_sensor_data
node.create_subscription(Image, "image", lambda image: found.publish(image.header), sensor)
node.create_subscription(Temperature, "tick", lambda tick: print(int(tick.temperature), flush=True), 1000)
found = node.create_publisher(Header, "found", 10)
try:
    time.sleep(600 if "hang" in sys.argv else 0)
    rclpy.spin(node)
except BaseException:
    os._exit(0)
"""
TOPICS = {
    "/left": {time: temperature(time, time) for time in range(0, 1000, 100)},
    "/right": {time + 3: temperature(time, time) for time in range(0, 1000, 100)},
    "/map": {0: TYPES.types["std_msgs/msg/String"]("a room")},
    "/rosout": {5: TYPES.types["std_msgs/msg/String"]("no input")},
}
OFFERS = {"/map": qos(durability="TRANSIENT_LOCAL")}
PAIRING = Node(package="team", executable="pair")


@pytest.fixture
def bag(tmp_path):
    return write_bag(tmp_path / "it's a bag", TOPICS, offers=OFFERS)


@pytest.fixture
def team(ros, tmp_path):
    folder = write_workspace(tmp_path / "team")
    for name, text in (("pair", PAIR), ("detector", DETECTOR)):
        (folder / "lib/team" / name).write_text(text)
        (folder / "lib/team" / name).chmod(0o755)
    return ros.deploy(folder, prebuilt=True)


def taped(path, topics=(), skip=0, rate=1, most=10**12):
    out = io.BytesIO()
    tape, data, entries = write_tape(path, topics, out, skip=skip, rate=rate, most=most), out.getvalue(), []
    while data:
        due, number, length = struct.unpack_from("<qII", data)
        entries.append((due / MS, tape.tracks[number].name, data[16 : 16 + length]))
        data = data[16 + length :]
    return tape, entries


def test_both_storages_give_the_same_tape_however_the_bag_is_named(bag, tmp_path):
    sqlite = write_bag(tmp_path / "sqlite", TOPICS, "SQLITE3", OFFERS)
    paths = [bag, *bag.iterdir(), sqlite, *sqlite.iterdir()]
    tapes = [taped(path, ["/right", "/left"]) for path in paths]
    assert (len(paths), len({tape.digest for tape, _ in tapes})) == (6, 1)
    tape, entries = tapes[0]
    assert [entry[:2] for entry in entries[:3]] == [(0, "/left"), (3, "/right"), (100, "/left")]
    assert entries[2][2] == bytes(TYPES.serialize_cdr(temperature(100, 100), "sensor_msgs/msg/Temperature"))
    assert (len(entries), tape.lap) == (20, 1000 * MS)


def test_a_scene_is_cut_out_and_keeps_what_was_latched(tmp_path):
    bag = write_bag(tmp_path / "bag", TOPICS, offers=OFFERS | {"/right": qos("BEST_EFFORT")})
    tape, entries = taped(bag, skip=450 * MS, rate=0.5, most=201 * MS)
    assert [entry[:2] for entry in entries] == [(0, "/map"), (0, "/left"), (6, "/right"), (200, "/left")]
    assert {track.name: (track.reliable, track.latched, track.deadline) for track in tape.tracks} == {
        "/left": (True, False, 0),
        "/map": (True, True, 0),
        "/right": (False, False, 0),
    }


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_damaged_bag_is_refused_or_read_whole(tmp_path, storage):
    bag = write_bag(tmp_path / "bag", TOPICS, storage)
    (file,) = (each for each in bag.iterdir() if each.name != "metadata.yaml")
    whole = file.read_bytes()
    for damaged in (
        b"",
        b"version https://git-lfs.example/spec/v1\n",
        whole[: len(whole) // 2],
        whole[:-5000],
    ):
        file.write_bytes(damaged)
        for path in (bag, file):
            with pytest.raises(InputError, match="bag"):
                taped(path)


def test_what_cannot_be_played_is_refused(bag, tmp_path):
    with pytest.raises(InputError, match="no such file"):
        taped(tmp_path / "absent")
    with pytest.raises(InputError, match="name a rosbag2 folder"):
        taped(tmp_path)
    with pytest.raises(InputError, match="no message on /lefft; did you mean '/left'"):
        taped(bag, ["/lefft"])
    with pytest.raises(InputError, match="that would be played has no message on /left"):
        taped(bag, skip=5000 * MS)
    metadata = bag / "metadata.yaml"
    metadata.write_text(metadata.read_text().replace("message_count: 10\n", "message_count: 12\n"))
    with pytest.raises(InputError, match="lists 12 messages on /left, but holds 10"):
        taped(bag)


def nodes(play, **settings):
    settings = {"duration": "2 s", "warm_up": "1 s", **settings}
    return Nodes(start=[PAIRING], watch=[Topic(name="/paired")], play=play, **settings)


@needs("rclpy")
def test_a_bag_loops_at_its_rate_with_fresh_stamps_that_still_pair(dut, team, bag, watcher):
    play = Bag(path=bag, rate=2, loop=True, fresh_stamps=True, during_warm_up=False, tolerance="1.5 s")
    result = dut.measure(nodes(play))
    assert [result[f"topic[{name}].played"].value for name in ("/left", "/right", "/map")] == [40, 40, 4]
    paired = list(map(int, watcher.output["pair-1 stdout"].split()))
    assert paired == (list(range(0, 1000, 100)) * 99)[: max(len(paired), 12)]
    assert result["latency[/paired].max"].to("s") < 2
    assert result["player.lateness.count"].value == result["player.sent"].value == 84
    assert result["processes"].value == 1
    assert leftovers(dut) == []


@needs("rclpy")
def test_a_bag_warms_the_nodes_up_and_keeps_its_stamps(dut, team, bag, watcher):
    result = dut.measure(nodes(Bag(path=bag, rate=0.5, tolerance="1.5 s"), warm_up="2 s"))
    assert result["topic[/left].played"].value == 10
    assert len(watcher.output["pair-1 stdout"].split()) > 10
    with pytest.raises(InvalidMeasurement, match="from before the run"):
        result["latency.max"]
    with pytest.raises(InputError, match="plays for 1 s, and the nodes would idle"):
        dut.measure(nodes(Bag(path=bag)))


@needs("rclpy")
def test_a_player_that_stalls_as_the_window_opens_is_late(dut, ros, bag):
    """The tape comes through a pipe, as from a slow disk. The gate opens while the player waits for it."""
    ros.deploy("hilbench_probe")
    playback = Bag(path=bag, topics=["/left"]).load(ros, 1)
    player = shlex.join(replace(playback, file="pipe").job(ros, ros.stage(), "gate", 0).argv)
    report = dut.run(
        f"mkdir {dut.workdir}/stalled && cd {dut.workdir}/stalled && mkfifo pipe && exec 3<>pipe || exit\n"
        f"head -c {16 + playback.tape.largest} {playback.file} >&3  # the first message\n"
        f"{player} >said 2>&1 3>&- & until grep -q ready said; do sleep 0.05; done; sleep 2; touch gate\n"
        f"cat {playback.file} {playback.file} >&3; exec 3>&-; sleep 2; kill $!; wait $!; cat report.json",
        timeout=60,
    )
    assert PlayerReport.model_validate_json(report.stdout).latency_ns.max > 1000 * MS


@needs("rclpy")
def test_a_late_player_and_wrong_topics_are_invalid_and_no_fault_of_the_nodes(dut, team, tmp_path):
    bag = write_bag(tmp_path / "all", TOPICS | {"/paired": TOPICS["/left"]})
    with pytest.raises(InvalidMeasurement) as invalid:
        dut.measure(
            nodes(Bag(path=bag, topics=["/left", "/map", "/paired"], tolerance="1 us"), duration="1 s")
        )
    assert "the player fell behind the bag: a message was" in str(invalid.value)
    assert "subscribes to /map, /paired of the bag; the nodes subscribe to /left, /right" in str(
        invalid.value
    )
    assert "the bag also played /paired, which should come from the nodes" in str(invalid.value)
    assert not isinstance(invalid.value, SoftwareCrash)


@pytest.fixture
def camera_bag(tmp_path):
    """720p and best effort, as a camera's driver sends it."""
    topics = {
        "/image": {time: image(time) for time in range(0, 2000, 250)},
        "/tick": {time: temperature(time, time) for time in range(0, 2000, 25)},
    }
    path = write_bag(tmp_path / "camera", topics, offers={"/image": qos("BEST_EFFORT")})
    return Bag(path=path, loop=True, fresh_stamps=True, tolerance="1.5 s")


@needs("rclpy")
def test_a_camera_bag_arrives_whole_and_keeps_its_period_as_the_window_opens(dut, team, camera_bag, watcher):
    start = [Node(package="team", executable="detector")]
    result = dut.measure(Nodes(start=start, watch=[Topic(name="/found")], play=camera_bag, duration="2 s"))
    assert result["topic[/image].played"].value == 8
    assert result["topic[/found].rate"].to("Hz") >= 2
    assert not [note for note in result.measurement.notes if "overflow" in note]
    ticks = map(int, watcher.output["detector-1 stdout"].split())
    assert {earlier % 250 for earlier, later in pairwise(ticks) if later < earlier} == {225}


@needs("rclpy")
def test_a_node_that_takes_nothing_of_the_bag_is_named(dut, team, camera_bag):
    start = [Node(package="team", executable="detector", arguments=["hang"])]
    with pytest.raises(InvalidMeasurement, match="/detector took none of the 8 messages that the bag played"):
        dut.measure(Nodes(start=start, watch=[Topic(name="/found")], play=camera_bag, duration="2 s"))


@needs("rclpy", "fastdds")
def test_frames_that_overflow_their_segment_are_named_though_no_topic_is_watched(dut, team, camera_bag):
    """A variant that decides the profile does so for the player too."""
    variant = Variant(env={"FASTRTPS_DEFAULT_PROFILES_FILE": None})
    start = [Node(package="team", executable="detector")]
    scene = Nodes(start=start, play=camera_bag, variant=variant, duration="2 s")
    try:
        said = " ".join(dut.measure(scene).measurement.notes)
    except InvalidMeasurement as error:
        said = str(error)
    # The overflow may also lose the messages by which the observer would learn the topic's name.
    whose = "(on /image|of a publisher that the observer did not discover)"
    assert re.search(f"{whose} have 2764852 B and overflow Fast DDS's default shared-memory segment", said)


@needs("rclpy", "rosbag2")
def test_what_rosbag2_records_is_counted_and_can_be_played(dut, ros, team, bag, tmp_path):
    play = Bag(path=bag, rate=2, loop=True, tolerance="1.5 s")
    result = dut.measure(nodes(play, record=Recorder(topics=["/left", "/paired"], least_rate="50 %")))
    assert 20 < result["recorder.rate"].to("Hz") < 60
    assert result["recorder.rss.max"].to("MiB") > 10
    assert [check.passed for check in result.measurement.checks if check.name == "all recorded"] == [True] * 2
    assert leftovers(dut) == []

    beat = ros.executable("team", "beat")
    ros.run(
        f"cd {dut.workdir}; {beat} & node=$!; ros2 bag record -o real /stamped 2>log & recorder=$!;"
        " until grep -qs Subscribed log; do sleep 0.2; done; sleep 2;"
        " kill $recorder; wait $recorder; kill -9 $node",
        timeout=180,
    )
    for name in dut.run(["ls", f"{dut.workdir}/real"]).stdout.split():
        (tmp_path / "real").mkdir(exist_ok=True)
        dut.get(f"{dut.workdir}/real/{name}", tmp_path / "real" / name)
    play = Bag(path=tmp_path / "real", loop=True, fresh_stamps=True, tolerance="1.5 s")
    relay = Node(package="team", executable="relay")
    result = dut.measure(Nodes(start=[relay], watch=[Topic(name="/relayed")], play=play, duration="2 s"))
    assert result["latency.max"].to("s") < 2


@needs("rclpy")
def test_a_path_may_begin_at_the_bag(dut, team, bag):
    """The node publishes in the callback of either input, so only the stamps tell the link."""
    play = Bag(path=bag, rate=2, loop=True, during_warm_up=False, tolerance="1.5 s")
    result = dut.measure(nodes(play, paths={"pair": ["/left", "/paired"]}, follow_for="2 s"))
    assert result["path[pair].latency.count"].value >= 30
    assert result["path[pair].dropped"].value == 0
