"""The host's memory and CPU through a long cyclictest run on a virtual board, and one ten times as long.

Run: python benchmarks/long_run.py [SECONDS] [WINDOW]

Without a window, the runs are cut as usual. `long_run.py 72 2s` takes 15 minutes, and its second run has
the 360 windows of a six-hour one.
"""

import json
import sys
import tempfile
from pathlib import Path

from peak_memory import PLACE, peak_of_pytest

TEST = """
import json, os, resource, time
from pathlib import Path
from hilbench.plugin import state
from hilbench.workloads import Cyclictest

def cpu_seconds():
    '''Of pytest, and of the SSH clients that it keeps running. The virtual board's are not the host's.'''
    nanoseconds = 0
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "comm").read_text() == "ssh\\n" and b"{mark}" in (process / "environ").read_bytes():
                nanoseconds += int((process / "schedstat").read_text().split()[0])
        except OSError:
            pass
    return time.process_time() + nanoseconds / 1e9

def test_long(board, budget, request):
    tracker = state.tracker(request.node)
    marks, advanced = [], tracker.advanced

    def note(record, count, seconds_left):
        advanced(record, count, seconds_left)
        if len(record.windows) in (1, count):
            before = time.process_time()
            total = cpu_seconds()
            # The search through /proc is the benchmark's own cost.
            marks.append((time.monotonic(), total - (time.process_time() - before) * (len(marks) > 0)))

    tracker.advanced = note
    result = board.measure(Cyclictest(duration="{seconds} s", interval="1 ms", priority=1))
    budget.check(result, "latency.max < 10 s")
    (began, used_then), (ended, used_now) = marks
    gaps = [window.gap for window in result.record.windows[1:]]
    Path("figures.json").write_text(json.dumps([(used_now - used_then) / (ended - began), gaps]))
"""


def run(seconds, window):
    """Peak memory in MiB, the share of a core from the first window's end to the last's, and the gaps."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_long.py").write_text(TEST.format(seconds=seconds, mark=folder))
        options = [f"--hil-history={folder}/history.db", *([f"--hil-window={window}"] if window else [])]
        peak = peak_of_pytest(folder, f"--lg-env={PLACE}", "test_long.py", *options)
        return peak, *json.loads(Path(folder, "figures.json").read_text())


def main(seconds="60", window=None):
    print(f"{'duration, s':>12}{'windows':>9}{'peak, MiB':>11}{'CPU, % of a core':>18}{'mean gap, s':>13}")
    peaks = []
    for length in (int(seconds), 10 * int(seconds)):
        peak, share, gaps = run(length, window)
        peaks.append(peak)
        print(f"{length:12}{len(gaps) + 1:9}{peak:11.1f}{100 * share:18.3f}{sum(gaps) / len(gaps):13.2f}")
    print(f"memory at ten times the duration: {peaks[1] / peaks[0]:.3f} times")


if __name__ == "__main__":
    main(*sys.argv[1:])
