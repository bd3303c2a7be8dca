"""How often the regression gate raises a false alarm, and how often it catches a step at once.

First on seeded synthetic histories, then on the virtual lab's own run-to-run noise: each run is a pytest
process with a fresh board, and is held against those before it, as it is and made worse.
Usage: regression_gate.py [RUNS]. Without RUNS it replays the figures in regression_gate.json.
With it, it measures anew and replaces them; 130 runs take about ten minutes.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "plugins/tests"))
from hilbench.history.regression.baseline import Rule, resolution
from hilbench.history.regression.trend import Point
from hilbench.history.run import Run
from hilbench.history.store import History
from support.noise import METRICS, RUNS, STEP, replayed, synthetic_rates
from support.project import Project

SUITE = """
from hilbench.workloads import Cyclictest, Ptsematest, Signaltest

def test_jitter(board):
    board.measure(Cyclictest(duration="1 s"))

def test_signal(board):
    board.measure(Signaltest(loops=500))

def test_mutex(board):
    board.measure(Ptsematest(duration="1 s"))
"""
KEPT = Path(__file__).with_suffix(".json")
FOLLOWED = ("latency.mean", "latency.p50", "latency.p99", "latency.max")


def synthetic():
    print("Synthetic: 3 % normal noise, 30 baseline runs, 10,000 runs of a suite of 50 metrics")
    for name, worse in (("higher is worse", 1), ("lower is worse", -1)):
        alarms, caught = synthetic_rates(suites=1000, runs_each=10, worse=worse)
        print(f"  {name}: false alarm in {alarms:.2%} of runs, 20 % step caught in {caught:.1%}")


def measure(runs):
    """Each metric's valid figures, in the order measured."""
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        project.write("test_noise.py", SUITE)
        for number in range(runs):
            print(f"run {number + 1} of {runs}", end="\r", file=sys.stderr)
            command = project.command("--hil-measure-only")
            subprocess.run(command, cwd=folder, env=project.environment, capture_output=True, check=False)
        series = {}
        with History(project.folder / "reports/history.db") as history:
            for run in history.runs():
                for account in history.accounts(run):
                    for record in account["records"]:
                        for metric in FOLLOWED:
                            if trend := history.trend(record.id, metric, last=1):
                                series.setdefault(f"{account['test']} {metric}", []).append(
                                    trend.points[0].value
                                )
        return series


def virtual_lab(series):
    """Runs after the first 30 count. One that fails stays out of the baseline, as in a gated history."""
    print("Virtual lab. These figures describe a host, not any hardware.")
    print(
        f"  {'metric':26} {'median':>9} {'noise':>6} {'runs':>5} {'false alarms':>13} caught: 20 %, twofold"
    )
    totals, red = Counter(), set()
    for name, values in series.items():
        gate, counts = replayed([], rule=Rule(step=resolution(values))), Counter()
        for number, value in enumerate(values):
            is_alarm = gate.baseline.is_ready and gate.is_regression(value)
            if number >= RUNS:
                step, twofold = (gate.is_regression(value * factor) for factor in (1 + STEP, 2))
                counts.update(runs=1, alarms=int(is_alarm), step=int(step), twofold=int(twofold))
                red |= {number} if is_alarm else set()
            gate.take(Point(Run(), "", value, regressed=is_alarm))
        noise = statistics.stdev(values) / statistics.mean(values)
        figures = "{runs:5} {alarms:13} {step:12} {twofold:8}".format_map(counts)
        print(f"  {name:26} {statistics.median(values):6.4g} us {noise:6.0%} {figures}")
        totals += counts
    alarms, step, twofold = (totals[name] / totals["runs"] for name in ("alarms", "step", "twofold"))
    runs = max(map(len, series.values())) - RUNS
    print(
        f"  false alarms: {alarms:.2%} a metric; in {len(red)} of {runs} runs of these {len(series)} metrics"
    )
    print(f"  that would be {1 - (1 - alarms) ** METRICS:.0%} of runs for {METRICS} independent ones")
    print(f"  caught at once: a 20 % step in {step:.1%}, a twofold one in {twofold:.1%}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        if int(sys.argv[1]) <= RUNS:
            sys.exit(f"the baseline alone takes {RUNS} runs; ask for more")
        KEPT.write_text(json.dumps(measure(int(sys.argv[1]))) + "\n")
    synthetic()
    virtual_lab(json.loads(KEPT.read_text()))
