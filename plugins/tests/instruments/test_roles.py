"""An instrument role that another package adds."""

import pytest
import yaml
from labgrid import Environment

from hilbench.errors import InputError
from hilbench.lab.config.roles import driver_class, instrument_roles
from hilbench.lab.config.targets import read_targets
from support.holding import Runs
from support.places import SSH_ONLY, target

DRIVER = """
import attr
from labgrid import target_factory
from labgrid.driver import Driver

def log(event):
    with open("events", "a") as file:
        print(event, file=file)

@target_factory.reg_driver
@attr.s(eq=False)
class WattmeterDriver(Driver):
    identity = "Acme W1"

    def __attrs_post_init__(self):
        super().__attrs_post_init__()
        log("built")

    def on_activate(self):
        log("opened")

    def on_deactivate(self):
        log("closed")

    def watts(self):
        return 2.5
"""
TESTS = """
import pytest
from acme_wattmeter import log
from hilbench import InputError
from hilbench.extend import Job, Measurement, Plan
from hilbench.measurement.quantity import parse_quantity
from hilbench.lab.locking import host_locks
from hilbench.workloads import Workload

class Watts(Workload):
    tool = "watts"

    def plan(self, board, needs):
        log(f"workload read {board.instrument('wattmeter').watts()}")
        return Plan([Job("idle", ["true"])], 0)

    def evaluate(self, outcome):
        return Measurement(tool=self.tool, values={"lost": parse_quantity("0")})

def is_locked():
    return any(each.title == "watts" and each.is_held for each in host_locks.requests())

@pytest.mark.hil_needs("wattmeter")
def test_power(board, budget):
    log(f"locked {is_locked()}")
    log(f"test read {board.instrument('wattmeter').watts()}")
    budget.check(board.measure(Watts()), "lost == 0")

def test_afterwards(board):
    assert not is_locked()
    with pytest.raises(InputError, match="no instrument role 'wat'; use generator, meter, .*wattmeter"):
        board.instrument("wat")
    with pytest.raises(InputError, match=f"{board.name} has no meter; name its target"):
        board.instrument("meter")
"""


def install(folder, entry):
    (folder / "acme-1.dist-info").mkdir()
    (folder / "acme-1.dist-info/METADATA").write_text("Name: acme\nVersion: 1\n")
    (folder / "acme-1.dist-info/entry_points.txt").write_text(f"[hilbench.instruments]\n{entry}\n")


def test_it_is_locked_with_the_board_built_late_and_closed_after_the_test(tmp_path, monkeypatch):
    install(tmp_path, "wattmeter = acme_wattmeter:WattmeterDriver")
    (tmp_path / "acme_wattmeter.py").write_text(DRIVER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    targets = {
        "wired": target(SSH_ONLY, options={"wattmeter": "watts"}),
        "bare": target(SSH_ONLY),
        "watts": {"drivers": {"WattmeterDriver": {}}},
    }
    with Runs(tmp_path) as runs:
        described = {"imports": ["hilbench.virtual", "acme_wattmeter"], "targets": targets}
        (tmp_path / "place.yaml").write_text(yaml.safe_dump(described))
        runs.write("test_gated.py", TESTS)
        run = runs.run(timeout=280)
        events = (tmp_path / "events").read_text().splitlines()
        _, diagnosis = runs.hilbench("doctor", "--lg-env=place.yaml", "--hil-board=wired")
    assert {name: case.outcome for name, case in run.cases.items()} == {
        "test_power[wired]": "passed",
        "test_power[bare]": "skipped",
        "test_afterwards[wired]": "passed",
        "test_afterwards[bare]": "passed",
    }
    assert events == ["locked True", "built", "opened", "test read 2.5", "workload read 2.5", "closed"]
    assert "wattmeter    Acme W1" in diagnosis


def test_its_option_must_name_another_target(tmp_path, monkeypatch):
    install(tmp_path, "wattmeter = acme_wattmeter:WattmeterDriver")
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "place.yaml").write_text("targets: {dut: {options: {wattmeter: wats}}, watts: {}}")
    with pytest.raises(InputError, match="the wattmeter of dut cannot be 'wats'; choose from watts"):
        read_targets(Environment(str(tmp_path / "place.yaml")))


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ("wattmeter = acme_missing:Driver", "cannot be loaded from acme_missing:Driver: No module"),
        ("wattmeter = json:Missing", "cannot be loaded from json:Missing"),
        ("wattmeter = json", "must name the class of a labgrid driver"),
        ("meter = json:JSONDecoder", "cannot have the instrument role 'meter'"),
    ],
)
def test_a_bad_entry_point_is_named(tmp_path, monkeypatch, entry, complaint):
    install(tmp_path, entry)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match=complaint):
        driver_class(instrument_roles()["wattmeter"])
