"""What recording costs: the five-node stack alone, and with `ros2 bag record` beside it."""

import pytest

from hilbench.workloads.ros2 import Pipeline, Recorder, Variant

DURATION = {"smoke": "3 s", "nightly": "20 s", "soak": "1 min"}  # the images fill 110 MB a second
SMALL = ["/imu", "/obstacle", "/plan", "/command"]
TOPICS = {"small-topics": SMALL, "all-topics": [*SMALL, "/camera/left", "/camera/right"]}


@pytest.mark.hil_needs("rclcpp", "rosbag2")
@pytest.mark.hil_tune(governor="performance")
@pytest.mark.hil_duration(smoke="25 s", nightly="80 s", soak="200 s")
def test_cost_of_recording(board, ros, budget, hil_length, least_rate):
    """The stack passes its messages inside one process, and must also serialise those that are recorded."""

    def measure(name, record=None):
        variant = Variant(transport="intra-process")
        stack = Pipeline(variant=variant, duration=DURATION[hil_length], least_rate=least_rate, record=record)
        return board.measure(stack, name=name)

    results = [measure("not-recording")]
    results += [measure(name, Recorder(topics=each, least_rate=least_rate)) for name, each in TOPICS.items()]
    for result in results:
        budget.check(result)
