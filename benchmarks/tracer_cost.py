"""What the tracer costs, beside the same nodes untraced, on a virtual board.

Run: python benchmarks/tracer_cost.py [TURNS] [SECONDS]
The five-node pipeline needs rclcpp: set HILBENCH_ROS_SETUP to a full ROS 2.
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

from scipy.stats import bootstrap

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "plugins/tests"))
from hilbench.workloads.ros2 import Node, Nodes, Ros, Variant
from support.lab import open_lab
from support.ros import ros_target

PIPELINE = ("camera", "imu", "perception", "planning", "control")
# A publish from Python is the dearest event: the tracer walks up to the executor's frame, past new frames.
PUBLISHER = """\
#!/usr/bin/env python3
import sys, time
import rclpy
from std_msgs.msg import Empty

rclpy.init()
node = rclpy.create_node("publisher")
publisher, message, least = node.create_publisher(Empty, "empty", 1), Empty(), 1e9


def publish(depth):
    return publish(depth - 1) if depth else publisher.publish(message)


def burst():
    global least
    before = time.thread_time_ns()
    for _ in range(50):
        publish(2)
    if (spent := (time.thread_time_ns() - before) / 50) < least:
        least = spent
        with open(sys.argv[1], "w") as file:
            print(least, file=file)


node.create_timer(0.01, burst)
rclpy.spin(node)
"""


def in_turn(turns, measure):
    """Pairs of untraced and traced, in alternating order."""
    pairs = []
    for turn in range(turns):
        found = {trace: measure(trace) for trace in ((False, True) if turn % 2 else (True, False))}
        pairs.append((found[False], found[True]))
    return pairs


def each_event(board, ros, folder, turns):
    program = folder / "lib/burst/publisher"
    index = folder / "share/ament_index/resource_index/packages/burst"
    for path, text in ((program, PUBLISHER), (index, "")):
        path.parent.mkdir(parents=True)
        path.write_text(text)
    program.chmod(0o755)
    ros.deploy(folder, prebuilt=True)
    start = [Node(package="burst", executable="publisher", arguments=("/tmp/least",))]

    def measure(trace, seconds=3):
        result = board.measure(Nodes(start=start, trace=trace, duration=f"{seconds} s", warm_up="3 s"))
        return float(board.run("cat /tmp/least").stdout) / 1000, result

    pairs = in_turn(turns, measure)
    plain, traced = (min(pair[side][0] for pair in pairs) for side in (0, 1))
    print(
        f"A publish from rclpy: {traced:.2f} us against {plain:.2f} us, so {traced - plain:.2f} us an event"
    )
    short, long = pairs[-1][1][1], measure(True, 30)[1]
    for name in ("rss.max", "tracer.rss.max"):
        print(
            f"{name} at ten times the duration: {long[name].to('B') / short[name].to('B'):.3f}x, {long[name]}"
        )
    print(f"rss.max untraced: {pairs[-1][0][1]['rss.max']}; events in the long run: {long['tracer.events']}")
    return traced - plain


def pipeline(board, ros, turns, seconds, microseconds):
    ros.deploy("hilbench_pipeline")
    start = [
        Node(package="hilbench_pipeline", executable="pipeline", arguments=("--nodes", name))
        for name in PIPELINE
    ]
    settings = {
        "variant": Variant(transport="shm", size="3 MiB"),
        "duration": f"{seconds} s",
        "warm_up": "3 s",
    }
    pairs = in_turn(turns, lambda trace: board.measure(Nodes(start=start, trace=trace, **settings)))
    ratios = [traced["cpu"].to("%") / plain["cpu"].to("%") for plain, traced in pairs]
    low, high = bootstrap((ratios,), median, vectorized=False, method="percentile").confidence_interval
    cpu = median(plain["cpu"].to("%") for plain, _ in pairs)
    print(
        f"The pipeline's CPU: {median(ratios):.3f}x (95 %: {low:.3f} to {high:.3f}) of {cpu:.1f} % of a core"
    )
    rate = median(traced["tracer.events"].value for _, traced in pairs) / seconds
    print(
        f"{rate:.0f} events a second, at the cost above: {rate * microseconds / 100 / cpu:.2f} % of that CPU"
    )
    collector = sum(traced["tracer.cpu"].to("%") for _, traced in pairs) / turns
    print(f"The collector: {collector:.2f} % of a core, or {100 * collector / cpu:.2f} % of that CPU")


def main(turns=8, seconds=10):
    with tempfile.TemporaryDirectory() as folder, open_lab(Path(folder), dut=ros_target()) as lab:
        board = lab.take("dut")
        with Ros(board) as ros:
            microseconds = each_event(board, ros, Path(folder, "burst"), min(turns, 3))
            if "rclcpp" in ros.installation.packages:
                pipeline(board, ros, turns, seconds, microseconds)
            else:
                print("This ROS 2 has no rclcpp, so the pipeline is left out.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
