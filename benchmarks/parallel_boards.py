"""How much sooner a pool of eight virtual boards finishes than one board, on tests that mostly wait.

Both runs are whole pytest processes, timed from start to exit, with no remembered durations.
Each test measures with cyclictest. Run: python benchmarks/parallel_boards.py [--seconds 320] [--boards 8]
"""

import argparse
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "plugins/tests"))
from support.places import target
from support.project import Project

WEIGHTS = (1, 2, 3, 4)
SUITE = """
import pytest
from hilbench.workloads import Cyclictest

DURATIONS = [pytest.param(each, marks=pytest.mark.hil_duration(each)) for each in {durations}]

@pytest.mark.parametrize("duration", DURATIONS)
def test_waiting(board, budget, duration):
    budget.check(board.measure(Cyclictest(duration=duration, interval="10 ms")), "latency.max < 10 s")
"""


def timed(boards, durations):
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        project.place(**{f"board-{n}": target(options={"pool": "rack"}) for n in range(boards)})
        project.write("test_waiting.py", SUITE.format(durations=[f"{each} s" for each in durations]))
        start = time.monotonic()
        with redirect_stdout(None):
            run = project.run("-q", "-n", "auto" if boards > 1 else "0", timeout=3 * sum(durations) + 300)
        seconds = time.monotonic() - start
    if list(run.verdicts.values()) != ["pass"] * len(durations):
        sys.exit(f"{run.output}\nNot every test passed, so the time says nothing.")
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=320, help="of measuring, in all the tests together")
    parser.add_argument("--boards", type=int, default=8)
    options = parser.parse_args()
    unit = max(round(options.seconds / options.boards / sum(WEIGHTS)), 1)
    durations = [unit * weight for _ in range(options.boards) for weight in WEIGHTS]
    many, one = timed(options.boards, durations), timed(1, durations)
    print(f"{len(durations)} tests that measure for {sum(durations)} s")
    print(f"1 board: {one:.1f} s; {options.boards} boards: {many:.1f} s; {one / many:.2f} times sooner")


if __name__ == "__main__":
    main()
