"""The host's ROS 2 installation, as a virtual board gets it."""

import functools
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from hilbench.errors import InputError
from hilbench.virtual import host

VARIABLE = "HILBENCH_ROS_SETUP"
_PACKAGE_OF = {
    "ros2": "rcl",
    "rclpy": "rclpy",
    "fastdds": "rmw_fastrtps_cpp",
    "rclcpp": "rclcpp",
    "cyclonedds": "rmw_cyclonedds_cpp",
    "ros2cli": "ros2cli",
    "launch_testing": "launch_testing",
    "rosbag2": "ros2bag",
    "performance_test": "performance_test",
}
_LIBRARY_OF = {"tcmalloc": "libtcmalloc_minimal.so.4", "jemalloc": "libjemalloc.so.2"}
_SEARCH_PATHS = ("AMENT_PREFIX_PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "PATH")
_ALREADY_THERE = ("/usr", "/bin", "/sbin", "/lib", "/lib64")

_FULL = f"set {VARIABLE} to the setup script of a ROS 2 installation that has it"
ADVICE = {
    **dict.fromkeys([*_PACKAGE_OF, "iceoryx"], _FULL),
    **dict.fromkeys(("ros2", "rclpy", "fastdds"), f"run `make setup` on an x86-64 host, or {_FULL}"),
    **{feature: f"install {library} on the host" for feature, library in _LIBRARY_OF.items()},
    "ros1": "install libroscpp-dev, libstd-msgs-dev and python3-rosmaster on the host",
}
"""How a board with `ros: true` gets a feature."""


@dataclass(frozen=True)
class HostRos:
    setup: Path
    folders: tuple[Path, ...]
    """What the board must see, at the same paths."""
    features: frozenset[str]

    @property
    def forwarder(self) -> str:
        """A setup script for the place where a board's installation is looked for."""
        return f". {shlex.quote(str(self.setup))}"


def has_ros1() -> bool:
    """Debian's packages of it lie in /usr, which every virtual board sees."""
    parts = ("include/ros/ros.h", "include/std_msgs/UInt8MultiArray.h", "bin/rosmaster")
    return all(Path("/usr", part).is_file() for part in parts)


def find() -> HostRos | None:
    if named := os.environ.get(VARIABLE):
        found = _read(Path(named).absolute()) if Path(named).is_file() else None
        if found is None:
            raise InputError(
                f"{VARIABLE} is {named}, which does not set up ROS 2; name a setup.bash, or unset it"
            )
        return found
    usual = [Path(sys.prefix, "ros/setup.bash"), *sorted(Path("/opt/ros").glob("*/setup.bash"), reverse=True)]
    return next(filter(None, (_read(setup) for setup in usual if setup.is_file())), None)


@functools.cache
def _read(setup: Path) -> HostRos | None:
    script = 'setup=$1; set --; . "$setup" >&2; env -0'
    done = subprocess.run(
        ["bash", "-c", script, "bash", setup],
        env=host.ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    variables = dict(entry.partition("=")[::2] for entry in os.fsdecode(done.stdout).split("\0"))
    paths = {
        name: [p for p in variables.get(name, "").split(":") if p.startswith("/")] for name in _SEARCH_PATHS
    }
    index = "share/ament_index/resource_index/packages"
    packages = {file.name for prefix in paths["AMENT_PREFIX_PATH"] for file in Path(prefix, index).glob("*")}
    features = {feature for feature, package in _PACKAGE_OF.items() if package in packages}
    if "ros2" not in features:
        return None
    if "cyclonedds" in features and host.find_program("iox-roudi", paths["PATH"]):
        features.add("iceoryx")
    libraries = [
        *map(Path, paths["LD_LIBRARY_PATH"]),
        Path("/usr/lib64"),
        *Path("/usr/lib").glob("*-linux-*"),
    ]
    features |= {name for name, file in _LIBRARY_OF.items() if any((f / file).exists() for f in libraries)}

    wanted = {Path(path) for entries in paths.values() for path in entries} | {
        setup.parent,
        setup.resolve().parent,
    }
    folders = {f for f in wanted if f.is_dir() and not any(map(f.is_relative_to, _ALREADY_THERE))}
    # A script that lies directly in a folder of the board's own, such as /tmp, is shown alone.
    folders = {setup if len(folder.parts) <= 2 and folder == setup.parent else folder for folder in folders}
    outermost = sorted(folder for folder in folders if not folders.intersection(folder.parents))
    return HostRos(setup, tuple(outermost), frozenset(features))
