"""Runs behind a real coordinator, where a slot is not always the same board."""

import json
import sqlite3
from contextlib import closing

import pytest

from hilbench.virtual.site import VirtualLab
from support.parallel import by, diary, overlap

DRIVERS = {"NetworkPowerDriver": {"delay": 0.1}, "SSHDriver": {}}
PLACE = {
    "targets": {
        "pool": {"drivers": DRIVERS, "options": {"tags": {"board": "x"}, "slots": 1}},
        "main": {"resources": {"RemotePlace": {"name": "shelf"}}, "drivers": DRIVERS},
    }
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    file = tmp_path_factory.mktemp("lab") / "place.yaml"
    file.write_text(json.dumps(PLACE))
    with VirtualLab.start(file) as lab:
        yield lab


@pytest.fixture
def project(project, lab):
    project.prefix = lab.enter
    project.write("place.yaml", json.dumps(PLACE))
    return project


def test_a_comparison_goes_back_to_its_board_after_a_crash(project):
    project.write(
        "test_it.py",
        """
        import os, pytest

        @pytest.mark.xdist_group("compared")
        @pytest.mark.parametrize("n", range(3))
        def test_it(board, work, note, n):
            work()
            note(place=board.fingerprint.place)
            if n == 1:
                os._exit(9)
        """,
    )
    run = project.run("-n", "auto", "--hil-board", "pool")
    assert list(run.verdicts.values()) == ["pass", "invalid", "pass"]
    places = [entry["place"] for entry in diary(project) if "place" in entry]
    assert places == places[:1] * 3


def test_labgrids_own_target_is_held_in_a_mixed_run_and_xdist_leaves_the_same_history(project):
    project.write(
        "test_it.py",
        """
        import time, pytest

        @pytest.mark.parametrize("limit", ["1 ms", "1 ns"])
        def test_ours(work, limit):
            work(0.2, f"latency.max < {limit}")

        @pytest.mark.parametrize("n", range(2))
        def test_stock(target, note, n):
            start = time.time()
            assert target.get_resource("RemotePlace").name == "shelf"
            target.get_driver("SSHDriver").run_check("sleep 0.2")
            note(board="main", start=start, end=time.time())
        """,
    )
    # labgrid's `env` builds every target of the file.
    project.write("place.yaml", json.dumps({"targets": {"main": PLACE["targets"]["main"]}}))
    histories = []
    for number, workers in enumerate([(), ("-n", "2", "--dist", "worksteal")]):
        run = project.run(f"--hil-history={number}.db", *workers)
        assert [case.outcome for case in run.cases.values()] == ["passed", "failure", "passed", "passed"]
        with closing(sqlite3.connect(project.folder / f"{number}.db")) as history:
            histories.append(
                history.execute(
                    "SELECT nodeid, board, tests.verdict, context, place, os, metric, value, results.verdict"
                    " FROM tests JOIN records ON records.test = tests.id JOIN results ON record = records.id"
                    " JOIN subjects ON subject = subjects.id ORDER BY nodeid, metric"
                ).fetchall()
            )
    assert histories[0] == histories[1] != []
    assert not overlap(by("board", diary(project))["main"])
