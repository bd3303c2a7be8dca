"""Output beyond the limit is refused, over each kind of link, and the board stays usable."""

import hashlib

import pytest

from hilbench import BoardFault, InputError, InvalidMeasurement
from hilbench.link import output_limit, transfer
from hilbench.workloads import CommandWorkload, Program
from hilbench.workloads.plan import Job
from support.lab import leftovers, open_lab
from support.places import SERIAL_ONLY, target
from support.workloads import Scripted, Windowed, planned

BOARDS = {"ssh": target(), "busybox-serial": target(without=SERIAL_ONLY, userland="busybox")}
FLOOD = "head -c 3145728 /dev/zero"
LIMIT = "the limit is 1 MiB; .* raise the limit with HILBENCH_MAX_OUTPUT"


class Flood(CommandWorkload):
    tool = "sh"

    def arguments(self):
        return ["-c", f"{FLOOD} >&2"]

    def parse(self, text):
        return {"fps": "1"}


@pytest.fixture(scope="module", params=BOARDS)
def dut(request, tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab"), dut=BOARDS[request.param]) as lab:
        yield lab.take("dut")


@pytest.fixture(autouse=True)
def low_limit(monkeypatch):
    monkeypatch.setenv(output_limit.VARIABLE, "1 MiB")


@pytest.mark.parametrize(
    ("workload", "options", "where"),
    [
        (Program(f"echo fps: 30; {FLOOD}"), {}, "stdout of echo"),
        (Program(f"{FLOOD} >log", output="log"), {}, "log of head"),
        (Flood(), {}, "stderr of sh"),
        (
            Scripted(),
            {"load": Program(f"{FLOOD} >&2; : >up; sleep 99", ready="[ -e up ]")},
            "stderr of head-load",
        ),
        (Windowed(script=f"sleep $1; {FLOOD}", seconds=4), {"window": "2 s"}, "stdout of scripted"),
    ],
    ids=["stdout", "file", "stderr", "load", "window"],
)
def test_a_measurement_is_invalid_and_none_of_its_output_is_copied(
    dut, workload, options, where, monkeypatch
):
    sizes, unpack = [], transfer.unpack
    monkeypatch.setattr(transfer, "unpack", lambda output: (sizes.append(len(output)), unpack(output))[1])
    with pytest.raises(InvalidMeasurement, match=f"with 3.0 MiB in the {where}, and {LIMIT}") as refusal:
        dut.measure(workload, **options)
    assert not isinstance(refusal.value, BoardFault)
    assert max(sizes) < 1000
    assert not leftovers(dut)


def test_a_job_that_bounds_its_own_file_may_raise_the_limit(dut):
    workload, outcomes = planned(Job("big", FLOOD.split(), extra_output=3 * 2**20))
    dut.measure(workload)
    assert outcomes[0].jobs["big"].files["stdout"] == bytes(3 * 2**20)


@pytest.mark.parametrize("command", [FLOOD, f"{FLOOD} >&2"])
def test_a_command_is_refused_though_its_status_is_not_checked(dut, command):
    with pytest.raises(InvalidMeasurement, match=f"`head .*` on dut printed too much, and {LIMIT}"):
        dut.run(command, check=False)
    assert len(dut.run("head -c 1048576 /dev/zero").stdout) == 2**20


@pytest.mark.parametrize("size", [4096, 4097, 8192, 10_000])
def test_a_file_comes_whole_in_pieces(dut, size, tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "_PIECE", 4096)
    digest = dut.run(f"head -c {size} /dev/urandom >/tmp/big; md5sum </tmp/big").stdout
    dut.get("/tmp/big", tmp_path)
    assert hashlib.md5((tmp_path / "big").read_bytes()).hexdigest() == digest[:32]


@pytest.mark.parametrize("setting", ["64", "lots", "1 kB", "5 s"])
def test_a_limit_that_is_no_size_is_refused(setting, monkeypatch):
    monkeypatch.setenv(output_limit.VARIABLE, setting)
    with pytest.raises(InputError, match=r"^HILBENCH_MAX_OUTPUT"):
        output_limit.most_bytes()
