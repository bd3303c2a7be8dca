import pytest

from hilbench.workloads.ros2 import RclpyExecutor, Variant

DURATION = {"smoke": "1 s", "nightly": "1 min", "soak": "10 min"}
HAS_EVENTS = "import importlib.util as u; print(bool(u.find_spec('rclpy.experimental')))"


@pytest.mark.hil_needs("rclpy")
@pytest.mark.hil_tune(governor="performance")
@pytest.mark.hil_duration(smoke="6 s", nightly="3 min", soak="30 min")
def test_rclpy_executors(board, ros, budget, hil_length, least_rate):
    """What each of rclpy's executors costs for four talkers and their listeners. A new rclpy has a third."""
    has_events = ros.run(["python3", "-c", HAS_EVENTS]).stdout.strip() == "True"
    executors = ["single", "multi", "events"] if has_events else ["single", "multi"]
    settings = {"duration": DURATION[hil_length], "warm_up": "0.5 s", "least_rate": least_rate}
    results = [
        board.measure(RclpyExecutor(variant=Variant(executor=name, rate="25 Hz"), **settings), name=name)
        for name in executors
    ]
    for result in results:
        budget.check(result)
