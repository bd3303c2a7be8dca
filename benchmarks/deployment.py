"""How many characters cross a serial console when a board first gets cyclictest from the bundle.

The line is a virtual board's console at full speed, since the count does not depend on the baud rate.
Run: python benchmarks/deployment.py
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from hilbench.debian.cache import MANIFEST

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "plugins/tests"))
from support.noisy_line import board_on_a_noisy_line

BAUD = 115200


def characters(hide):
    """In both directions, from asking for the tool until its version is known."""
    with (
        tempfile.TemporaryDirectory() as folder,
        board_on_a_noisy_line(Path(folder), userland="busybox", hide=hide) as (board, line),
    ):
        before = line.to_board + line.to_host
        assert board.tool("cyclictest").version.startswith("cyclictest V ")
        return line.to_board + line.to_host - before


def main():
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    with tempfile.TemporaryDirectory() as cache:
        os.environ["HILBENCH_CACHE"] = cache
        command = [sys.executable, "-m", "hilbench.cli", "bundle", "--arch", architecture]
        bundle = Path(subprocess.check_output(command, text=True).strip())
        counts = {"the board's, xz": characters([]), "the board's, gzip": characters(["xzcat"])}
        # Without its list of packages, a bundle counts as the user's own, and its C library is always sent.
        (bundle / MANIFEST).unlink()
        counts["the bundle's, xz"] = characters([])
        counts["the bundle's, gzip"] = whole = characters(["xzcat"])
    print(f"C library, packing   characters  of the last row  s at {BAUD} baud, at least")
    for case, count in counts.items():
        print(f"{case:20} {count:10,} {count / whole:16.3f} {count * 10 / BAUD:6.0f}")


if __name__ == "__main__":
    main()
