"""The QEMU machine's power, and what is said when it cannot start."""

import subprocess
import time
from pathlib import Path

import pytest
from labgrid import Environment

from hilbench.errors import BoardFault
from hilbench.virtual.qemu import busybox_image
from support.project import CHECKOUT

WAITS_IN_UBOOT = """
    import time
    from labgrid import Environment

    def test_waits():
        target = Environment({place!r}).get_target("qemu")
        target.get_driver("VirtualQEMUDriver").on()
        target.get_driver("UBootDriver")
        print("at the prompt", flush=True)
        time.sleep(600)
"""


@pytest.fixture
def machine(qemu_place):
    target = Environment(str(qemu_place)).get_target("qemu")
    yield target.get_driver("VirtualQEMUDriver", activate=False)
    target.cleanup()


def children(parent):
    listing = subprocess.run(
        ["ps", "-o", "pid=,comm=", "--ppid", str(parent)], capture_output=True, text=True
    )
    return dict(line.split(None, 1) for line in listing.stdout.splitlines())


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_it_runs_only_between_on_and_off(machine):
    machine.target.activate(machine)
    assert not machine.get()
    for _ in range(2):
        machine.on()
        machine.expect("U-Boot 20", timeout=120)
        assert machine.monitor_command("query-status")["running"]
        process = machine._child
        machine.off()
        assert not machine.get()
        assert not is_alive(process.pid)


def test_it_runs_on_while_nobody_reads_its_console(machine):
    machine.target.activate(machine)
    machine.on()
    machine.target.get_driver("UBootDriver")
    machine.sendline("md.b 40000000 400; poweroff")
    machine._child.wait(120)
    machine.expect("400003f0:")


def test_a_qemu_that_cannot_start_says_why(machine):
    machine.cpu = "no-such-cpu"
    machine.target.activate(machine)
    with pytest.raises(BoardFault, match=r"QEMU did not start: .*no-such-cpu"):
        machine.on()
    assert not machine.get()


def test_an_image_from_other_files_is_out_of_date(machine, monkeypatch):
    monkeypatch.setattr(busybox_image, "_own_files", lambda: {"init": b"another version"})
    with pytest.raises(BoardFault, match="run `hilbench qemu build`"):
        machine.target.activate(machine)


def test_a_missing_image_is_an_error_that_names_the_command(project, tmp_path, monkeypatch):
    monkeypatch.setenv("HILBENCH_CACHE", str(tmp_path / "empty"))
    project.write("test_board.py", "def test_anything(board): pass")
    run = project.run(place=CHECKOUT / "places" / "qemu.yaml")
    (case,) = run.cases.values()
    assert (run.status, case.verdict) == (1, "invalid")
    assert "run `hilbench qemu build`" in case.message


def test_nothing_is_left_after_kill_9(qemu_place, project, tmp_path):
    project.write("test_wait.py", WAITS_IN_UBOOT.format(place=str(qemu_place)))
    (temporary := tmp_path / "temporary").mkdir()
    with subprocess.Popen(
        project.command("-s", place=None),
        cwd=project.folder,
        env=project.environment | {"TMPDIR": str(temporary)},
        stdout=subprocess.PIPE,
        text=True,
    ) as run:
        try:
            assert any("at the prompt" in line for line in run.stdout)
            started = children(run.pid)
        finally:
            run.kill()
    assert any(name.startswith("qemu-system") for name in started.values())
    deadline = time.monotonic() + 30
    while any(map(is_alive, started)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(map(is_alive, started))
    assert list(temporary.iterdir()) == []
