"""Packages are built on the board once, and found again by their content."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.workloads.ros2 import Ros
from support.ros import needs

pytestmark = needs("ros2")

INDEX = "share/ament_index/resource_index/packages"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HILBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def package(tmp_path):
    """Writes a package whose program prints a word. Each test's differs, as they share a board."""

    def write(name="hello", word="one", depend=None, folder=None, more=""):
        folder = tmp_path / (folder or f"it's {name}")
        folder.mkdir(parents=True, exist_ok=True)
        needed = f"<depend>{depend}</depend>" if depend else ""
        (folder / "package.xml").write_text(f"<package><name>{name}</name>{needed}</package>")
        (folder / name).write_text(f"#!/bin/sh\necho {word} # {tmp_path}\n")
        (folder / "CMakeLists.txt").write_text(
            f"cmake_minimum_required(VERSION 3.12)\nproject({name} NONE)\n{more}\n"
            f"install(PROGRAMS {name} DESTINATION lib/{name})\ninstall(FILES {name} DESTINATION {INDEX})\n"
        )
        return folder

    return write


def says(ros, name="hello"):
    return ros.run([ros.executable(name, name)]).stdout.strip()


def forget(ros, deployed):
    ros.site.run(["rm", "-r", deployed.prefix.removesuffix("/install")])


def test_a_reboot_that_clears_the_board_loses_no_package(ros, dut, package):
    ros.deploy(package(word="below", folder="below"))
    top = ros.deploy(package(word="on top"))
    assert says(ros) == "on top"
    dut.reboot(power=True)
    dut.run(["test", "!", "-e", top.prefix])
    assert says(ros) == "on top"
    assert [each.origin for each in ros.deployed] == ["cache", "cache"]
    package(word="edited")
    dut.reboot(power=True)
    with pytest.raises(InvalidMeasurement, match="have changed since they were deployed"):
        says(ros)


def test_only_a_change_builds_again(ros, package):
    first = ros.deploy(package())
    again = ros.deploy(package())
    forget(ros, first)
    restored = ros.deploy(package())
    assert [each.origin for each in (first, again, restored)] == ["built", "board", "cache"]
    assert (restored.digest, says(ros)) == (first.digest, "one")
    changed = ros.deploy(package(word="two"))
    assert (changed.origin, says(ros)) == ("built", "two")
    assert changed.digest != first.digest
    ros.deploy(package(word="one"))
    assert says(ros) == "one"


def test_a_damaged_or_unwritable_cache_costs_only_a_build(ros, package, cache):
    forget(ros, ros.deploy(package()))
    (kept,) = cache.rglob("*.tar.gz")
    kept.write_bytes(kept.read_bytes()[:-9])
    rebuilt = ros.deploy(package())
    forget(ros, rebuilt)
    shutil.rmtree(cache)
    cache.write_text("in the way")
    assert (rebuilt.origin, ros.deploy(package()).origin, says(ros)) == ("built", "built", "one")


def test_the_builds_that_were_used_longest_ago_are_dropped(ros, package, cache):
    stale = "for n in $(seq 10 30); do mkdir -p old$n && touch -t 2001010100$n old$n/whole; done"
    ros.site.run(f"mkdir -p {ros.site.workdir}/ros2 && cd {ros.site.workdir}/ros2 && {stale}")
    (cache / "ros2").mkdir(parents=True)
    for number in range(60):
        (cache / f"ros2/old{number}.tar.gz").touch()
    forget(ros, ros.deploy(package()))
    kept = ros.site.run(f"cd {ros.site.workdir}/ros2 && ls -d */whole && rm -r old*").stdout.split()
    assert (len(kept), "old30/whole" in kept, "old10/whole" in kept) == (11, True, False)
    assert (len(list(cache.rglob("*.tar.gz"))), ros.deploy(package()).origin) == (50, "cache")


def test_parallel_runs_build_once(dut, package):
    folder, sites = package(), [dut, dut.peer]
    with ThreadPoolExecutor() as pool:
        origins = pool.map(lambda site: Ros(site).deploy(folder).origin, sites)
    assert sorted(origins) == ["built", "cache"]


def test_a_workspace_is_built_in_order_without_its_old_builds(ros, package, tmp_path):
    needs_base = "find_file(base zbase PATH_SUFFIXES ../lib/zbase lib/zbase REQUIRED)"
    package("app", "top", depend="zbase", folder="ws/src/app", more=needs_base)
    package("zbase", folder="ws/src/deep/zbase")
    (package("app", "stale", folder="ws/install/app").parent / "COLCON_IGNORE").touch()
    ros.deploy(tmp_path / "ws")
    assert (says(ros, "app"), says(ros, "zbase")) == ("top", "one")


@pytest.fixture
def workspace(package, tmp_path):
    package("base", folder="ws/src/base")
    package("middle", depend="base", folder="ws/src/middle")
    package("top", depend="middle", folder="ws/src/top")
    package("apart", folder="ws/src/apart", more='file(APPEND apart "echo ${EXTRA}")')
    return tmp_path / "ws"


def test_a_change_rebuilds_only_the_package_and_its_dependants(ros, package, workspace):
    first = ros.deploy(workspace)
    assert sorted(first.built) == ["apart", "base", "middle", "top"]
    package("middle", "two", depend="base", folder="ws/src/middle")
    second = ros.deploy(workspace)
    assert (second.built, says(ros, "middle"), says(ros, "apart")) == (("middle", "top"), "two", "one")
    assert ros.site.run([f"{first.prefix}/lib/middle/middle"]).stdout == "one\n"

    ros.site.run(["rm", "-r", f"{ros.site.workdir}/ros2/parts", second.prefix.removesuffix("/install")])
    restored = ros.deploy(workspace)
    assert (restored.origin, restored.built, says(ros, "middle")) == ("cache", (), "two")
    (workspace / "shared.cmake").write_text("# Any package may include this file.")
    assert ros.deploy(workspace, packages=["base"]).built == ("base",)


def test_a_selection_brings_what_it_depends_on_and_cmake_gets_its_arguments(ros, workspace):
    manifest = workspace / "src/apart/package.xml"
    manifest.write_text("<package><name>apart</name><exec_depend>base</exec_depend></package>")
    chosen = ros.deploy(workspace, packages=["apart"], cmake_arguments=["-DEXTRA=a  b"])
    assert (chosen.built, says(ros, "apart")) == (("apart", "base"), "one\na b")
    assert chosen.identity.endswith(f"{chosen.digest}, and was built with '-DEXTRA=a  b'")
    with pytest.raises(InvalidMeasurement, match="has no package top"):
        ros.executable("top", "top")
    ros.deploy(workspace, packages=["apart"], cmake_arguments=["-DEXTRA=c"])
    assert says(ros, "apart") == "one\nc"
    with pytest.raises(InputError, match="has no package 'midle'; did you mean 'middle'"):
        ros.deploy(workspace, packages=["midle"])
    with pytest.raises(InputError, match="cmake_arguments must be a list"):
        ros.deploy(workspace, cmake_arguments="-DEXTRA=c")
    with pytest.raises(InputError, match="would have no effect"):
        ros.deploy(workspace, packages=["top"], prebuilt=True)


def test_a_prebuilt_folder_is_copied(ros, package, cache, tmp_path):
    forget(ros, ros.deploy(package()))
    (tmp_path / "install").mkdir()
    subprocess.run(["tar", "-xf", next(cache.rglob("*.tar.gz"))], cwd=tmp_path / "install", check=True)
    assert (ros.deploy(tmp_path / "install", prebuilt=True).origin, says(ros)) == ("prebuilt", "one")


def test_a_failed_build_is_invalid_each_time(ros, package):
    for _ in range(2):
        with pytest.raises(InvalidMeasurement, match=r"(?s)does not build on dut.*no such luck"):
            ros.deploy(package(more='message(FATAL_ERROR "no such luck")'))


def test_what_is_no_package_is_refused(ros, package, tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        ros.deploy(tmp_path / "absent")
    with pytest.raises(InputError, match=r"holds no package\.xml"):
        ros.deploy(tmp_path)
    with pytest.raises(InputError, match="is no install folder"):
        ros.deploy(package(), prebuilt=True)
    with pytest.raises(InputError, match="depend on each other"):
        ros.deploy(package(depend="hello"))
    (package() / "loop").symlink_to(tmp_path)
    with pytest.raises(InputError, match="links to a folder that holds it"):
        ros.deploy(package())
    with pytest.raises(InvalidMeasurement, match="has no package hello"):
        ros.executable("hello", "hello")
