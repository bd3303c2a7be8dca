"""Commands, files and a measurement, over each kind of link and userland."""

import random

import pytest

from hilbench import BoardFault, CommandFailed, InputError, InvalidMeasurement
from hilbench.workloads import Stress
from support.lab import leftovers, open_lab
from support.places import SERIAL_ONLY, SSH_ONLY, target
from support.workloads import Scripted

BOARDS = {
    "ssh": target(),
    "serial": target(without=SERIAL_ONLY),
    "busybox-ssh": target(without=SSH_ONLY, userland="busybox", tools=["stress"]),
    "busybox-serial": target(without=SERIAL_ONLY, userland="busybox", tools=["stress"]),
}
AWKWARD = "a b\t'\"$(echo no) `x` \\n ; * -n µ\n#%s!"


@pytest.fixture(scope="module", params=BOARDS)
def dut(request, tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab"), dut=BOARDS[request.param]) as lab:
        yield lab.take("dut")


def test_output_and_status_come_back_apart(dut):
    done = dut.run("printf out; printf err >&2; exit 255", check=False)
    assert (done.status, done.stdout, done.stderr) == (255, "out", "err")


def test_a_failing_command_raises_with_its_message(dut):
    with pytest.raises(CommandFailed, match="status 3: broken"):
        dut.run("echo broken >&2; exit 3")


def test_arguments_stay_text(dut):
    assert dut.run(["printf", "%s", AWKWARD]).stdout == AWKWARD


def test_output_that_is_not_utf8_is_kept(dut):
    assert dut.run(r"printf 'a\304\343b'").stdout == r"a\xc4\xe3b"


def test_a_long_command_does_not_wedge_the_shell(dut):
    text = random.Random(1).randbytes(4000).hex()
    assert dut.run(["echo", text]).stdout == text + "\n"


def test_a_command_may_leave_a_process_in_the_background(dut):
    pid = dut.run("sleep 100 & echo $!", timeout=30).stdout.strip()
    assert dut.run(["kill", pid]).status == 0


def test_what_a_command_left_running_cannot_print_into_a_later_reply(dut):
    dut.run("(sleep 0.3; echo late; echo late >&2) &")
    reply = dut.link.query("sleep 0.6; echo mine", 20)
    assert (reply.stdout, reply.stderr) == (b"mine\n", b"")


@pytest.mark.parametrize("slip", ["x=1; cd /proc; exit 3", "x=1; exec >/dev/null; false"])
def test_a_query_does_not_affect_the_next(dut, slip):
    before = dut.link.query('echo "$x $PWD"', 20)
    assert dut.link.query(slip, 20).status != 0
    assert dut.link.query('echo "$x $PWD"', 20) == before


def test_a_timeout_kills_the_command_and_frees_the_link(dut):
    with pytest.raises(BoardFault, match="no answer within 1 s"):
        dut.run("setsid sleep 4711 & sleep 4711", timeout=1)
    assert dut.run("grep -ls '471[1]' /proc/[0-9]*/cmdline", check=False).stdout == ""


@pytest.mark.parametrize("size", [0, 20_000])
def test_a_file_makes_the_round_trip(dut, tmp_path, size):
    data = random.Random(2).randbytes(size)
    (tmp_path / "up").write_bytes(data)
    (tmp_path / "up").chmod(0o750)
    remote = "/tmp/new folder/it's $x"
    dut.put(tmp_path / "up", remote)
    dut.get(remote, tmp_path / "down")
    assert (tmp_path / "down").read_bytes() == data
    assert dut.run(["stat", "-c", "%a", remote]).stdout == "750\n"


def test_a_folder_is_copied_whole(dut, tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "b").write_text("deep")
    dut.put(tmp_path, "/tmp/tree")
    assert dut.run("cat /tmp/tree/a/b; ls -A /tmp/tree").stdout == "deepa\n"


def test_copies_that_cannot_be_made_say_why(dut, tmp_path):
    (tmp_path / "kept").write_text("old")
    with pytest.raises(BoardFault, match="cannot read /nothing"):
        dut.get("/nothing", tmp_path / "kept")
    assert (tmp_path / "kept").read_text() == "old"
    with pytest.raises(BoardFault, match="cannot write /proc/x"):
        dut.put(tmp_path / "kept", "/proc/x")
    with pytest.raises(InputError, match="no such file"):
        dut.put(tmp_path / "absent", "/tmp/x")


def test_a_measurement_under_load(dut):
    workload = Scripted(script="sleep 1; echo 7 3", seconds=1)
    result = dut.measure(workload, load=Stress(cpu=1, hdd=1, hdd_bytes="1 MiB"))
    assert result["latency.count"].value == 3
    assert result.record.board.virtual
    assert {"same boot", "full length", "load at work"} <= {check.name for check in result.measurement.checks}
    assert leftovers(dut) == []


def test_a_failed_measurement_leaves_nothing(dut):
    with pytest.raises(InvalidMeasurement, match=r"scripted on dut failed .*exit status 4.*: oh dear"):
        dut.measure(Scripted(script="setsid sleep 99 & echo oh dear >&2; exit 4"), load=Stress(cpu=1))
    assert leftovers(dut) == []
