"""Deaths in the log of `ros2 launch`, and the end of a node's log."""

from types import SimpleNamespace

import pytest

from hilbench.errors import SoftwareCrash
from hilbench.workloads.outcome import JobOutcome, Window
from hilbench.workloads.plan import Job
from hilbench.workloads.ros2.launch_log import all_alive, require_no_crash
from hilbench.workloads.ros2.own_nodes.blame import Logs

STARTED = "[INFO] [container-1]: process started with pid [7]\n[container-1] no tensor\n"
DIED = "[ERROR] [container-1]: process has died [pid 7, exit code %d, cmd 'container'].\n"
SHUTDOWN = "[INFO] [container-1]: sending signal 'SIGINT' to process[container-1]\n"
UNLOADED = "[ERROR] [launch_ros]: Failed to load node 'detector' of type 'Detector'\n"


def launch(log):
    return JobOutcome(Job("launch", []), 1, 0, 1, {"stdout": (STARTED + log).encode()})


def window(before, after):
    first, last = (SimpleNamespace(processes=[SimpleNamespace(id=n) for n in ids]) for ids in (before, after))
    return Window(first, (), last)


@pytest.mark.parametrize(
    ("log", "alive", "cause"),
    [
        (DIED % -11, [], r"container died \(exit code -11\): no tensor"),
        (UNLOADED, [7], "component is missing"),
    ],
)
def test_a_death_is_a_crash(log, alive, cause):
    with pytest.raises(SoftwareCrash, match=cause):
        all_alive(launch(log), window([7], alive), ())


def test_a_late_start_is_only_invalid():
    assert all_alive(launch(""), window([7], [7]), ()).passed
    assert "raise warm_up" in all_alive(launch(""), window([], [7]), ()).detail


def test_a_launch_test_may_stop_its_processes_but_they_may_not_crash():
    require_no_crash(launch(DIED % -9 + SHUTDOWN + DIED % -11))
    with pytest.raises(SoftwareCrash, match="container died of SIGSEGV: no tensor"):
        require_no_crash(launch(DIED % -11 + SHUTDOWN))


@pytest.mark.parametrize("stop", ["KeyboardInterrupt", "rclpy.executors.ExternalShutdownException"])
def test_the_end_of_a_log_leaves_out_what_the_stop_caused(stop):
    frames = ["Traceback (most recent call last):", *['  File "node.py", line 9'] * 4]
    own = [*frames, "ValueError: no frame", "still waiting"]
    log = "\n".join([*own, *frames, stop, "During handling:", *frames, "RCLError: already shut down"])
    job = SimpleNamespace(text=lambda name="stdout": log if name == "stderr" else "")
    assert Logs({"node": job}, []).of([]) == ["\n    ".join(["The log of node ends:", *own])]


@pytest.mark.parametrize("label", ["", "[camera-1] "])
def test_a_node_that_handles_the_stop_keeps_its_own_traceback(label):
    own = ["Traceback (most recent call last):", '  File "node.py", line 9', "ValueError: no frame"]
    lines = [label + line for line in (*own, "still waiting", "leaving on KeyboardInterrupt")]
    assert end_of(lines) == lines


def test_the_stop_is_found_among_the_lines_of_other_launched_nodes():
    lines = [
        "[camera-1] no frame",
        "[camera-1] Traceback (most recent call last):",
        "[planner-2] leaving",
        '[camera-1]   File "node.py", line 9',
        "[planner-2] Traceback (most recent call last):",
        "[camera-1] KeyboardInterrupt",
    ]
    assert end_of(lines) == lines[:1]


def end_of(lines):
    job = SimpleNamespace(text=lambda name="stdout": "\n".join(lines) if name == "stdout" else "")
    (tail,) = Logs({"node": job}, []).of([])
    return tail.split("\n    ")[1:]
