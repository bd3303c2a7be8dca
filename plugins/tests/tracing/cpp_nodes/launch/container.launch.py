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
BESIDE = {
    "slow": {"input": "/scan", "output": "/slow", "work_ms": 250, "depth": 2},
    "parallel": {"input": "/scan", "output": "/parallel", "work_ms": 110, "reentrant": True},
}


def container(executable, stages):
    intra_process = {"use_intra_process_comms": LaunchConfiguration("intra_process")}
    nodes = [
        ComposableNode(
            package="cpp_robot",
            plugin="Stage",
            name=name,
            parameters=[values],
            extra_arguments=[intra_process],
        )
        for name, values in stages.items()
    ]
    return ComposableNodeContainer(
        package="rclcpp_components",
        executable=executable,
        name="container",
        namespace="",
        parameters=[{"thread_num": 6}],
        composable_node_descriptions=nodes,
        output="screen",
    )


def generate_launch_description():
    def choose(context):
        if LaunchConfiguration("threads").perform(context) == "true":
            return [container("component_container_mt", STAGES | BESIDE)]
        return [container("component_container", STAGES)]

    return LaunchDescription([OpaqueFunction(function=choose)])
