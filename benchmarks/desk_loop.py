"""One short test from the command to its exit, in the starter project and in plain labgrid, in turn.

Both boot a virtual board, and run cyclictest under two stress workers. The window is not counted.
hilbench writes its history, Allure's results and the Markdown summary. Plain labgrid writes no report.

Run: python benchmarks/desk_loop.py [TURNS]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

WINDOW = 1
PLAIN_TEST = f"""
import json


def test_scheduling_jitter(strategy, target):
    strategy.transition("shell")
    ssh = target.get_driver("VirtualSSHDriver")
    load = ssh.run_check("setsid stress --cpu 2 </dev/null >/dev/null 2>&1 & echo $!")[0]
    try:
        ssh.run_check(
            "cyclictest -q -t1 -p99 --policy=fifo -i1000 -d0 -h10000 -D{WINDOW}"
            " --histfile=/dev/null --json=/tmp/result.json"
        )
    finally:
        ssh.run_check(f"kill -- -{{load}}")
    assert json.loads("".join(ssh.run_check("cat /tmp/result.json")))["thread"]["0"]["max"] < 1_000_000
"""
# A user of plain labgrid has none of the plugins that hilbench brings along.
PLAIN = ["-pno:hilbench", "-pno:xdist", "-pno:xdist.looponfail", "-pno:allure_pytest"]


def make_projects(folder):
    ours, plain = folder / "starter", folder / "plain"
    subprocess.run(
        [Path(sys.executable).with_name("hilbench"), "init", ours], check=True, capture_output=True
    )
    test = ours / "tests/test_latency.py"
    test.write_text(test.read_text().replace('"3 s"', f'"{WINDOW} s"'))
    (plain / "places").mkdir(parents=True)
    # labgrid's own fixtures see only the target `main`.
    place = (ours / "places/virtual.yaml").read_text().replace("\n  virtual:", "\n  main:")
    (plain / "places/virtual.yaml").write_text(place)
    (plain / "test_latency.py").write_text(PLAIN_TEST)
    return ours, plain


def beyond_window(project, options):
    command = [sys.executable, "-m", "pytest", "--lg-env=places/virtual.yaml", *options]
    command += ["-pno:hypothesispytest", "-pno:repeat"]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    start = time.monotonic()
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True, check=False)
    seconds = time.monotonic() - start
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return seconds - WINDOW


def main(turns=20):
    with tempfile.TemporaryDirectory() as folder:
        ours, plain = make_projects(Path(folder))
        times = [(beyond_window(plain, PLAIN), beyond_window(ours, [])) for _ in range(turns + 1)][1:]
    low, middle, high = quantiles([mine / theirs for theirs, mine in times], n=4)
    theirs, mine = (median(each) for each in zip(*times, strict=True))
    print(f"Medians of {turns} turns, beyond the window: plain labgrid {theirs:.2f} s, hilbench {mine:.2f} s")
    print(f"Ratio within a turn: {middle:.2f}; its quartiles are {low:.2f} and {high:.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
