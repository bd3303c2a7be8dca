"""Five runs on a virtual board, of which the last has a slower governor. The figures are scripted."""

import hashlib

from support.places import target

SUITE = '''
import os
import pytest
from support.workloads import Scripted

RUN = int(os.environ.get("RUN", 5))
WAKE_UP = Scripted(script="""
    read typical </tmp/typical
    case $(cat /sys/devices/system/cpu/cpufreq/*/scaling_governor) in *powersave*) slow=2 ;; *) slow=1 ;; esac
    i=0
    for count in 300 1900 3600 2400 1100 440 170 60 20 7 2 1; do
        echo $((typical * slow + i * 3)) $count
        i=$((i + 1))
    done""")
pytestmark = pytest.mark.hil_tune(governor="powersave" if RUN == 5 else "performance")

def test_wake_up(board, budget):
    """How late a thread wakes. These figures are scripted."""
    board.run(["sh", "-c", f"echo {[40, 41, 39, 40, 41][RUN - 1]} >/tmp/typical"])
    budget.check(board.measure(WAKE_UP), "latency.mean < 120 us")

def test_steady(board, budget):
    budget.check(board.measure(Scripted()), "latency.max < 70 us")
'''
# The last run also has one failure of each other kind, with text that must stay text.
MARKUP = "<img src=x onerror=document.title=1337>|`*$x$"
OTHERS = f"""
import pytest
from support.workloads import Scripted

@pytest.mark.parametrize("name", [{MARKUP!r}])
def test_over(board, budget, name):
    budget.check(board.measure(Scripted(), name=name), "latency.max < 20 us")

def test_dies(board, budget):
    budget.check(board.measure(Scripted(script="echo {MARKUP[:39]!r} >&2; exit 1")), "latency.max < 1 s")

def test_hangs(board, budget):
    board.run(["sleep", "9"], timeout=0.2)

@pytest.mark.hil_needs("camera")
def test_camera(board):
    board.run(["ls", "/dev/video0"])
"""
PUBLISHED = """
- test: test_wake_up
  source: a <b>made-up</b> data sheet
  figures: {rev A: {latency.mean: 0.044 ms}}
"""


def commit(run):
    return hashlib.sha1(bytes([run])).hexdigest()


def prepare(project):
    project.place(dut=target())
    project.write("test_it.py", SUITE)
    project.write("published.yaml", PUBLISHED)


def run(project, number, *arguments, branch="main"):
    project.variables["RUN"] = str(number)
    where = [f"--hil-branch={branch}", "--hil-baseline-branch=main", f"--hil-commit={commit(number)}"]
    return project.run("--hil-regressions", *where, *arguments)
