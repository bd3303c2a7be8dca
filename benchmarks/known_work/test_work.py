"""Comparisons of a program whose work is known. `comparison.py` runs them, and reads what they write."""

import json
import os
import time
from contextlib import nullcontext, suppress
from pathlib import Path

import pytest

from hilbench import InvalidMeasurement
from hilbench.workloads import Program

STEPS = 125_000
SETTINGS = json.loads(os.environ["KNOWN_WORK"])
each_step = pytest.mark.parametrize("more", SETTINGS["steps"])


def work(more):
    return Program(f"./work {round(STEPS * (1 + more))}", send="work")


def log(**facts):
    with Path("rounds.jsonl").open("a") as file:
        print(json.dumps(facts), file=file)


@each_step
def test_recording(board, more):
    def side(name, workload):
        """An invalid measurement is noted and taken again, so that the recording goes on."""
        began, result, tries = time.monotonic(), None, 0
        while result is None:
            tries += 1
            with suppress(InvalidMeasurement) if tries < 5 else nullcontext():
                result = board.measure(workload)
        figures = {metric: result[metric].to("ms") for metric in SETTINGS["metrics"]}
        log(more=more, side=name, seconds=time.monotonic() - began, figures=figures, valid=tries == 1)
        return result

    board.compare(
        lambda: side("base", work(0)),
        lambda: side("candidate", work(more)),
        rounds=10**6,  # no look comes before the time limit
        until="change(cpu_time) < 0 %",
        time_limit=f"{SETTINGS['minutes']} min",
    )


@each_step
@pytest.mark.parametrize("metric", SETTINGS["metrics"])
def test_whole(board, budget, metric, more):
    limit = f"change({metric}) < {SETTINGS['limit']}"
    result = board.compare(work(0), work(more), until=limit, time_limit=f"{SETTINGS['seconds']} s")
    budget.check(result, limit)
