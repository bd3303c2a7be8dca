"""Real U-Boot, real kernels and BusyBox, over serial alone. The emulated latencies mean nothing."""

import json
import re

import pytest

from support.project import Project

SUITE = """
    import pytest
    from hilbench.workloads import Cyclictest
    from support.workloads import Scripted

    @pytest.mark.hil_systems("standard", "rt")
    def test_image_is_bare(board):
        assert board.link.kind == "the serial console"
        assert board.run("command -v cyclictest || ls /lib", check=False).status != 0
        assert board.run("ls /sys/class/net").stdout.split() == ["lo"]

    # Sending cyclictest over the emulated line takes minutes, so only one system gets it.
    @pytest.mark.hil_systems("standard", "rt")
    def test_jitter(board, budget, hil_system):
        cyclictest = Cyclictest(duration="10 s", interval="100 ms", cpu=1)
        result = board.measure(cyclictest if hil_system == "rt" else Scripted())
        budget.check(result, "latency.max < 5 s")

    @pytest.mark.hil_systems("rt")
    @pytest.mark.xfail(strict=True)
    def test_spike(board, budget):
        board.run("touch /tmp/traced")
        board.measure(Cyclictest(duration="1 min", interval="500 ms", cpu=1), stop_on="latency.max < 2 us")

    @pytest.mark.hil_systems("rt")
    def test_tracing_is_undone(board):
        assert "debugfs" not in board.run("cat /tmp/traced /proc/mounts").stdout
        state = "mount -t tracefs tracefs /root; cd /root; cat set_event trace_clock; cd /; umount /root"
        assert board.run(f"cd /; {state}").stdout.startswith("[local] ")
"""
SYSTEMS = ("standard", "rt")


@pytest.fixture(scope="module")
def run(qemu_place, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("qemu"))
    project.write("test_board.py", SUITE)
    (project.folder / "consoles").mkdir()
    done = project.run("--lg-log=consoles", place=qemu_place, allure=True, timeout=1500)
    done.console = "".join(log.read_text(errors="replace") for log in project.folder.glob("consoles/*"))
    return done


def record_on(run, system):
    (name,) = [name for name in run.cases if re.fullmatch(rf"test_jitter\[.*\b{system}\b.*\]", name)]
    assert run.verdicts[name] == "pass"
    (record,) = run.records(name)
    return record


def test_every_test_passes_on_both_systems(run):
    assert run.status == 0
    assert sorted(case.outcome for case in run.cases.values()) == ["passed"] * 5 + ["skipped"]


def test_the_kernels_own_trace_accounts_for_a_whole_sample(run):
    (name,) = [name for name in run.cases if name.startswith("test_spike")]
    assert run.verdicts[name] == "fail"
    trace = json.loads(dict(run.attachments(name))["kernel trace for Perfetto"])
    (spike,) = [event for event in trace["traceEvents"] if " on CPU 1: " in event["name"]]
    assert spike["dur"] == run.records(name)[0]["measurement"]["latency"]["series"][0]["max"]
    assert "cannot be attributed" not in spike["name"]


@pytest.mark.parametrize("system", SYSTEMS)
def test_each_record_names_the_kernel_that_ran(run, system):
    board = record_on(run, system)["board"]
    assert (board["os"], board["machine"], board["virtual"]) == (system, "aarch64", True)
    assert ("PREEMPT_RT" in board["kernel"]) is (system == "rt")
    assert f"Linux version {board['kernel'].split()[1]} " in run.console


def test_cyclictest_came_from_the_bundle(run):
    assert re.search(r"/tmp/hilbench-0/tools/\S+/cyclictest ", record_on(run, "rt")["commands"]["cyclictest"])


def test_each_system_boots_once_and_the_standard_one_first(run):
    releases = re.findall(r"\] Linux version (\S+)", run.console)
    assert ["-rt-" in release for release in releases] == [False, True]
