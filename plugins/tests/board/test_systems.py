"""Switching systems and gating candidates, against a simulated U-Boot and simulated kernels."""

import hashlib
from contextlib import contextmanager

import pytest

from hilbench import InputError, InvalidMeasurement
from hilbench.board.recognition import differences
from hilbench.target.options import Options
from hilbench.target.systems import Expectation
from support import vendors
from support.lab import open_lab
from support.places import SERIAL_ONLY, target

ROCKCHIP = vendors.uboot("=> ", r"\x03", 0) | vendors.KERNELS
RDK = vendors.uboot("Hobot>", " ", 1) | vendors.KERNELS
PLAIN = {"uboot": ["load Image", "boot plain"], "expect": {"realtime": False}}
RT = {"uboot": ["boot rt"], "expect": {"realtime": True}}
NO_STRATEGY = ("ShellStrategy",)


@contextmanager
def board_with(folder, systems, files=ROCKCHIP, without=(), patience=None, **options):
    """Yields a function that does what a test's set-up does."""
    options = {"model": "rk3568", "systems": systems, **options}
    with open_lab(
        folder, dut=target(without=without, patience=patience, files=files, options=options)
    ) as lab:

        def take(system=None):
            lab.release()
            return lab.take("dut", system)

        yield take


def boots(board):
    return board.run("cat /root/boots").stdout.split()


@pytest.mark.parametrize(
    ("model", "files", "without"),
    [("rk3568", ROCKCHIP, SERIAL_ONLY), ("rdk-x5", RDK, NO_STRATEGY)],
    ids=["rk3568", "rdk"],
)
def test_each_system_is_booted_through_uboot_once(tmp_path, model, files, without):
    with board_with(tmp_path, {"plain": PLAIN, "rt": RT}, files, without, model=model) as take:
        seen = [take(system).fingerprint for system in (None, "plain", "rt", "rt")]
        assert [(each.os, each.realtime) for each in seen] == [("plain", False)] * 2 + [("rt", True)] * 2
        assert boots(take("rt")) == ["plain", "rt"]


@pytest.mark.parametrize("without", [(), SERIAL_ONLY], ids=["ssh", "serial"])
def test_commands_and_a_reboot_then_jailhouse(tmp_path, without):
    choose = {"commands": ["echo rt >/root/default-kernel"]}
    systems = {
        "plain": {"commands": ["echo plain >/root/default-kernel"], "expect": {"realtime": False}},
        "cell": {
            **choose,
            "after_boot": ["echo 1 >/sys/devices/jailhouse/enabled"],
            "expect": {"realtime": True, "jailhouse": True},
        },
        "rt": {**choose, "expect": {"realtime": True}},
    }
    with board_with(tmp_path, systems, without=without) as take:
        assert take().fingerprint.os == "plain"
        assert take("cell").fingerprint.jailhouse == ("rk3568-openeuler on CPU 0-3",)
        assert take("rt").fingerprint.jailhouse == ()
        assert boots(take("rt")) == ["plain", "rt", "rt"]


@pytest.mark.parametrize(
    ("commands", "cause"),
    [
        (["boot plain"], "runs something else: its kernel is not PREEMPT_RT"),
        (["load missing", "boot rt"], "File not found"),
    ],
)
def test_a_switch_that_does_not_work_is_invalid(tmp_path, commands, cause):
    with board_with(tmp_path, {"plain": PLAIN, "rt": {**RT, "uboot": commands}}) as take:
        with pytest.raises(InvalidMeasurement, match=cause):
            take("rt")
        assert take("plain").fingerprint.os == "plain"


def candidate(kernel, **expect):
    install = [
        "echo $HILBENCH_BOARD >>installs",
        {"driver": "ShellDriver", "call": "run_check", "args": ["printf new >/root/Image"]},
    ]
    return {"install": install, "uboot": [f"boot {kernel}"], "expect": expect, "fallback": "plain"}


def test_a_candidate_is_installed_once_and_proven(tmp_path):
    (tmp_path / "Image").write_text("new")
    files = {"/root/Image": "Image", "/root/../root/Image": hashlib.sha256(b"new").hexdigest()}
    with board_with(
        tmp_path, {"plain": PLAIN, "mr": candidate("6.1-g1234", release="*-g1234", files=files)}
    ) as take:
        assert [take("mr").fingerprint.os for _ in range(2)] == ["mr", "mr"]
    assert (tmp_path / "installs").read_text() == "dut\n"


def test_a_file_beyond_the_output_limit_is_hashed_on_a_board_without_sha256sum(tmp_path, monkeypatch):
    monkeypatch.setenv("HILBENCH_MAX_OUTPUT", "1 MiB")
    with open_lab(tmp_path, dut=target(hide=["sha256sum"])) as lab:
        board = lab.take("dut")
        board.run("! command -v sha256sum && head -c 5000000 /dev/zero >/tmp/Image")
        for size, wrong in (5_000_000, 0), (4_999_999, 1):
            expect = Expectation(files={"/tmp/Image": hashlib.sha256(bytes(size)).hexdigest()})
            assert len(list(differences(board, expect, tmp_path))) == wrong


@pytest.mark.parametrize(
    ("system", "cause"),
    [
        (candidate("6.1-gold", release="*-g1234"), r"release is 6\.1-gold, not"),
        (candidate("rt", files={"/root/Image": hashlib.md5(b"newer").hexdigest()}), "Image has the hash"),
        (candidate("rt", build_id="ab" * 20), "build id is [0-9a-f]{40}|unknown"),
        (candidate("broken", release="broken"), "is unreachable"),
        ({**candidate("rt", release="*"), "install": ["exit 3"]}, "exited with status 3"),
    ],
    ids=["release", "file", "build id", "no boot", "no install"],
)
def test_a_bad_candidate_is_invalid_and_the_board_goes_back(tmp_path, system, cause):
    with board_with(tmp_path, {"plain": PLAIN, "mr": system}, without=SERIAL_ONLY, patience=8) as take:
        for _ in range(2):
            with pytest.raises(InvalidMeasurement, match=f"({cause}).*back on plain"):
                take("mr")
        assert boots(take("plain"))[-1] == "plain"


def test_a_candidate_is_never_taken_for_the_system_that_it_was_made_from(tmp_path):
    systems = {"rt": RT, "mr": {**candidate("6.1-g1234", release="*-g1234"), "fallback": "rt"}}
    with board_with(tmp_path, systems) as take:
        assert take("mr").fingerprint.realtime
        assert "5.10.0-rt62" in take("rt").fingerprint.kernel


def test_after_boot_runs_even_if_the_board_already_fits(tmp_path):
    systems = {"quiet": {"after_boot": ["echo >>/tmp/quiet"], "expect": {"realtime": False}}}
    with board_with(tmp_path, systems) as take:
        assert [take().run("wc -l </tmp/quiet").stdout for _ in range(2)] == ["1\n", "1\n"]


def test_a_desk_board_is_not_rebooted(tmp_path):
    with board_with(tmp_path, {"plain": PLAIN, "rt": RT}, may_reboot=False) as take:
        assert take("plain").fingerprint.os == "plain"
        with pytest.raises(InvalidMeasurement, match="--hil-reboot"):
            take("rt")
        assert boots(take("plain")) == ["plain"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"systems": {"rt": {"uboot": "rt"}}}, "expect"),
        ({"systems": {"rt": {"expect": {}}}}, "how to recognise"),
        ({"systems": {"rt": {"expect": {"real_time": True}}}}, "use realtime"),
        ({"systems": {"rt": {**RT, "install": ["make"]}}}, "must expect a 'release'"),
        ({"systems": {"rt": {**RT, "fallback": "good"}}}, "'good' is not one of its systems"),
        ({"sytems": {"rt": RT}, "os": "rt"}, "use systems"),
        ({"systems": {"a": {"expect": {"realtime": True}}, "b": {**RT, "fallback": "a"}}}, "needs 'uboot'"),
        ({"systems": {"rt": RT}, "os": "other"}, "'other' is not one of its systems"),
    ],
)
def test_a_system_that_could_not_be_verified_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        Options(**options)
