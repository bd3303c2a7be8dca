"""Each setting of VirtualBoard changes the board, and a bad one is named."""

import shutil
import tempfile

import pytest

from hilbench.errors import BoardFault, InputError
from hilbench.virtual import VirtualBoard, host


def test_a_busybox_board_has_applets_and_the_named_tools_alone(bench):
    lab = bench(userland="busybox", tools=["cyclictest"], hide=["awk"]).boot()
    assert lab.run("readlink -f /bin/sh").endswith("/busybox")
    assert "cyclictest V" in lab.run("cyclictest --help || true")
    assert [lab.status(program) for program in ("bash", "stress", "awk")] == [127] * 3


def test_a_hidden_program_is_not_found_and_the_rest_work(bench):
    lab = bench(hide=["cyclictest"]).boot()
    assert lab.status("cyclictest") == lab.status("/usr/bin/cyclictest") == 127
    assert lab.status("stress --version && echo | awk 1") == 0


@pytest.mark.skipif(not shutil.which("gcc", path="/usr/bin"), reason="needs gcc")
@pytest.mark.parametrize("hide", [[], ["stress"]])
def test_the_hosts_compiler_works(bench, hide):
    build = "cd /tmp && echo 'int main(void) { return 42; }' >a.c && cc a.c && ./a.out"
    assert bench(hide=hide).boot().status(build) == 42


def test_sched_fifo_can_be_refused(bench):
    lab = bench(realtime=False).boot()
    assert "not permitted" in lab.run("chrt -f 1 true 2>&1 || true")
    assert "realtime: false" in lab.run("cat /etc/hilbench-virtual")


def test_extra_folders_are_read_only_and_on_the_path_of_both_logins(bench, tmp_path):
    tools = tmp_path / "my $tools"
    tools.mkdir()
    (tools / "greet").write_text("#!/bin/sh\necho hello\n")
    (tools / "greet").chmod(0o755)
    lab = bench(folders=[str(tools)], path=[str(tools)]).boot()
    assert lab.run("greet") == "hello"
    assert lab.driver("ShellDriver").run_check("greet") == ["hello"]
    assert "Read-only" in lab.run(f"touch '{tools}/new' 2>&1 || true")


def test_sizes_are_bounded(bench):
    lab = bench(memory_mib=100, disk_mib=8, shm_mib=2).boot()
    assert lab.run("grep MemTotal /proc/meminfo").split() == ["MemTotal:", "102400", "kB"]
    assert lab.run("df -m --output=size /tmp /var/tmp /dev/shm").split()[1:] == ["8", "8", "2"]
    assert "No space left" in lab.run("head -c 3M /dev/zero 2>&1 >/dev/shm/big || true")


def test_claims_follow_the_host_and_the_settings(tmp_path):
    assert {"iperf3", "stress-ng"} <= VirtualBoard.derived_features({})
    assert "iperf3" not in VirtualBoard.derived_features({"hide": ["iperf3"]})
    assert VirtualBoard.derived_features({"userland": "busybox", "tools": ["iperf3"]}) == {"iperf3"}
    (tmp_path / "perf").touch(0o755)
    stand_in = {"userland": "busybox", "folders": [str(tmp_path)], "path": [str(tmp_path)]}
    assert VirtualBoard.derived_features(stand_in) == {"perf"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"userland": "toybox"}, "userland: .*'host' or 'busybox'"),
        ({"hide": "stress"}, "hide: .*list"),
        ({"folders": ["/no/such/folder"]}, "folders: .*/no/such/folder"),
        ({"folders": ["."]}, "folders: .*absolute"),
        ({"path": ["bin"]}, "path: .*'bin'"),
        ({"shm_mib": 0}, "shm_mib: .*greater than 0"),
        ({"address": "board"}, "address: .*IPv4"),
        ({"userland": "busybox", "tools": ["no-such-tool"], "powered": True}, "no-such-tool.*install it"),
    ],
)
def test_a_bad_setting_is_named(bench, settings, message):
    with pytest.raises(InputError, match=message):
        bench(**settings).driver("SerialDriver")


def test_a_missing_program_names_its_package(bench, monkeypatch):
    find = host.find_program
    monkeypatch.setattr(host, "find_program", lambda name, *at: None if name == "bwrap" else find(name, *at))
    with pytest.raises(BoardFault, match="apt-get install bubblewrap"):
        bench().driver("SerialDriver")


def test_forbidden_namespaces_name_the_remedy(bench, monkeypatch, tmp_path):
    refusal = "unshare: write failed /proc/self/uid_map: Operation not permitted"
    (tmp_path / "unshare").write_text(f"#!/bin/sh\necho '{refusal}' >&2; exit 1\n")
    (tmp_path / "unshare").chmod(0o755)
    monkeypatch.setitem(host.ENVIRONMENT, "PATH", str(tmp_path))
    with pytest.raises(BoardFault, match=r"uid_map.*apparmor_restrict_unprivileged_userns=0"):
        bench().driver("SerialDriver")


def test_an_awkward_temporary_folder_does_not_break_ssh(bench, monkeypatch, tmp_path):
    awkward = tmp_path / ("a long name " * 9)
    awkward.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(awkward))
    assert bench().boot().run("echo up") == "up"
