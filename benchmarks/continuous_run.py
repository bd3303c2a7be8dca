"""Memory on the host and on a virtual board, in a run without a restart and in one ten times as long.

Run: python benchmarks/continuous_run.py [SECONDS] [WINDOW] [WORKLOAD...]

The workloads are process, program, iperf3 and probe; the last needs ROS 2. By default each takes 4 minutes.
"""

import json
import sys
import tempfile
from pathlib import Path

import yaml
from peak_memory import PLACE, peak_of_pytest

WORKLOADS = {
    "process": "ProcessCost(command='while sleep 0.2; do seq 4000 >&2; done', children_may_end=True,",
    # About a thousand samples and as many lines of log each second.
    "program": (
        'Program(\'sleep {seconds} & while kill -0 $!; do seq -f "step: %g us" 200;'
        ' seq -f "%g: all is well, and this line says so at length" 200 >&2; sleep 0.2; done\','
    ),
    "iperf3": "Iperf3(receivers=4, bitrate='2 Mbit/s',",
    "probe": "Probe(least_rate='1 %',",
}
TEST = """
import json
from pathlib import Path
from statistics import median

from hilbench.plugin import state
from hilbench.workloads import Iperf3, ProcessCost, Program
from hilbench.workloads.ros2 import Probe

# The run's folder, which is in memory on most boards, and what each of the run's processes has allocated.
KIB = '''du -sk run-* | cut -f1
for file in $(grep -ls HILBENCH_RUN= /proc/[0-9]*/environ); do
    sed -n 's/^RssAnon:\\\\s*\\\\([0-9]*\\\\).*/\\\\1/p' "${{file%/*}}/status"
done 2>/dev/null'''

def test_long(board, budget, request{fixtures}):
    tracker = state.tracker(request.node)
    seen, advanced = [], tracker.advanced

    def note(record, count, seconds_left):
        advanced(record, count, seconds_left)
        if record.windows and seconds_left:
            sizes = board.run(f"cd {{board.workdir}}; {{KIB}}", check=False).stdout
            seen.append(sum(map(int, sizes.split())))

    tracker.advanced = note
    result = board.measure({workload} duration="{seconds} s"))
    Path("figures.json").write_text(json.dumps([len(result.record.windows), median(seen[len(seen) // 2 :])]))
"""


def place(name):
    document = yaml.safe_load(PLACE.read_text())
    board = document["targets"]["main"]
    if name == "iperf3":
        far = json.loads(json.dumps(board)) | {"options": {"address": "10.77.0.2", "board": False}}
        board["options"], document["targets"]["far"] = {"address": "10.77.0.1", "peer": "far"}, far
    if name == "probe":
        board["resources"]["VirtualBoard"] = {"ros": True}
    return yaml.safe_dump(document, sort_keys=False)


def run(name, seconds, window):
    """The number of windows, the host's peak, and the board's median in the second half, in MiB."""
    workload, fixtures = WORKLOADS[name].format(seconds=seconds), ", ros" if name == "probe" else ""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "place.yaml").write_text(place(name))
        Path(folder, "test_long.py").write_text(
            TEST.format(workload=workload, seconds=seconds, fixtures=fixtures)
        )
        options = ["--hil-measure-only", f"--hil-history={folder}/history.db", f"--hil-window={window}"]
        peak = peak_of_pytest(folder, "--lg-env=place.yaml", *options)
        windows, kib = json.loads(Path(folder, "figures.json").read_text())
        return windows, peak, kib / 1024


def main(seconds="20", window="2s", *names):
    print(f"{'workload':10}{'windows':>14}{'host, MiB':>22}{'board, MiB':>22}")
    for name in names or WORKLOADS:
        short, long = (run(name, length, window) for length in (int(seconds), 10 * int(seconds)))
        memory = [f"{a:.1f} to {b:.1f}: {b / a:.2f}x" for a, b in zip(short[1:], long[1:], strict=True)]
        print(f"{name:10}{f'{short[0]} to {long[0]}':>14}{memory[0]:>22}{memory[1]:>22}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
