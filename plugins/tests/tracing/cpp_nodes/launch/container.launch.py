from launch import LaunchDescription
from launch.actions import OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import ComposableNodeContainer
from launch_ros.descriptions import ComposableNode

STAGES = {
    "lidar": {"output": "/scan", "period_ms": 100, "asks": "/mapper/list_parameters"},
    "mapper": {"input": "/scan", "output": "/goal", "work_ms": 20, "skip_every": 3},
    "driver": {"input": "/goal", "output": "/cmd_vel", "work_ms": 5},
    "planner": {"input": "/goal", "output": "/plan", "period_ms": 170},
}
# A container has no more threads than the board has cores, and each of these two needs one for itself.
SLOW = {"slow": {"input": "/scan", "output": "/slow", "work_ms": 250, "depth": 2}}
PARALLEL = {"parallel": {"input": "/scan", "output": "/parallel", "work_ms": 110, "reentrant": True}}


def container(executable, stages, name="container"):
    intra_process = {"use_intra_process_comms": LaunchConfiguration("intra_process")}
    nodes = [
        ComposableNode(
            package="cpp_robot",
            plugin="Stage",
            name=stage,
            parameters=[values],
            extra_arguments=[intra_process],
        )
        for stage, values in stages.items()
    ]
    return ComposableNodeContainer(
        package="rclcpp_components",
        executable=executable,
        name=name,
        namespace="",
        composable_node_descriptions=nodes,
        output="screen",
    )


def generate_launch_description():
    def choose(context):
        if LaunchConfiguration("threads").perform(context) == "true":
            executable = "component_container_mt"
            return [container(executable, STAGES | SLOW), container(executable, PARALLEL, "beside")]
        return [container("component_container", STAGES)]

    return LaunchDescription([OpaqueFunction(function=choose)])
