"""A board without build tools runs hilbench's packages from the option `ros_prebuilt`."""

import subprocess

import pytest

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.workloads.ros2 import Node, Nodes, Ros, Topic
from support.lab import open_lab
from support.ros import brief, needs, ros_target
from support.ros_nodes import write_workspace

pytestmark = needs("fastdds", "rclpy")


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("bare"), bare=ros_target(hide=["cmake", "cc", "gcc"])) as lab:
        yield lab.take("bare")


@pytest.fixture
def install(ros, tmp_path):
    """Built on another board, and laid out as colcon does."""
    ros.site.run(["tar", "-cf", "/tmp/built.tar", "-C", ros.deploy("hilbench_probe").prefix, "."])
    ros.site.get("/tmp/built.tar", tmp_path / "built.tar")
    (tmp_path / "install/hilbench_probe").mkdir(parents=True)
    subprocess.run(["tar", "-xf", "built.tar", "-C", "install/hilbench_probe"], cwd=tmp_path, check=True)
    return tmp_path / "install"


def test_the_probe_and_the_observer_run_from_it(bare, install, tmp_path, monkeypatch):
    monkeypatch.setattr(bare, "options", {"ros_prebuilt": str(install)})
    monkeypatch.setenv("HILBENCH_CACHE", str(tmp_path / "cache"))  # or an earlier test's tracer is found
    with Ros(bare) as ros:
        assert bare.measure(brief(transport="loaned"))["zero_copy.share"].to("%") == 100
        team = ros.deploy(write_workspace(tmp_path / "team"), prebuilt=True)
        start, watch = [Node(package="team", executable="beat")], [Topic(name="/stamped")]
        result = bare.measure(Nodes(start=start, watch=watch, duration="1 s", warm_up="0.2 s"))
        assert {package.origin for package in ros.deployed} <= {"prebuilt", "board"}
    assert [note for note in result.measurement.notes if "SHA-256" in note] == [
        f"workspace team has the SHA-256 {team.digest}"
    ]


def test_without_it_the_error_names_the_option(bare, tmp_path, monkeypatch):
    monkeypatch.setenv("HILBENCH_CACHE", str(tmp_path))
    with Ros(bare), pytest.raises(InvalidMeasurement, match=r"bare lacks cmake.*'ros_prebuilt'"):
        bare.measure(brief())


def test_nodes_run_without_the_observer_if_no_topic_is_watched(bare, tmp_path, monkeypatch):
    monkeypatch.setenv("HILBENCH_CACHE", str(tmp_path))
    with Ros(bare) as ros:
        ros.deploy(write_workspace(tmp_path / "team"), prebuilt=True)
        result = bare.measure(Nodes(start=[Node(package="team", executable="beat")], duration="2 s"))
    unobserved = {each.name: each.detail for each in result.measurement.unobserved}
    assert "bare lacks cmake" in unobserved["subscriptions matched"]


def test_a_folder_that_holds_none_of_them_is_refused(bare, tmp_path, monkeypatch):
    monkeypatch.setattr(bare, "options", {"ros_prebuilt": str(write_workspace(tmp_path))})
    with Ros(bare), pytest.raises(InputError, match=r"'ros_prebuilt' of bare must .* hilbench_probe"):
        bare.measure(brief())
