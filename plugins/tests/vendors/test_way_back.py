"""What is checked before a switch of system, against real files."""

import pytest

from hilbench import InvalidMeasurement
from hilbench.board.switching import way_back
from hilbench.board.switching.copies import Copy, leading_copies
from hilbench.target.options import Options
from support import vendors
from support.lab import open_lab
from support.places import SSH_ONLY, target

TO_RT, TO_PLAIN = "cp /boot/Image-rt /boot/Image", "cp /boot/Image-plain /boot/Image"
NEW = {"release": "new"}


@pytest.fixture(scope="module")
def module_lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab"), dut=target(without=SSH_ONLY, userland="busybox")) as lab:
        yield lab


@pytest.fixture
def refusal(dut, monkeypatch):
    """Why the switch from the first system to the second is refused, on a board with Image and Image-rt."""

    def check(plain, other, preparation=":", **options):
        dut.run(f"rm -rf /boot; mkdir /boot; cd /boot; echo std >Image; echo rtk >Image-rt; {preparation}")
        systems = {"plain": {"expect": {"realtime": False}, **plain}, "other": {"expect": NEW, **other}}
        monkeypatch.setattr(dut, "settings", Options(systems=systems))
        try:
            way_back.check(dut, "other", **options)
        except way_back.SwitchRefused as error:
            return str(error)
        return None

    return check


@pytest.mark.parametrize(
    ("back", "commands", "preparation", "cause"),
    [
        ([TO_PLAIN], [TO_RT], ":", "the way back to plain needs /boot/Image-plain"),
        ([TO_PLAIN], [TO_RT], "echo old >Image-plain", "overwrite /boot/Image, of which"),
        ([TO_PLAIN], [TO_RT], "ln -s Image Image-plain", "overwrite /boot/Image,"),
        ([TO_PLAIN], [TO_RT], "ln Image Image-plain", "overwrite /boot/Image,"),
        ([TO_PLAIN], [TO_RT], "mv Image Image-plain; ln -s Image-plain Image", "overwrite /boot/Image,"),
        ([TO_PLAIN], [TO_RT], "cp Image Image-plain; rm Image-rt", "it needs /boot/Image-rt"),
        (None, ["sudo ln -sf Image-rt /boot/Image && sync"], ":", "overwrite /boot/Image,"),
        (None, ["cp /boot/rt/Image /boot/"], "mkdir rt; mv Image-rt rt/Image", "overwrite /boot/,"),
    ],
)
def test_a_switch_that_could_not_be_taken_back(refusal, back, commands, preparation, cause):
    assert cause in refusal({"commands": back}, {"commands": commands}, preparation)


@pytest.mark.parametrize(
    ("back", "commands", "preparation"),
    [
        ([TO_PLAIN], [TO_RT], "cp Image Image-plain"),
        ([TO_PLAIN], [f"cp -n /boot/Image /boot/Image-plain; {TO_RT}"], ":"),
        ([TO_PLAIN], ["[ -e /boot/Image-plain ] || cp /boot/Image /boot/Image-plain", TO_RT], ":"),
        (["cp /root/Image /boot/Image"], [TO_RT], "cp Image /root/"),
        (["mount /dev/sda1 /mnt", "cp /mnt/Image /boot/Image"], ["fw_setenv kernel rt"], ":"),
        (None, ["ln -sf Image-rt /boot/Image"], "mv Image Image-plain; ln -s Image-plain Image"),
    ],
)
def test_a_switch_that_loses_nothing(refusal, back, commands, preparation):
    assert refusal({"commands": back}, {"commands": commands}, preparation) is None


def test_a_candidate(refusal):
    plain = {"commands": [TO_PLAIN]}

    def candidate(path):
        return {"install": [putting(path)], "commands": [f"cp {path} /boot/Image"], "fallback": "plain"}

    saved = "cp Image Image-plain"
    assert refusal(plain, candidate("/boot/new"), saved, before_install=True) is None
    assert refusal(plain, candidate("/boot/new"), f"{saved}; echo 1 >Image; echo 2 >new") is None
    assert "needs /boot/Image-plain" in refusal(plain, candidate("/boot/new"), before_install=True)
    overwriting = candidate("/boot/Image-plain")
    assert "install step would overwrite" in refusal(plain, overwriting, saved, before_install=True)


def putting(path):
    return {"driver": "SSHDriver", "call": "put", "args": ["build/Image", path]}


@pytest.mark.parametrize(
    "plain",
    [
        {"uboot": ["run bootcmd"], "needs": ["/boot/Image"]},
        {"uboot": ["setenv imagefile Image; run bootcmd"]},
        {"uboot": ["load mmc 0:8 $kernel_addr_r /boot/Image", "booti"]},
        {"uboot": ["load mmc 0:1 $kernel_addr_r /Image", "booti"]},
    ],
)
def test_the_kernel_that_uboot_goes_back_to_is_never_overwritten(refusal, plain, monkeypatch):
    monkeypatch.setattr(way_back, "_require_uboot", lambda *_: None)
    for other in (
        {"commands": [TO_RT]},
        {"install": [putting("/boot/new")], "commands": ["cp /boot/new /boot/Image"]},
        {"install": [putting("/boot/Image")], "uboot": ["boot"]},
        {"install": [putting("/boot/")], "uboot": ["boot"]},
    ):
        said = refusal(plain, other, "cp Image Image.saved", before_install="install" in other)
        assert "overwrite /boot/Image, which the way back to plain needs" in said
    beside = {"install": [putting("/boot/new/Image")], "commands": ["cp /boot/new/Image /boot/Image-new"]}
    assert refusal(plain, beside, before_install=True) is None


def test_a_way_back_may_need_the_file_that_it_puts_back(refusal):
    plain = {"commands": [TO_PLAIN], "needs": ["/boot/Image"]}
    assert refusal(plain, {"commands": [TO_RT]}, "cp Image Image-plain") is None


def test_a_candidate_spares_the_default_system_as_well_as_its_fallback(dut, monkeypatch):
    systems = {
        "plain": {"commands": ["true"], "needs": ["/boot/Image"], "expect": {"realtime": False}},
        "rt": {"commands": ["true"], "expect": {"realtime": True}},
        "new": {"install": [putting("/boot/Image")], "commands": ["true"], "expect": NEW, "fallback": "rt"},
    }
    monkeypatch.setattr(dut, "settings", Options(systems=systems))
    with pytest.raises(way_back.SwitchRefused, match="the way back to plain needs"):
        way_back.check(dut, "new", before_install=True)


def test_a_way_back_through_uboot_needs_a_console(refusal):
    assert "leads through U-Boot" in refusal({"uboot": ["boot"]}, {"commands": ["true"]})


def test_a_refused_switch_changes_nothing_and_reboots_nothing(tmp_path):
    systems = {
        "plain": {"uboot": ["boot plain"], "needs": ["/boot/Image"], "expect": {"realtime": False}},
        "new": {"install": ["touch installed"], "uboot": ["boot new"], "expect": NEW, "fallback": "plain"},
    }
    files = vendors.uboot("=> ", r"\x03", 0) | vendors.KERNELS
    with open_lab(tmp_path, dut=target(files=files, options={"model": "rk3568", "systems": systems})) as lab:
        board = lab.take("dut")
        lab.release()
        with pytest.raises(InvalidMeasurement, match=r"back to plain needs /boot/Image.*was not begun"):
            lab.take("dut", "new")
        assert board.run("cat /root/boots").stdout == "plain\n"
    assert not (tmp_path / "installed").exists()


@pytest.mark.parametrize(
    ("command", "copies"),
    [
        ("cp -af '/boot/my kernel' /boot/Image", [Copy("/boot/my kernel", "/boot/Image")]),
        ("cat /a >/b\nsync", [Copy("/a", "/b")]),
        ("dd if=/a of=/b bs=1M", [Copy("/a", "/b")]),
        ("install -m 644 /a /b", [Copy("/a", "/b", replaces_a_link=True)]),
        ("cp -t /a /b", []),
        ("cp /boot/Image-$(uname -r) /b", []),
        ("cp /a /b || true", []),
        ("cd /boot && cp a b", []),
        ("cp '/a /b", []),
    ],
)
def test_what_a_command_copies(command, copies):
    assert leading_copies([command]) == copies
