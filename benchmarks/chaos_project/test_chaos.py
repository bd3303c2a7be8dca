"""The tests of a chaos run. chaos.py copies this folder, and writes trials.json into it."""

import json
from contextlib import nullcontext
from pathlib import Path

import pytest

from hilbench.extend import Histogram, Job, Latency, Measurement, Plan, Series
from hilbench.workloads import Cyclictest, Ptsematest, Stress, Workload
from hilbench.workloads.ros2 import Node, Nodes, Topic

HERE = Path(__file__).parent
TRIALS = json.loads((HERE / "trials.json").read_text())


class Known(Workload):
    """It prints a known figure and exits with 0, even if the `tail` that stands for its work was killed."""

    tool = "known"

    number: int
    seconds: int

    def plan(self, board, needs):
        work = f"timeout {self.seconds} tail -qf /dev/null /trial-{self.number}."
        return Plan([Job("known", ["sh", "-c", f"{work}; echo {1000 + self.number}"])], self.seconds)

    def evaluate(self, outcome):
        value = int(outcome.jobs["known"].text())
        histogram = Histogram(counts={value: 1}, buckets=value + 1)
        series = Series(count=1, min=value, mean=value, max=value, histogram=histogram)
        return Measurement(tool=self.tool, latency=Latency(unit="us", series=(series,)))


@pytest.mark.hil_tune(governor="performance", sysctls={"vm.swappiness": 1})
@pytest.mark.parametrize("trial", TRIALS, ids=lambda trial: f"trial{trial['number']}")
def test_chaos(board, budget, trial, request):
    if found := board.run("ls -d /var/tmp/change-*", check=False).stdout:
        (HERE / f"found-by-{trial['number']}").write_text(found)
    if trial["tool"] == "node":
        request.getfixturevalue("ros").deploy(HERE / "nodes", prebuilt=True)
    load = Stress(cpu=1) if trial["loaded"] else None
    change = f"/var/tmp/change-{trial['number']}"
    with board.journalled(undo=f"rm -f {change}") if trial["journalled"] else nullcontext():
        if trial["journalled"]:
            board.run(["touch", change])
        result = board.measure(workload(**trial), load=load, window="2 s" if trial["windowed"] else None)
    budget.check(result, "latency.max < 10 s" if trial["meets_budget"] else "latency.max > 10 s")


def workload(tool, number, seconds, **_):
    if tool == "tail":
        return Known(number=number, seconds=seconds)
    if tool == "node":
        node = Node(package="chaos", executable="beat", parameters={"trial": number})
        return Nodes(start=[node], watch=[Topic(name="/beat", period="50 ms")], duration=f"{seconds} s")
    kind = Cyclictest if tool == "cyclictest" else Ptsematest
    return kind(duration=f"{seconds} s", interval=f"{10_000 + number} us")
