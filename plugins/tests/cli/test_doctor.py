import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from labgrid import Environment, target_factory

from hilbench.lab.config.targets import read_targets
from hilbench.target.models import load_models
from support import vendors
from support.places import target, write_place
from support.project import CHECKOUT

RT_GROUPS = {"/opt/board/bin/zcat": "#!/bin/sh\necho CONFIG_RT_GROUP_SCHED=y\n"}


def doctor(*arguments):
    done = subprocess.run(
        [Path(sys.executable).with_name("hilbench"), "doctor", *arguments], capture_output=True, text=True
    )
    return done.returncode, done.stdout + done.stderr


def faults(output):
    return {line[9:21].strip(): line[22:] for line in output.splitlines() if line.startswith("  FAULT")}


def test_the_virtual_lab_is_sound():
    status, output = doctor("--lg-env", CHECKOUT / "places/virtual.yaml", "--hil-board", "virtual-2")
    assert (status, faults(output)) == (0, {})
    for line in (
        "link         SSH",
        "link         the serial console",
        "SCHED_FIFO   allowed",
        "virtual-1 at",
    ):
        assert line in output


def test_each_fault_comes_with_its_remedy(tmp_path, monkeypatch):
    monkeypatch.setenv("HILBENCH_CACHE", str(tmp_path))
    files = vendors.RDK_X5 | vendors.zone(1, "thermal-cpu", 91, 95) | RT_GROUPS
    sick = target(files=files, realtime=False, hide=["stress"], ssh=False)
    sick["drivers"]["VirtualSSHDriver"]["connection_timeout"] = 1.0
    status, output = doctor(
        "--lg-env", write_place(tmp_path / "place.yaml", dead=target(boots=False, patience=1), sick=sick)
    )
    found = faults(output)
    assert (status, list(found)) == (1, ["boot", "link", "SCHED_FIFO", "stress", "heat"])
    assert found["SCHED_FIFO"].index("realtime: false") < found["SCHED_FIFO"].index("sched_rt_runtime_us=-1")
    assert "hilbench bundle" in found["stress"]


def test_without_a_board_it_is_bad_usage(monkeypatch):
    monkeypatch.delenv("LG_ENV", raising=False)
    status, output = doctor()
    assert (status, "--hil-ssh" in output) == (2, True)


@pytest.mark.parametrize("name", ["lab", "desk"])
def test_the_example_places_are_well_formed(name):
    """They are only read: nothing may contact an example address."""
    places = read_targets(Environment(str(CHECKOUT / f"places/{name}.yaml")))
    for place in places.values():
        assert place.is_board
        assert place.settings.model in load_models()
        for kind, instances in target_factory.normalize_config(place.config)[1].items():
            known = {field.name for field in target_factory.drivers[kind].__attrs_attrs__}
            assert all(set(arguments) <= known for arguments, _ in instances.values())


def test_the_example_exporter_has_each_models_baud_rate():
    groups = yaml.safe_load((CHECKOUT / "places/exporter.yaml").read_text())
    speeds = {name.rpartition("-")[0]: group["USBSerialPort"]["speed"] for name, group in groups.items()}
    usual = {name: model.baud for name, model in load_models().items() if name != "generic"}
    # openEuler's image for the RK3568 differs from Rockchip's.
    assert speeds == usual | {"rk3568": 115200}


def test_the_report_has_what_a_model_is_written_from_and_no_password(tmp_path):
    dmesg = "#!/bin/sh\necho 'Command line: quiet wifi.psk=\"own words\" password=Unheard0f Kn0wn-one'\n"
    files = vendors.RDK_X5 | vendors.zone(1, "thermal-cpu", 50, 95) | {"/opt/board/bin/dmesg": dmesg}
    new = target(files=files, options={"sudo_password": "Kn0wn-one"})
    place = write_place(tmp_path / "place.yaml", new=new, dead=target(boots=False, patience=1))
    doctor("--lg-env", place, "--report", tmp_path / "report.txt")
    reached, dead = (tmp_path / "report.txt").read_text().split("# dead\n")
    for fact in (
        "base/model: D-Robotics RDK X5",
        "thermal_zone1/type: thermal-cpu",
        "thermal_zone1/trip_point_0_temp: ",
        "ShellDriver prompt=",
        " login: ",
        "BusyBox v",
        "ok     link",
        "Command line: quiet",
    ):
        assert fact in reached
    assert [secret for secret in ("own words", "Unheard0f", "Kn0wn-one") if secret in reached] == []
    assert "md5sum" not in reached.partition("## console")[2].partition("## system")[0]
    assert "FAULT  boot" in dead
    assert "could not be reached" in dead


def test_a_report_that_cannot_be_written_is_refused_first(tmp_path):
    status, output = doctor("--lg-env", CHECKOUT / "places/virtual.yaml", "--report", tmp_path / "no/file")
    assert (status, "no/file" in output, "link" in output) == (2, True, False)
