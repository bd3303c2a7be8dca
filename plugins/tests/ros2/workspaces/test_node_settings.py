"""The settings of a team's nodes, and nodes that already run."""

import os
import subprocess
import sys

import pytest

from hilbench.board.detached import DetachedGroup
from hilbench.errors import InputError, InvalidMeasurement, SoftwareCrash
from hilbench.payloads import payload
from hilbench.workloads.ros2 import Node, Nodes, Running, Topic, Variant
from hilbench.workloads.ros2.own_nodes.parameter_files import ParameterFile
from hilbench.workloads.ros2.own_nodes.running import read_processes
from support.lab import leftovers
from support.ros import needs
from support.ros_nodes import write_workspace

CAMERA = """\
#!/usr/bin/env python3
import os, time
import rclpy
from std_msgs.msg import Int64

rclpy.init()
node = rclpy.create_node("camera")
defaults = {"roi.x": 0, "roi.y": 0, "gain": 0.0, "label": "", "loading": 0.0, "stray": False}
option = {name: node.declare_parameter(name, value).value for name, value in defaults.items()}
print(option, repr(os.environ.get("LENS")), flush=True)
if option["stray"]:
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    os.sched_setaffinity(0, range(os.cpu_count()))
frames = node.create_publisher(Int64, "frames", 10)
time.sleep(option["loading"])
node.create_timer(0.05, lambda: frames.publish(Int64()))
try:
    rclpy.spin(node)
except BaseException:
    os._exit(0)
"""
PARAMETERS = """\
/**:
  ros__parameters:
    label: café
    roi: {y: 5}
robot:
  camera:
    ros__parameters:
      gain: 1.5
      roi: {x: 1}
      expsure: 3
lidar:
  ros__parameters: {range: 9}
"""
BRIEF = {"duration": "1 s", "warm_up": "0.2 s"}


@pytest.fixture
def team(ros, tmp_path):
    folder = write_workspace(tmp_path / "team")
    (folder / "lib/team/camera").write_text(CAMERA)
    (folder / "lib/team/camera").chmod(0o755)
    return ros.deploy(folder, prebuilt=True)


def camera(**settings):
    return Node(package="team", executable="camera", **settings)


@needs("rclpy")
def test_every_setting_takes_effect_and_undeclared_parameters_are_named(dut, team, watcher, tmp_path):
    (tmp_path / "robot.yaml").write_bytes(PARAMETERS.replace("\n", "\r\n").encode("utf-8-sig"))
    node = camera(
        namespace="robot",
        parameter_files=[tmp_path / "robot.yaml"],
        parameters={"roi": {"x": 2}, "loading": 2.0, "gian": 2.5},
        env={"LENS": "it's $wide"},
        priority=10,
        cpus=[dut.cpus[-1]],
    )
    result = dut.measure(
        Nodes(start=[node], watch=[Topic(name="/robot/frames")], **BRIEF | {"warm_up": "2.5 s"})
    )

    said = watcher.output["camera-1 stdout"].decode()
    assert "{'roi.x': 2, 'roi.y': 5, 'gain': 1.5, 'label': 'café'," in said
    assert '"it\'s $wide"' in said
    assert [note for note in result.measurement.notes if "declared" in note] == [
        "Warning: camera never declared the parameter 'expsure' of robot.yaml, so it had no effect.",
        "Warning: camera never declared the parameter 'gian', so it had no effect; did you mean 'gain'?",
    ]
    assert result["parameters.undeclared"].value == 2
    assert {"priority", "CPU", "parameter file applies"} <= {
        check.name for check in result.measurement.checks
    }
    assert 2 < result["first_message"].to("s") < 60
    assert result["topic[/robot/frames].first_message"] == result["first_message"]
    assert result.record.settings["start"][0]["parameter_files"] == ["robot.yaml"]
    assert leftovers(dut) == []


@needs("rclpy")
@pytest.mark.skipif(os.cpu_count() < 2, reason="a node cannot leave the only CPU")
def test_a_node_that_ran_otherwise_than_asked_is_invalid(dut, team, tmp_path):
    (tmp_path / "bare.yaml").write_text(
        "camera: {ros__parameters: {gain: 1.5}}\n/**: {ros__parameters: {label: all}}"
    )
    node = camera(
        namespace="/robot/",
        parameter_files=[tmp_path / "bare.yaml"],
        parameters={"stray": True},
        priority=10,
        cpus=[0],
    )
    with pytest.raises(InvalidMeasurement) as invalid:
        dut.measure(Nodes(start=[node], watch=[Topic(name="/robot/frames")], **BRIEF))
    assert "bare.yaml has parameters for camera, /**, but the node is /robot/camera" in str(invalid.value)
    assert "not at SCHED_FIFO priority 10" in str(invalid.value)
    assert "not only on 0" in str(invalid.value)
    with pytest.raises(InvalidMeasurement, match="has no CPU 999"):
        dut.measure(Nodes(start=[camera(cpus=[999])], **BRIEF))


@needs("rclpy")
def test_running_nodes_are_watched_on_their_domain_and_left_running(dut, ros, team):
    domain = ros.domain % 101 + 1
    argv = ros.stage().argv(camera().argv(ros), {"ROS_DOMAIN_ID": str(domain)})
    group = DetachedGroup(dut)
    service = group.start(argv, "service", 300)
    watched = Nodes(running=Running(programs=["camera"]), watch=[Topic(name="/frames")], **BRIEF)
    try:
        dut.run(f"until grep -qs roi {service.folder}/*; do sleep 0.1; done")
        result = dut.measure(watched)
        assert result["rate"].to("Hz") > 1
        assert result["process[camera].rss.max"] == result["rss.max"]
        assert "no subscription of /camera" in str(result.measurement.checks)
        with pytest.raises(InvalidMeasurement, match="were running before the test"):
            result["first_message"]
        (pid,) = Running(domain=domain).find(ros).pids
        with pytest.raises(InvalidMeasurement, match=f"found camera in domain {domain}"):
            dut.measure(Nodes(running=Running(domain=ros.domain), **BRIEF))

        opened = f"until find {dut.workdir} -name gate | grep -q .; do sleep 0.2; done"
        group.start(["sh", "-c", f"{opened}; kill -9 {pid}"], "killer", 120)
        with pytest.raises(SoftwareCrash, match=rf"camera \(pid {pid}\) died"):
            dut.measure(watched.model_copy(update={"duration": "3 s"}))
    finally:
        service.stop()


LISTING = """\
process 10
words /usr/bin/python3
words -u
words /opt/robot/lib/nav/planner
cgroups 0::/system.slice/robot.service
libraries /librmw_implementation.so
libraries /librmw_cyclonedds_cpp.so
variable ROS_DOMAIN_ID=7
process 11
words /opt/robot/lib/cam/driver
cgroups 0::/system.slice/robot.service/camera
libraries /librmw_cyclonedds_cpp.so
variable ROS_DOMAIN_ID=7
process 12
words /opt/robot/lib/cam/driver
cgroups 0::/system.slice/robot2.service
libraries /librmw_fastrtps_cpp.so
process 13
words python3
words -c
words from ros2cli.daemon.daemonize import main; main()
libraries /librmw_fastrtps_cpp.so
hidden 14
words /opt/robot/lib/cam/lidar
cgroups 0::/system.slice/robot2.service
"""


@pytest.mark.parametrize(
    ("running", "expected"),
    [
        (Running(service="robot"), [10, 11]),
        (Running(service="robot.service", programs=["planner"]), [10]),
        (Running(domain=0), [12]),
        (Running(service="robot2"), r"may not look into lidar \(pid 14\)"),
        (Running(service="robot2", programs=["driver"]), [12]),
        (Running(programs=["driver"]), r"in the domains \['0', '7'\]"),
        (
            Running(programs=["planner", "mapper"]),
            r"has \{'programs': \['mapper'\]\}; found planner in domain 7",
        ),
    ],
)
def test_which_running_nodes_are_meant(running, expected):
    if isinstance(expected, list):
        assert running.among(read_processes(LISTING), "dut").pids == expected
    else:
        with pytest.raises(InvalidMeasurement, match=expected):
            running.among(read_processes(LISTING), "dut")


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to run the listing as another user")
def test_a_process_of_another_user_is_listed_as_hidden():
    threaded = "import threading; threading.Thread(target=input).start(); print(flush=True)"
    script = payload("ros2/board/running.sh").read_text()
    with subprocess.Popen(
        [sys.executable, "-c", threaded], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as node:
        node.stdout.readline()
        listings = [
            subprocess.check_output(["sh", "-c", script], user=user, text=True, errors="replace")
            for user in (0, 65534)
        ]
        node.communicate(b"\n")
    assert [f"hidden {node.pid}\n" in listing for listing in listings] == [False, True]


@pytest.mark.parametrize(
    ("section", "applies"),
    [
        ("/**", True),
        ("/**/b", True),
        ("/*/b", True),
        ("a/b", True),
        ("/*", False),
        ("b", False),
        ("/a", False),
    ],
)
def test_which_sections_apply(tmp_path, section, applies):
    (tmp_path / "p.yaml").write_text(f"{section}:\n  ros__parameters:\n    on: 1\n")
    assert ParameterFile.read(tmp_path / "p.yaml").names_for("/a/b") == ({"on"} if applies else set())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "cannot read"),
        ("", "sets no parameter"),
        ("a: {ros_parameters: {b: 1}}", "two underscores"),
        ("a: [", "YAML"),
    ],
)
def test_a_bad_parameter_file_is_refused(tmp_path, text, cause):
    if text is not None:
        (tmp_path / "p.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        ParameterFile.read(tmp_path / "p.yaml")


def test_what_could_not_take_effect_is_refused():
    with pytest.raises(InputError, match="ROS_DOMAIN_ID must be the same for all nodes"):
        camera(env={"ROS_DOMAIN_ID": "3"})
    with pytest.raises(InputError, match="keep their own transport"):
        Nodes(running=Running(domain=0), variant=Variant(transport="shm"), **BRIEF)
    with pytest.raises(InputError, match="start needs at least one"):
        Nodes(**BRIEF)
    with pytest.raises(InputError, match="say which nodes"):
        Running()
