"""A run with a budget file of 5,000 entries against one with a single entry, in turn.

It times a one-second test on a virtual board from the command to its exit, and `hilbench check --budgets`.
No two limits in the file are alike. Usage: large_budget.py [TURNS [SHAPE...]], with the shapes in SHAPES.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

PLACE = Path(__file__).resolve().parent / "beside_plain/place.yaml"
ENTRIES = 5000
TEST = """
from hilbench.workloads import Cyclictest


def test_jitter(board, budget):
    budget.check(board.measure(Cyclictest(duration="1 s")))
"""
OWN_ENTRY = "- test: test_jitter\n  limits: [latency.max < 1 s]\n"
ENTRY = """\
- test: {test}
  where: {{board: {board}}}
  limits:
    - latency.max < {number} us
    - latency.mean < {number}.5 us
"""
SHAPES = {
    "tests": lambda number: (f"test_case_{number // 10}", f"rig-{number % 10}"),  # in files that do not run
    "boards": lambda number: ("test_jitter", f"rig-{number}"),
    "stale": lambda number: (f"test_gone_{number}", "rig"),  # each draws a warning
}
SUMMARY = "T: 0 (18440) P:99 I:1000 C:   1000 Min:      6 Act:   10 Avg:   16 Max:      40\n"
COMMANDS = {
    "pytest": ["pytest", "-q", f"--lg-env={PLACE}", "-pno:hypothesispytest", "test_jitter.py"],
    "check": [
        "hilbench.cli", "check", "cyclictest", "saved.txt", "--budgets=budgets.yaml", "--test=test_jitter",
    ],
}  # fmt: skip


def write_project(folder, shape, entries):
    folder.mkdir()
    (folder / "test_jitter.py").write_text(TEST)
    (folder / "saved.txt").write_text(SUMMARY)
    for file in range(50):
        functions = (f"def test_case_{file * 10 + each}(board):\n    pass\n" for each in range(10))
        (folder / f"test_others_{file}.py").write_text("\n\n".join(functions))
    names = map(SHAPES[shape], range(entries - 1))
    others = (ENTRY.format(test=test, board=board, number=100 + n) for n, (test, board) in enumerate(names))
    (folder / "budgets.yaml").write_text("".join(others) + OWN_ENTRY)
    return folder


def seconds(folder, command):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    start = time.monotonic()
    done = subprocess.run(
        [sys.executable, "-m", *command], cwd=folder, env=environment, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit((done.stdout + done.stderr)[-5000:])
    return time.monotonic() - start


def main(turns="10", *shapes):
    for shape in shapes or SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            projects = [write_project(Path(folder, str(size)), shape, size) for size in (1, ENTRIES)]
            for name, command in COMMANDS.items():
                times = [[seconds(each, command) for each in projects] for _ in range(int(turns) + 1)][1:]
                one, many = (median(each) for each in zip(*times, strict=True))
                ratio = median(many / one for one, many in times)
                print(f"{shape}, {name}: {many:.2f} s against {one:.2f} s; ratio within a turn {ratio:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
