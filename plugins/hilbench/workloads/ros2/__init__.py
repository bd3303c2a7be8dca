"""ROS 2 on a board: variants, deployment, workloads, and the proof of which variant ran."""

from hilbench.workloads.ros2.bags.playing import Bag
from hilbench.workloads.ros2.bags.recorder import Recorder
from hilbench.workloads.ros2.deployment.packages import Package
from hilbench.workloads.ros2.launch_testing import LaunchTest
from hilbench.workloads.ros2.own_nodes.nodes import Nodes
from hilbench.workloads.ros2.own_nodes.running import Running
from hilbench.workloads.ros2.own_nodes.starts import LaunchFile, Node
from hilbench.workloads.ros2.own_nodes.topics import Topic
from hilbench.workloads.ros2.perf_test.workload import PerfTest
from hilbench.workloads.ros2.pipeline import Pipeline
from hilbench.workloads.ros2.probe.workload import SIZES, Probe
from hilbench.workloads.ros2.rclpy_executors import RclpyExecutor
from hilbench.workloads.ros2.ros import Ros
from hilbench.workloads.ros2.variant import Variant

__all__ = [
    "SIZES",
    "Bag",
    "LaunchFile",
    "LaunchTest",
    "Node",
    "Nodes",
    "Package",
    "PerfTest",
    "Pipeline",
    "Probe",
    "RclpyExecutor",
    "Recorder",
    "Ros",
    "Running",
    "Topic",
    "Variant",
]
