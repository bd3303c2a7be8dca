"""The host's disk fills during a run. It is a small tmpfs in a private mount namespace."""

import os
import re
import shlex
import sqlite3
import subprocess
from contextlib import closing

import pytest

from support.places import SSH_ONLY, target

TESTS = """
import os, pytest
from support.workloads import Scripted

@pytest.mark.parametrize("turn", ["before", "filling"])
def test_it(board, budget, turn):
    if turn == "filling":
        os.system("cat /dev/zero >disk/filler")
    budget.check(board.measure(Scripted()), "latency.max < 1 ms")
"""


def test_a_full_disk_is_a_clear_error_that_damages_nothing_stored(project):
    project.place(dut=target(without=SSH_ONLY))
    project.write("test_it.py", TESTS)
    (project.folder / "disk").mkdir()
    reports = ["--alluredir=disk/allure", "--junitxml=disk/junit.xml", "--hil-history=disk/history.db"]
    run = shlex.join(project.command(*reports, "-n1"))
    script = f"mount -t tmpfs -o size=2m disk disk && {run}; status=$?; cp -r disk kept; exit $status"
    done = subprocess.run(
        ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else []), "sh", "-c", script],
        cwd=project.folder,
        env={**project.environment, "TMPDIR": str(project.folder)},
        capture_output=True,
        text=True,
    )
    output = done.stdout + done.stderr
    assert done.returncode == pytest.ExitCode.INTERNAL_ERROR, output
    assert "2 passed" in output
    assert "Traceback" not in output
    assert re.search("the disk is full, .*the Allure results in .*disk/allure; the JUnit file", output), (
        output
    )
    assert any(
        "test_it[before" in path.read_text() for path in project.folder.glob("kept/allure/*-result.json")
    )
    for history in project.folder.glob("**/history.db"):
        with closing(sqlite3.connect(history)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
