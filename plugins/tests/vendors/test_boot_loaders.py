"""The makers' U-Boots, and the systems of places/lab.yaml on them."""

import re
from contextlib import contextmanager

import pytest
import yaml

from hilbench import InvalidMeasurement
from hilbench.target.models import load_models
from hilbench.target.systems import System
from hilbench.virtual.site import firmware
from hilbench.virtual.vendors.images import IMAGES
from support import vendors
from support.lab import open_lab
from support.places import SERIAL_ONLY, target
from support.project import CHECKOUT

SHIPPED = yaml.safe_load((CHECKOUT / "places/lab.yaml").read_text())["targets"]


@contextmanager
def stand_in(folder, model, systems, uboot=None, **changed_files):
    described = [System(**each) for each in systems.values()]
    files = firmware.systems(described, None, load_models()[model], IMAGES[model])
    for path, (old, new) in changed_files.items():
        assert old in files[path]
        files[path] = files[path].replace(old, new)
    options = {"model": model, "systems": systems}
    place = target(without=("ShellDriver", "ShellStrategy"), model=model, files=files, options=options)
    place["drivers"]["BoardShellDriver"] = {"password": "hilbench"}
    place["drivers"] |= {"UBootDriver": uboot} if uboot else {}
    with open_lab(folder, dut=place) as lab:
        yield lab


def test_forlinxs_menu_is_left_even_if_it_waits_for_enter(tmp_path):
    by_line = {"/etc/bootloader": ("0) break", "0) read -r _; break")}
    with stand_in(tmp_path, "rk3568", SHIPPED["rk3568"]["options"]["systems"], **by_line) as lab:
        assert lab.take("dut", "oee-rt").fingerprint.realtime
        assert "0:Exit to console" in lab.console_logs()["dut"]


@pytest.mark.parametrize("key", ["\x03", " "])
def test_a_forlinx_uboot_that_asks_for_the_space_bar(tmp_path, key):
    as_on_its_desktop_image = {
        "/.board/firmware": ("CTRL+C", "Spacebar"),
        "/etc/bootloader": ("stopped=\n", "stopped= key=' '\n"),
    }
    systems = SHIPPED["rk3568"]["options"]["systems"]
    uboot = {"interrupt": key, "login_timeout": 60 if key == " " else 12}
    with stand_in(tmp_path, "rk3568", systems, uboot, **as_on_its_desktop_image) as lab:
        if key == " ":
            assert lab.take("dut", "oee-rt").fingerprint.realtime
        else:
            with pytest.raises(InvalidMeasurement, match=r"held '\\x03', and its banner asks for Spacebar"):
                lab.take("dut", "oee-rt")


def test_the_x5_goes_to_its_real_time_kernel_and_back(tmp_path):
    with stand_in(tmp_path, "rdk-x5", SHIPPED["rdk-x5"]["options"]["systems"]) as lab:
        assert "6.1.83-rt28" in lab.take("dut", "rt").fingerprint.kernel
        assert "\x1b7" in lab.console_logs()["dut"]  # its login asked for the terminal's size
        lab.release()
        assert lab.take("dut", "plain").fingerprint.kernel.split()[1] == "6.1.83"


def test_copying_a_kernel_over_the_x5s_only_standard_one_is_refused(tmp_path):
    systems = {
        "plain": {"commands": ["cp /boot/Image-plain /boot/Image"], "expect": {"realtime": False}},
        "rt": {"commands": ["cp /boot/Image-rt /boot/Image"], "expect": {"realtime": True}},
    }
    with stand_in(tmp_path, "rdk-x5", systems) as lab:
        with pytest.raises(InvalidMeasurement, match="the way back to plain needs /boot/Image-plain"):
            lab.take("dut", "rt")
        lab.release()
        lab.take("dut", "plain").run("cp -p /boot/Image /boot/Image-plain")
        lab.release()
        assert lab.take("dut", "rt").fingerprint.realtime


def test_no_shipped_system_overwrites_a_file_or_uboots_settings():
    for file in (CHECKOUT / "places").glob("*.yaml"):
        for place in yaml.load(file.read_text(), yaml.BaseLoader).get("targets", {}).values():
            for system in place.get("options", {}).get("systems", {}).values():
                assert not re.search(r"\b(cp|mv|dd|rm|ln)\b", str(system.get("commands"))), file
                assert "saveenv" not in str(system.get("uboot")), file


def test_a_uboot_without_the_hush_parser(tmp_path):
    files = vendors.uboot("Hobot>", " ", 1, has_hush=False) | vendors.KERNELS
    systems = {
        "rt": {"uboot": ["load Image", "boot rt"], "expect": {"realtime": True}},
        "typo": {"uboot": ["load missing", "boot plain"], "expect": {"realtime": False}},
    }
    place = target(without=SERIAL_ONLY, files=files, options={"model": "rdk-x3", "systems": systems})
    with open_lab(tmp_path, dut=place) as lab:
        assert lab.take("dut", "rt").fingerprint.realtime
        assert "\n$?\n" in lab.console_logs()["dut"]
        lab.release()
        with pytest.raises(InvalidMeasurement, match=r"`load missing` failed: \*\* File not found"):
            lab.take("dut", "typo")
