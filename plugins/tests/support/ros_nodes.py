"""A team's workspace, with nodes that misbehave on request."""

from textwrap import dedent

_MANIFEST = """\
<package format="3">
  <name>team</name><version>0.1.0</version><description>Nodes for tests</description>
  <maintainer email="maintainers@users.noreply.hilbench.example">Hilbench maintainers</maintainer>
  <license>MIT</license>
  <export><build_type>ament_cmake</build_type></export>
</package>
"""
# `once` names a file: only the process that creates it dies.
_NODE = """\
#!/usr/bin/env python3
import os, time
import rclpy
from sensor_msgs.msg import Imu
from std_msgs.msg import Int64, String

rclpy.init()
node = rclpy.create_node("beat")
defaults = {"die_after": 0.0, "age": 0.0, "silent": False, "once": "", "label": "", "gains": [0.5]}
defaults |= {"bulky": False, "hang": 0.0, "send_every": 1, "beat.period": 0.02, "leak": 0}
option = {name: node.declare_parameter(name, value).value for name, value in defaults.items()}
print("label is", repr(option["label"]), flush=True)
stamped, unstamped = (node.create_publisher(Imu, name, 10) for name in ("stamped", "zero_stamp"))
plain = node.create_publisher(Int64, "plain", 10)
heard, beats = None, 0
if option["leak"]:
    kept = []
    node.create_timer(0.1, lambda: kept.append(b"x" * (option["leak"] // 10)))
if option["bulky"]:
    qos = rclpy.qos.QoSProfile(depth=10, deadline=rclpy.duration.Duration(seconds=1))
    bulky = node.create_publisher(String, "bulky", qos)
    node.create_timer(0.05, lambda: bulky.publish(String(data="x" * 50000)))


def beat():
    global heard, beats
    beats += 1
    if not option["silent"] and beats % option["send_every"] == 0:
        message = Imu()
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(
            time.time_ns() - round(option["age"] * 1e9), 10**9
        )
        stamped.publish(message)
        unstamped.publish(Imu())
        plain.publish(Int64())
    heard = heard or (stamped.get_subscription_count() and time.monotonic())
    if option["hang"] and heard and time.monotonic() > heard + 2:
        print("waiting for the brake", flush=True)
        time.sleep(option["hang"])
        option["hang"] = 0
    if option["die_after"] and heard and time.monotonic() > heard + option["die_after"]:
        if not (option["once"] and os.path.exists(option["once"])):
            open(option["once"] or os.devnull, "w").close()
            print("the wheel came off", flush=True)
            os._exit(7)


node.create_timer(option["beat.period"], beat)
try:
    rclpy.spin(node)
except BaseException:
    os._exit(0)
"""
_RELAY = """\
#!/usr/bin/env python3
import os, time
import rclpy
from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, LivelinessPolicy, QoSProfile
from sensor_msgs.msg import Imu
from std_msgs.msg import Int64

rclpy.init()
node = rclpy.create_node("relay")
defaults = {"restamp": False, "work": 0.0, "picky": False, "depth": 1}
option = {name: node.declare_parameter(name, value).value for name, value in defaults.items()}
relayed = node.create_publisher(Imu, "relayed", max(10, option["depth"]))


def relay(message):
    time.sleep(option["work"])
    if option["restamp"]:
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(time.time_ns(), 10**9)
    relayed.publish(message)


node.create_subscription(Imu, "stamped", relay, option["depth"])
if option["picky"]:
    print("only the best will do", flush=True)
    qos = QoSProfile(
        depth=1,
        durability=DurabilityPolicy.TRANSIENT_LOCAL,
        deadline=Duration(seconds=1),
        liveliness=LivelinessPolicy.MANUAL_BY_TOPIC,
        liveliness_lease_duration=Duration(seconds=2),
    )
    node.create_subscription(Int64, "plain", print, qos)
    node.create_subscription(Int64, "zero_stamp", print, 1)
try:
    rclpy.spin(node)
except BaseException:
    os._exit(0)
"""


def write_workspace(folder, **launch_files):
    """An install folder, for `prebuilt=True`. Each launch file is given as the Python text of its actions."""
    files = {
        "share/ament_index/resource_index/packages/team": "",
        "share/team/package.xml": _MANIFEST,
        "lib/team/beat": _NODE,
        "lib/team/relay": _RELAY,
    }
    for name, actions in launch_files.items():
        files[f"share/team/launch/{name}.launch.py"] = dedent(f"""
            from launch import LaunchDescription
            from launch.actions import ExecuteProcess
            from launch_ros.actions import Node

            def beat(respawn=False, **parameters):
                return Node(package="team", executable="beat", parameters=[parameters], respawn=respawn,
                            output="screen")

            def generate_launch_description():
                return LaunchDescription([{actions}])
            """)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    for program in (folder / "lib/team").iterdir():
        program.chmod(0o755)
    return folder
