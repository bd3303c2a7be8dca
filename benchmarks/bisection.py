"""How often `hilbench bisect` names the right one of 64 commits, and how often a wrong one.

The search and `git bisect` are real. The runs are seeded random numbers with 5 % noise.
Usage: bisection.py [TRIALS]
"""

import random
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "plugins/tests"))
from hilbench.errors import InvalidMeasurement
from support.bisection import NoisyRuns, make_history


def trial(folder, commits, step, seed):
    first = random.Random(seed).randrange(1, len(commits))
    runs = NoisyRuns(commits, lambda index, _: 100 + (step if index >= first else 0), seed=seed)
    try:
        found = runs.find(folder)
    except InvalidMeasurement:
        return "refused", len(runs.made)
    return "right" if step and found == first else "wrong", len(runs.made)


def main(trials):
    with tempfile.TemporaryDirectory() as folder:
        commits = make_history(folder, [str(number) for number in range(65)])
        for step in (20, 10, 0):
            endings, runs = zip(
                *(trial(Path(folder), commits, step, seed) for seed in range(trials)), strict=True
            )
            print(
                f"{step} % step: {dict(Counter(endings))}, median {statistics.median(runs):.0f} runs",
                flush=True,
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
