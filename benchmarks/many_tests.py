"""The host's peak memory for a run on a virtual board, and for one with ten times the tests.

Both write Allure results and history. Run: python benchmarks/many_tests.py [TESTS]
"""

import sys
import tempfile
from pathlib import Path

from peak_memory import PLACE, peak_of_pytest

TEST = """
import pytest

from hilbench.workloads import Cyclictest


@pytest.mark.parametrize("turn", range({count}))
def test_jitter(board, budget, turn):
    result = board.measure(Cyclictest(duration="1 s", interval="200 us"))
    budget.check(result, "latency.max < 1 s", "latency.p50 < 10 ms")
"""


def peak_mebibytes(count):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_many.py").write_text(TEST.format(count=count))
        return peak_of_pytest(folder, f"--lg-env={PLACE}", "--alluredir=allure", ".")


def main(count=30):
    few, many = peak_mebibytes(count), peak_mebibytes(10 * count)
    print(f"{count} tests: {few:.0f} MiB; {10 * count} tests: {many:.0f} MiB; ratio {many / few:.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
