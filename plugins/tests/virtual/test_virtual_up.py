"""`hilbench virtual`, with labgrid's real coordinator and exporter."""

import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from hilbench import InputError
from hilbench.virtual.site import VirtualLab
from support.processes import family_of, is_running, ordinary_python
from support.project import CHECKOUT
from support.stock_board import running

VIRTUAL = ["-m", "hilbench.cli", "virtual"]
CLEANS_UP = """
import signal, subprocess, sys, time
def leave(*_):
    sys.exit(7 + subprocess.call([sys.executable, "-m", "labgrid.remote.client", "places"]))
signal.signal(signal.SIGTERM, leave)
print("running", flush=True)
time.sleep(300)
"""


def virtual(*arguments, python=(sys.executable,), **options):
    command = [*python, *VIRTUAL, *arguments]
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300, **options
    )
    print(done.stdout, done.stderr)
    return done


def test_the_shipped_lab_file_runs_the_board_suite(project):
    shutil.copytree(CHECKOUT / "places", project.folder / "places")
    shutil.copytree(CHECKOUT / "tests/rt", project.folder / "tests")
    project.prefix = [sys.executable, *VIRTUAL, "up", "--"]
    # Forlinx's menu and a console alone, then the RDK's U-Boot and SSH.
    names = ["test_scheduling_jitter[oee-rt-jailhouse-rk3568]", "test_scheduling_jitter[rt-rdk-x5]"]
    chosen = [f"tests/test_scheduling.py::{name}" for name in names]
    run = project.run(*chosen, place="places/lab.yaml", allure=True)
    assert (run.status, run.verdicts) == (0, dict.fromkeys(names, "pass"))
    boards = [run.records(name)[0]["board"] for name in names]
    assert [(each["place"][:-2], each["os"], each["virtual"]) for each in boards] == [
        ("rk3568", "oee-rt-jailhouse", True),
        ("rdk-x5", "rt", True),
    ]


def test_an_ordinary_user_leaves_a_lab_running_joins_it_and_ends_it():
    name = f"--name=test-{secrets.token_hex(4)}"
    with ordinary_python() as python:
        try:
            assert virtual("up", name, "--boards=1", python=python).returncode == 0
            assert "already up" in virtual("up", name, "--boards=1", python=python).stderr
            script = 'id -u; ip -json route; "$0" -m labgrid.remote.client places; echo "$PYTEST_ADDOPTS"'
            inside = virtual("run", name, "sh", "-c", script, python[-1], python=python)
            user, routes, place, option = inside.stdout.splitlines()
            assert (user, place.split()[0]) == ("65534", "pool-1")
            # The one route leads to the board, so an address in a place file leads nowhere.
            assert [route["dev"] for route in json.loads(routes)] == ["port1"]
        finally:
            assert virtual("down", name, python=python).returncode == 0
    assert not Path(option.partition("=")[2]).parent.exists()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_the_lab_outlasts_its_commands_clean_up_and_nothing_outlasts_the_lab(how, eventually):
    name = f"test-{secrets.token_hex(4)}"
    command = [
        sys.executable,
        *VIRTUAL,
        "up",
        f"--name={name}",
        "--boards=1",
        sys.executable,
        "-c",
        CLEANS_UP,
    ]
    with running(command, stdout=subprocess.PIPE, text=True) as owner:
        assert owner.stdout.readline() == "running\n"
        lab, family = VirtualLab(name), family_of(owner.pid)
        with pytest.raises(InputError, match="no place 'typo'; it has pool-1"):
            lab.inject("typo", "hang")
        if how == signal.SIGTERM:
            owner.terminate()
            assert owner.wait(60) == 7
            assert not lab.folder.exists()
        else:
            os.killpg(owner.pid, how)
    eventually(lambda: not lab.folder.exists() and not any(map(is_running, family)))


def test_a_missing_file_is_bad_usage(tmp_path):
    done = virtual("up", "true", cwd=tmp_path)
    assert (done.returncode, "there is no places/lab.yaml here" in done.stderr) == (2, True)
