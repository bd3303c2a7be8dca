"""A short chaos run, and the proof that its oracle can object."""

import subprocess
import sys

import pytest

from support.project import CHECKOUT

BENCHMARKS = CHECKOUT / "benchmarks"


def test_a_short_chaos_run():
    command = [sys.executable, BENCHMARKS / "chaos.py", "--measurements=16", "--boards=4", "--seed=1"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "16 measurements on 4 virtual boards" in done.stdout


@pytest.mark.parametrize(
    ("fault", "meets_budget", "verdicts", "objection"),
    [
        ("cut_power", True, ["pass"], "FALSE PASS"),
        ("demote", True, ["pass"], "FALSE PASS"),
        ("none", True, ["invalid"], "lost result"),
        ("none", False, ["pass"], "FALSE PASS"),
        ("drop_ssh", True, ["invalid"], "lost result"),
        ("hang", True, [], "lost result"),
        ("hang", True, ["invalid", "invalid"], "lost result"),
        ("none", True, ["pass"], "has 0 records"),
    ],
)
def test_the_oracle_objects(monkeypatch, fault, meets_budget, verdicts, objection):
    monkeypatch.syspath_prepend(BENCHMARKS)
    import chaos_oracle as oracle

    trial = oracle.Trial(0, 3, "tail", False, meets_budget, fault, 1)
    sighting = oracle.Sighting("pool-1", absent=0, first=0.1, last=5, struck=2.8, spoiled_until=4.9)
    results = oracle.Results({0: verdicts}, {0: verdicts}, {0: verdicts}, {})
    assert objection in next(oracle.judge_results([trial], [(0, sighting)], results, 1))
