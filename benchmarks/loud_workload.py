"""The host's peak memory when a program on a virtual board prints 200 MB, against one that prints a line.

Each case is a pytest run of its own, with Allure's results on. The figure is the peak of its largest process.
Usage: loud_workload.py [CASE...], with the cases in CASES.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PLACE = (Path(__file__).resolve().parent / "beside_plain/place.yaml").read_text()
TEST = """
from hilbench.workloads import Program

LINES = "yes 'a line of a chatty log, with no figure in it' | head -c {{}}".format
LOUD = LINES(200_000_000)


def script(text, **settings):
    return Program(["sh", "-c", text + "; echo; echo fps: 30"], **settings)


def test_it(board, budget):
    {body}
    budget.check(board.measure(script("true")), "fps > 1")
"""
MEASURE = "budget.check(board.measure({}), 'fps > 1')".format
REFUSED = "HILBENCH_MAX_OUTPUT"
# Each has a line of the test, pytest's options, and what the run must print.
CASES = {
    "quiet": ("pass", [], "1 passed"),
    "stdout": (MEASURE("script(LOUD)"), [], REFUSED),
    "stderr": (MEASURE("script(LOUD + ' >&2')"), [], REFUSED),
    "file": (MEASURE("script(LOUD + ' >log', output='log')"), [], REFUSED),
    "one-line": (MEASURE("script('head -c 200000000 /dev/zero')"), [], REFUSED),
    "xdist": (MEASURE("script(LOUD)"), ["-n1"], REFUSED),
    "console": (MEASURE("script(LOUD)"), ["--lg-env=console.yaml"], REFUSED),
    "run": ("board.run(LOUD)", [], REFUSED),
    "run-console": ("board.run(LOUD)", ["--lg-env=console.yaml"], REFUSED),
    "get": ("board.run(LOUD + ' >/tmp/log'); board.get('/tmp/log', 'log')", [], "1 passed"),
    "60MB": (MEASURE("script(LINES(60_000_000))"), [], "1 passed"),
}


def peak(case):
    """In MB, and the run's seconds."""
    body, options, expected = CASES[case]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        Path(folder, "test_loud.py").write_text(TEST.format(body=body))
        place = PLACE.replace("VirtualBoard: {}", "VirtualBoard: {disk_mib: 512}")
        Path(folder, "ssh.yaml").write_text(place)
        Path(folder, "console.yaml").write_text(place.replace("      VirtualSSHDriver: {}\n", ""))
        command = [sys.executable, "-m", "pytest", "-q", "--lg-env=ssh.yaml", "--alluredir=allure", *options]
        start = time.monotonic()
        run = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        _, run.returncode, usage = os.wait4(run.pid, 0)
        output.seek(0)
        if expected not in (printed := output.read()) or bool(run.returncode) != (expected == REFUSED):
            sys.exit(printed[-5000:])
    return usage.ru_maxrss * 1024 / 1e6, time.monotonic() - start


def main(*cases):
    least, _ = peak("quiet")
    for case in cases or CASES:
        memory, seconds = peak(case)
        ending = "refused" if CASES[case][2] == REFUSED else "passed"
        print(f"{case:12} {ending:8} after {seconds:4.1f} s: {memory:4.0f} MB, ratio {memory / least:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
