"""Which installation is used, what its processes are given, and what they leave behind."""

import re

import pytest

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.virtual import ros as host_ros
from hilbench.virtual.resource import VirtualBoard
from hilbench.workloads import Program
from hilbench.workloads.ros2 import Ros, Variant, middleware
from hilbench.workloads.ros2.deployment.installation import Installation
from hilbench.workloads.ros2.variant import CYCLONE
from support.places import target
from support.ros import brief, needs, ros_target

DEFAULT = "/opt/ros/default/setup.bash"


def variables(board, stage):
    text = board.run(["env", "INTRUDER=1", "LD_PRELOAD=", *stage.argv(["env"])]).stdout
    return dict(line.split("=", 1) for line in text.splitlines())


@pytest.fixture
def install(dut):
    """Writes setup scripts on the board, in place of its own."""
    dut.run(f"mv {DEFAULT} /root/real.bash")

    def write(path, more=""):
        dut.run(
            ["sh", "-c", 'mkdir -p "${1%/*}" && echo "$2" >"$1"', "sh", path, f". /root/real.bash; {more}"]
        )

    yield write
    dut.run(f"rm -rf /opt/tros /opt/ros/a /opt/ros/b; mv /root/real.bash {DEFAULT}")


@needs("ros2")
def test_the_installation_is_found_or_the_choice_is_asked_for(dut, install, monkeypatch):
    monkeypatch.setattr("hilbench.workloads.ros2.deployment.installation._USUAL_PLACES", "/opt/ros/absent")
    with pytest.raises(InvalidMeasurement, match=r"has no ROS 2 .* 'ros_setup'"):
        Ros(dut).stage()
    monkeypatch.undo()
    install("/opt/ros/a/setup.bash")
    install("/opt/ros/b/setup.bash")
    with pytest.raises(InvalidMeasurement, match=r"several ROS installations \(/opt/ros/a/setup.bash, "):
        Ros(dut).stage()
    install("/opt/tros/humble/setup.bash")
    assert Ros(dut).installation.setup == "/opt/tros/humble/setup.bash"


@needs("ros2")
def test_the_place_names_a_script_whose_own_choices_are_dropped(dut, install, monkeypatch):
    script = "/opt/ros/a/it's $here.sh"
    monkeypatch.setattr(dut, "options", {"ros_setup": script})
    with pytest.raises(InvalidMeasurement, match="correct its option 'ros_setup'"):
        Ros(dut).stage()
    install(script, "unset AMENT_PREFIX_PATH; echo broken >&2")
    with pytest.raises(InvalidMeasurement, match=r"does not set up ROS 2 \(broken\)"):
        Ros(dut).stage()
    install(script, "export KEPT='a  $b' RMW_FASTRTPS_USE_QOS_FROM_XML=1 ROS_DOMAIN_ID=0 CYCLONEDDS_URI=x")
    with Ros(dut) as ros:
        found = variables(dut, ros.stage(Variant(env={"MINE": "x; y"})))
    assert (found["KEPT"], found["MINE"], found["ROS_DOMAIN_ID"]) == ("a  $b", "x; y", str(ros.domain))
    assert not found.keys() & {"INTRUDER", "LD_PRELOAD", "RMW_FASTRTPS_USE_QOS_FROM_XML", "CYCLONEDDS_URI"}


@needs("ros2")
def test_without_ros_distro_the_version_of_rcl_tells_the_distribution(dut, install):
    def installed(more):
        install("/opt/tros/setup.bash", more)
        return Ros(dut)

    assert installed("unset ROS_DISTRO").installation.distro == installed("").installation.distro
    index = "/opt/tros/share/ament_index/resource_index/packages"
    dut.run(f"mkdir -p {index} /opt/tros/share/rcl && touch {index}/rcl {index}/rmw_fastrtps_cpp")
    minimal = "unset ROS_DISTRO; export AMENT_PREFIX_PATH=/opt/tros"
    with pytest.raises(InvalidMeasurement, match=r"sets no ROS_DISTRO.*export ROS_DISTRO"):
        installed(minimal).stage()
    for version, distro in ("1.1.14", "foxy"), ("5.3.7", "humble"):
        dut.run(f"echo '  <version>{version}</version>' >/opt/tros/share/rcl/package.xml")
        with installed(minimal) as ros:
            found = variables(dut, ros.stage())
        assert (found["ROS_DISTRO"], found["ROS_LOCALHOST_ONLY"]) == (distro, "1")


@needs("ros2")
def test_a_setup_script_that_runs_su_is_not_left_waiting_for_a_password(dut, install):
    install("/opt/tros/setup.bash", "PATH=/opt/tros:$PATH; su; read -r password; export REACHED=yes")
    dut.run("echo 'touch /opt/tros/asked' >/opt/tros/su && chmod +x /opt/tros/su")
    assert Ros(dut).installation.environment["REACHED"] == "yes"
    assert "asked" not in dut.run("ls /opt/tros").stdout


@needs("ros2")
def test_only_the_segments_that_the_test_left_are_removed(dut):
    dut.run("touch /dev/shm/fastrtps_earlier")
    with Ros(dut) as ros:
        ros.run("cd /dev/shm && touch fastrtps_ab fastrtps_ab_el sem.fastrtps_port7_mutex mine")
    left = dut.run("cd /dev/shm && ls -d *fastrtps* mine && rm fastrtps_earlier mine").stdout.split()
    assert left == ["fastrtps_earlier", "mine"]


@needs("ros2")
def test_a_workload_without_the_fixture_is_told_so(dut):
    with pytest.raises(InputError, match="needs the `ros` fixture"):
        dut.measure(brief())


@pytest.mark.parametrize(
    ("distro", "local", "profile", "data_sharing"),
    [
        ("foxy", "ROS_LOCALHOST_ONLY", "FASTRTPS", False),
        ("humble", "ROS_LOCALHOST_ONLY", "FASTRTPS", True),
        ("jazzy", "ROS_AUTOMATIC_DISCOVERY_RANGE", "FASTRTPS", True),
        ("rolling", "ROS_AUTOMATIC_DISCOVERY_RANGE", "FASTDDS", True),
    ],
)
def test_each_distribution_gets_its_own_settings(distro, local, profile, data_sharing):
    def provide(variant, networked=False):
        installation = Installation("", {"ROS_DISTRO": distro}, {}, "")
        return middleware.provide(variant, "rmw_fastrtps_cpp", installation, networked=networked, processes=2)

    assert local in provide(Variant()).variables
    assert local not in provide(Variant(), networked=True).variables
    loaned = provide(Variant(transport="loaned"))
    assert ("<data_sharing>" in loaned.files[f"{profile}_DEFAULT_PROFILES_FILE"]) is data_sharing
    assert (middleware.QOS_FROM_XML in loaned.variables) is data_sharing


@pytest.mark.parametrize(
    ("distro", "processes", "highest"), [("humble", 2, 32), ("jazzy", 2, None), ("jazzy", 65, 119)]
)
def test_cyclone_dds_has_room_for_every_process(distro, processes, highest):
    installation = Installation("", {"ROS_DISTRO": distro}, {}, "")
    files = middleware.provide(Variant(), CYCLONE, installation, networked=False, processes=processes).files
    found = re.findall(r"<MaxAutoParticipantIndex>(\d+)", files.get("CYCLONEDDS_URI", ""))
    assert found == ([str(highest)] if highest else [])


def test_a_virtual_board_claims_what_the_named_installation_has(tmp_path, monkeypatch):
    index = tmp_path / "prefix/share/ament_index/resource_index/packages"
    index.mkdir(parents=True)
    for package in "rcl", "rclcpp":
        (index / package).touch()
    (tmp_path / "setup.bash").write_text(f"export AMENT_PREFIX_PATH={tmp_path}/prefix\n")
    monkeypatch.setenv(host_ros.VARIABLE, str(tmp_path / "setup.bash"))
    gained = VirtualBoard.derived_features({"ros": True}) - VirtualBoard.derived_features({})
    assert gained - {"tcmalloc", "jemalloc", "ros1"} == {"ros2", "rclcpp"}
    monkeypatch.setenv(host_ros.VARIABLE, str(tmp_path / "absent.bash"))
    with pytest.raises(InputError, match=r"absent\.bash, which does not set up ROS 2"):
        VirtualBoard.derived_features({"ros": True})


@needs("fastdds")
def test_the_suite_proves_zero_copy_beside_the_copy_and_skips_with_advice(project, request):
    project.place(dut=ros_target(), bare=target())
    suite = request.path.parents[3] / "tests/ros2"
    for name in "conftest.py", "budgets.yaml", "test_zero_copy.py":
        project.write(name, (suite / name).read_text())
    run = project.run("-k", "fastdds", allure=True)
    (name,) = (name for name in run.cases if "dut" in name)
    (skipped,) = (case for name, case in run.cases.items() if "bare" in name)
    assert (run.status, run.verdicts[name]) == (0, "pass")
    assert "zero-copy: Zero-copy is proven" in run.output
    assert dict(run.attachments(name))["comparison"].startswith(b"\x89PNG")
    assert "latency.mean, us" in run.allure[name]["descriptionHtml"]
    assert "HILBENCH_ROS_SETUP" in skipped.message


@needs("ros2")
def test_a_users_program_runs_in_the_tests_environment(dut, ros, tmp_path):
    (tmp_path / "node").write_text(
        '#!/bin/sh\npython3 -c "import rclpy" && echo "domain: $ROS_DOMAIN_ID$MORE"\n'
    )
    result = dut.measure(Program("./node", send=tmp_path / "node", ros=True, env={"MORE": ".5"}))
    assert result["domain"].value == ros.domain + 0.5
