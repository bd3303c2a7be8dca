"""hilbench on a real distribution: systemd, logind, PAM, sudo, OpenSSH and a disk.

The tests share one machine, because an emulated boot is slow. Each leaves it as it found it.
"""

import socket
import subprocess
from contextlib import closing, contextmanager

import pytest
import yaml
from labgrid import Environment

from hilbench import BoardFault
from hilbench.experiment import continuity
from hilbench.extend import Job
from hilbench.lab.config.desk import Desk
from hilbench.lab.config.targets import read_targets
from hilbench.lab.lab import Lab
from hilbench.virtual.qemu import debian_image
from hilbench.workloads import Boot
from hilbench.workloads.boot.attempt import STAGES
from support.project import Project
from support.workloads import Scripted, planned

PASSWORD = "hilbench"
PATIENCE = 300
SWAPPINESS = "/proc/sys/vm/swappiness"
CANDIDATE = {
    "install": [{"driver": "SSHDriver", "call": "put", "args": ["Image", "/var/tmp/Image"]}],
    "commands": [
        "mv /var/tmp/Image /boot/new",
        # The RT entry, with the new kernel and a word on its command line.
        "sed -i 's/^default .*/default rt/; s|/boot/rt$|/boot/new|; $s/$/ new/' /boot/extlinux/extlinux.conf",
    ],
    "expect": {"release": "*-rt-arm64", "command_line": "new", "files": {"/boot/new": "Image"}},
    "fallback": "standard",
}
DESK_SUITE = """
    import os
    import pytest
    from hilbench.workloads import Cyclictest

    @pytest.mark.hil_tune(sysctls={"vm.swappiness": 7}, irq_affinity={"uart-pl011": 0})
    def test_jitter(board, budget):
        result = board.measure(Cyclictest(duration="10 s", interval="100 ms", cpu=1))
        budget.check(result, "latency.max < 20 s")
        assert result.record.board.tuning["/proc/sys/vm/swappiness"] == "7"

    def test_killed_after_a_reboot(board):
        with board.journalled(undo="rm /etc/changed"), board.tuned(sysctls={"vm.swappiness": 8}):
            board.run("touch /etc/changed /tmp/marker")
            board.reboot()
            board.run("test -e /etc/changed && test ! -e /tmp/marker")
            os.kill(os.getpid(), 9)
"""


@pytest.fixture(scope="module")
def debian_lab(debian_place, tmp_path_factory):
    """places/debian.yaml, and a candidate that is Debian's RT kernel under another name."""
    folder = tmp_path_factory.mktemp("debian")
    place = yaml.safe_load(debian_place.read_text())
    systems = place["targets"]["debian"]["options"]["systems"]
    systems["candidate"] = CANDIDATE
    # Without it, only a reboot could show that no candidate is running.
    systems["standard"]["expect"]["release"] = "*[0-9]-arm64"
    (folder / "place.yaml").write_text(yaml.safe_dump(place, sort_keys=False))
    disk = f"{debian_image.image_folder() / debian_image.DISK}?offset=1048576"
    subprocess.run(["/sbin/debugfs", "-R", "dump /boot/rt Image", disk], cwd=folder, check=True)
    environment = Environment(str(folder / "place.yaml"))
    with closing(Lab(environment, read_targets(environment))) as lab:
        yield lab


@pytest.fixture(autouse=True)
def _stalls_are_tolerated(monkeypatch):
    """On a busy host the emulator stalls for seconds, which would rightly make a measurement invalid."""
    monkeypatch.setattr(continuity, "TOLERATED_SECONDS", PATIENCE)
    monkeypatch.setattr(continuity, "_LONGEST_DELAY", PATIENCE)


@pytest.fixture
def debian(debian_lab):
    yield debian_lab.take("debian")
    debian_lab.release()


def machine(board):
    return board.target.get_driver("VirtualDebianDriver")


def login(board, user):
    return f"{user}@127.0.0.1:{machine(board).service.port}"


@contextmanager
def at_desk(board, user, **options):
    """The same machine, as `--hil-ssh` reaches it: with no console and no power switch."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HILBENCH_PASSWORD", PASSWORD)
        environment = Desk(ssh=login(board, user)).environment()
    environment.config.data["targets"]["desk"]["drivers"]["SSHDriver"]["connection_timeout"] = 120.0
    with closing(Lab(environment, read_targets(environment, options))) as lab:
        yield lab.take("desk")


def ending_its_login(board):
    """Its job has the SSH server hang up, and goes on once logind has killed the rest of the login."""
    server, bystander = board.run(
        r"""session=$(sed -n 's/.*session-\(.*\)\.scope/\1/p' /proc/self/cgroup)
        loginctl show-session "$session" -p Leader --value
        setsid sh -c 'sleep 999 >/dev/null 2>&1 & echo $!'"""
    ).stdout.split()
    script = f"""sleep 2; kill $(ps -o pid= --ppid {server})
        [ $(id -u) != 0 ] || kill {server} 2>/dev/null
        while [ -e /proc/{bystander} ]; do sleep 0.5; done; sleep 1; echo outlived"""
    # The estimate only sets how long the host looks for the board.
    return planned(Job("job", ["sh", "-c", script]), seconds=120, open_ended=True)


def test_it_is_a_whole_system(debian):
    assert debian.run("systemctl is-system-running --wait", timeout=PATIENCE).stdout == "running\n"
    seen = debian.fingerprint
    assert (seen.os, seen.machine, seen.virtual, seen.realtime) == ("standard", "aarch64", True, False)
    assert debian.run("echo $SUDO_USER; id -u").stdout.split() == ["user", "0"]


def test_it_cannot_even_reach_a_server_on_the_host_s_loopback(debian):
    with socket.create_server(("127.0.0.1", 0)) as server:
        # This address is QEMU's own name for the host's loopback.
        knock = f"timeout 3 bash -c 'echo >/dev/tcp/10.0.2.2/{server.getsockname()[1]}'"
        assert debian.run(knock, check=False).status != 0
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("user", ["root", "user"])
def test_a_measurement_outlives_its_login(debian, user):
    with at_desk(debian, user) as desk:
        workload, outcomes = ending_its_login(desk)
        result = desk.measure(workload)
    assert outcomes[0].jobs["job"].text() == "outlived\n"
    assert any("was lost" in note for note in result.measurement.notes)


def test_without_root_it_cannot_and_says_why(debian):
    with (
        at_desk(debian, "user", sudo=False) as desk,
        pytest.raises(BoardFault, match="KillUserProcesses=yes"),
    ):
        desk.measure(ending_its_login(desk)[0])


def test_a_measurement_survives_a_pulled_cable(debian):
    cable = machine(debian)
    try:
        idle = debian.connection.idle
        with pytest.MonkeyPatch.context() as patch:
            # The host idles at each heartbeat, so the job has begun.
            patch.setattr(debian.connection, "idle", lambda: (cable.unplug(), patch.undo(), idle()))
            result = debian.measure(Scripted(script="sleep 20; echo 10 1", seconds=20))
    finally:
        cable.plug_in()
    assert any("restored over the serial console" in note for note in result.measurement.notes)


def test_the_desk_path_with_tuning_a_reboot_and_a_killed_run(debian_lab, tmp_path):
    board = debian_lab.take("debian")
    before, old_boot = board.run(f"cat {SWAPPINESS}").stdout, board.fingerprint.boot_id
    project = Project(tmp_path)
    project.variables["HILBENCH_PASSWORD"] = PASSWORD
    project.write("test_board.py", DESK_SUITE)
    options = ["-v", f"--hil-ssh={login(board, 'user')}", "--hil-reboot"]
    run = project.run(*options, place=None, timeout=1500)
    debian_lab.release()
    assert "test_jitter[desk] PASSED" in run.output
    assert run.status == -9
    board.connection.relink(PATIENCE)
    assert board.link.run(f"ls /etc/changed; cat {SWAPPINESS}", 60).stdout.split() == [b"/etc/changed", b"8"]

    board = debian_lab.take("debian")
    assert board.fingerprint.boot_id != old_boot
    assert board.run(f"test ! -e /etc/changed && cat {SWAPPINESS}").stdout == before
    debian_lab.release()


def test_a_candidate_kernel_and_its_boot_time(debian_lab):
    """It comes last, which spares the boot that would bring the standard kernel back."""
    board = debian_lab.take("debian", "candidate")
    result = board.measure(Boot(ready="systemctl is-active ssh", boots=1, timeout="15 min"))
    times = [result[f"boot.{stage}"].to("s") for stage in STAGES]
    print(dict(zip(STAGES, times, strict=True)))
    assert 0 < times[0] < times[1] < times[2] < times[3]
    # U-Boot waits two seconds for a key, and then systemd counts by the machine's own clock.
    microseconds = board.run("systemctl show ssh -p ActiveEnterTimestampMonotonic --value").stdout
    assert times[1] >= 2
    assert times[3] >= 2 + int(microseconds) / 1e6 > 2
    seen = board.measure(Scripted()).record.board
    assert (seen.os, seen.realtime, seen.boot_id) == ("candidate", True, result.record.board.boot_id)
    debian_lab.release()
