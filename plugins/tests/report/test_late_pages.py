"""Pages are made after the last test, however the run ends."""

import pytest

from hilbench.report.allure.finishing import finish
from hilbench.report.allure.pending_pages import PendingPages
from hilbench.report.allure.results import results_in

INTERRUPTED = """
import os, signal, sys, time
from support.workloads import Scripted

def test_first(board, budget):
    budget.check(board.measure(Scripted()), "latency.max < 1 s")

def test_second(board, budget):
    assert "matplotlib" not in sys.modules
    time.sleep(0.5)
    os.killpg(os.getsid(0), signal.SIGINT)  # the run has a session of its own
    time.sleep(30)
"""


@pytest.mark.parametrize("workers", ["0", "1"])
def test_ctrl_c_leaves_whole_pages_and_no_false_pass(project, workers):
    project.write("test_it.py", INTERRUPTED)
    run = project.run("-n", workers, allure=True)
    assert run.status == 2
    assert "Fingerprint" in run.allure["test_first[dut]"]["descriptionHtml"]
    # A loaded host may have had no time for the plots.
    assert "latency histogram" in dict(run.attachments("test_first[dut]")) or "lack their plots" in run.output
    assert run.allure["test_first[dut]"]["status"] == "passed"
    assert run.allure["test_second[dut]"]["status"] == "broken"
    assert "interrupted" in run.allure["test_second[dut]"]["statusDetails"]["message"]


ONE_TEST = """
import atexit, sys
from hilbench.workloads import Cyclictest

SLOW = "matplotlib", "scipy", "hilbench.workloads.ros2", "hilbench.workloads.disk"
atexit.register(lambda: print("imported:", [name for name in SLOW if name in sys.modules]))

def test_it(board, budget):
    budget.check(board.measure(Cyclictest(duration="1 s", interval="10 ms")), "latency.max < 10 s")
"""


def test_plots_and_trends_wait_for_the_report_command_and_nothing_slow_is_imported(project):
    project.write("test_it.py", ONE_TEST)
    run = project.run("--hil-reports=out")
    assert (run.status, "imported: []" in run.output, "lack their" in run.output) == (0, True, False)
    results = project.folder / "out/allure-results"
    (drafted,) = results_in(results)
    for words in "Virtual board", "latency.max", "Validity checks", "adds the trends and the plots":
        assert words in drafted.fields["descriptionHtml"]

    assert [finish(each) for each in PendingPages.left_in(results)] == [[]]
    (finished,) = results_in(results)
    assert "There is no trend" not in finished.fields["descriptionHtml"]
    assert {"latency histogram", "trend"} <= {each["name"] for each in finished.fields["attachments"]}
    assert PendingPages.left_in(results) == []


def test_results_that_moved_with_their_history_still_get_their_trends(project):
    project.write("test_it.py", ONE_TEST)
    assert project.run("--hil-reports=out", "--hil-history=out/history.db").status == 0
    results = (project.folder / "out").rename(project.folder / "downloaded") / "allure-results"
    assert [finish(each) for each in PendingPages.left_in(results)] == [[]]
    (finished,) = results_in(results)
    assert "trend" in {each["name"] for each in finished.fields["attachments"]}
