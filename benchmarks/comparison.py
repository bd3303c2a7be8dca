"""How often `board.compare` errs on the virtual lab's real noise, with a program whose work is known.

It records real rounds, and replays every 60 s stretch of them through the code that decides. A stretch
begins at each round, and wraps around at the end. Then it makes one whole run of each case.
Given a folder that has a recording, it only replays that one.

Run: python benchmarks/comparison.py [MINUTES_FOR_EACH_CASE] [FOLDER]
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import fmean, median, stdev

from hilbench.budget.judge import judge
from hilbench.budget.limit import parse_limit
from hilbench.experiment.repeating.turns import Turns
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.quantity import Quantity
from hilbench.text import columns

HERE = Path(__file__).resolve().parent
STEPS, METRICS = (0, 0.2), ("cpu_time", "frame.p50", "frame.mean")
SECONDS, LIMIT, FIRST_LOOK = 60, "10 %", 10
PACE = 0.75
"""Seconds for each measurement, in a second replay that leaves out how long a busy host took for it."""


def run_tests(folder, minutes, *arguments):
    settings = {"steps": STEPS, "metrics": METRICS, "minutes": minutes, "limit": LIMIT, "seconds": SECONDS}
    command = [sys.executable, "-m", "pytest", "-q", "--tb=no", "--hil-no-history", *arguments]
    command += [f"--lg-env={HERE}/beside_plain/place.yaml", "-c", HERE / "beside_plain/pytest.ini"]
    command += [f"--rootdir={HERE}", HERE / "known_work"]
    environment = os.environ | {"KNOWN_WORK": json.dumps(settings), "COLUMNS": "200"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)


def record(folder, minutes):
    subprocess.run(["gcc", "-O1", HERE / "known_work/work.c", "-o", folder / "work"], check=True)
    done = run_tests(folder, minutes, "-k", "recording", "--hil-measure-only")
    if not (folder / "rounds.jsonl").exists():
        sys.exit(done.stdout + done.stderr)


def replay(sides, start, limit, pace):
    """The verdict, the rounds and the seconds of a comparison that began at that round."""
    elapsed, validity = 0, []

    def measure(side, count):
        nonlocal elapsed
        recorded = sides[side][(start + count - 1) % len(sides[side])]
        elapsed += pace or recorded["seconds"]
        validity.append(recorded["valid"])
        return recorded["measurement"]

    rounds = Turns(FIRST_LOOK, SECONDS, [limit], lambda: elapsed).take(measure)
    verdict = judge(rounds.candidate[-1].replace(rounds=rounds), [limit]).verdict
    return verdict if all(validity) else "invalid", len(rounds.base), elapsed


def cases(folder):
    recorded = list(map(json.loads, (folder / "rounds.jsonl").read_text().splitlines()))
    for each in recorded:
        values = {name: Quantity(value=value, unit="ms") for name, value in each["figures"].items()}
        each["measurement"] = Measurement(tool="work", values=values)
    for more in STEPS:
        own = [each for each in recorded if each["more"] == more]
        yield more, {side: [each for each in own if each["side"] == side] for side in ("base", "candidate")}


def report(folder, pace):
    table = [("metric", "more work", "noise", "stretches", "pass", "fail", "invalid", "rounds", "seconds")]
    for more, sides in cases(folder):
        for metric in METRICS:
            limit = parse_limit(f"change({metric}) < {LIMIT}", "benchmark")
            found = [replay(sides, start, limit, pace) for start in range(len(sides["base"]))]
            verdicts, rounds, seconds = zip(*found, strict=True)
            shares = [f"{Counter(verdicts)[each] / len(found):.1%}" for each in ("pass", "fail", "invalid")]
            base = [each["figures"][metric] for each in sides["base"]]
            case = (metric, f"{more:.0%}", f"{stdev(base) / fmean(base):.1%}", str(len(found)))
            table.append((*case, *shares, f"{median(rounds):g}", f"{median(seconds):.0f}"))
    print(f"at {pace} s for each measurement" if pace else "at the recorded pace", *columns(table), sep="\n")


def main(minutes=10, folder=None):
    with tempfile.TemporaryDirectory() as spare:
        folder = Path(folder or spare)
        if is_new := not (folder / "rounds.jsonl").exists():
            folder.mkdir(exist_ok=True)
            record(folder, minutes)
            print(f"load average after the recording: {os.getloadavg()[2]:.1f} on {os.cpu_count()} cores")
        report(folder, None)
        report(folder, PACE)
        print("Noise is the base's standard deviation over its mean. Rounds and seconds are medians.")
        if is_new:
            print(run_tests(folder, minutes, "-k", "whole").stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
