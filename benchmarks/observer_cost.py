"""What the observer costs on a 720p camera topic, beside the node that publishes it.

Run: python benchmarks/observer_cost.py [SECONDS]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

PLACE = """\
imports: [hilbench.virtual]
targets:
  board:
    resources:
      VirtualBoard: {ros: true, shm_mib: 512, powered: true}
    drivers:
      VirtualSSHDriver: {}
"""
CAMERA = """\
#!/usr/bin/env python3
import array, sys
import rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image

rclpy.init()
node = rclpy.create_node("camera")
publisher = node.create_publisher(Image, "image", qos_profile_sensor_data)
frame = Image(width=1280, height=720, encoding="rgb8", data=array.array("B", bytes(1280 * 720 * 3)))

def publish():
    frame.header.stamp = node.get_clock().now().to_msg()
    publisher.publish(frame)

node.create_timer(1 / float(sys.argv[1]), publish)
rclpy.spin(node)
"""
TEST = """\
import pytest
from hilbench.workloads.ros2 import Node, Nodes, Topic, Variant

@pytest.mark.parametrize(("transport", "rate"), [("shm", 10), ("shm", 30), (None, 10)])
def test_observer(board, ros, budget, rate, transport):
    ros.deploy("install", prebuilt=True)
    start = [Node(package="camera", executable="camera", arguments=[str(rate)])]
    variant, watch = Variant(transport=transport), [Topic(name="/image")]
    result = board.measure(Nodes(start=start, watch=watch, variant=variant, duration=DURATION))
    observer, camera = (result[name].to("%") for name in ("observer.cpu", "cpu"))
    heard = result["rate"].to("Hz")
    with open("rows", "a") as rows:
        figures = f"{heard:10.1f}{observer:13.2f}{camera:11.2f}{observer / camera:7.2f}"
        print(f"{transport or 'default':10}{rate:9}{figures}", file=rows)
    budget.check(result, "observer.cpu < 5 %")
"""


def main(seconds=20):
    files = {
        "place.yaml": PLACE,
        "test_observer.py": f'DURATION = "{seconds} s"\n{TEST}',
        "install/share/ament_index/resource_index/packages/camera": "",
        "install/lib/camera/camera": CAMERA,
        "rows": "transport  sent, Hz heard, Hz  observer, %  camera, %  ratio\n",
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        Path(folder, "install/lib/camera/camera").chmod(0o755)
        command = [sys.executable, "-m", "pytest", "-q", "--tb=line", "--lg-env=place.yaml"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        print(Path(folder, "rows").read_text(), end="")
    if done.returncode:
        sys.exit(done.stdout + done.stderr)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
