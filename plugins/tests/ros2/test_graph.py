"""Which subscriptions count as unmatched."""

import pytest

from hilbench.measurement.measurement import Unobserved
from hilbench.workloads.ros2.own_nodes.graph import Graph, all_matched, mismatches
from hilbench.workloads.ros2.process_monitor import Sighting

PIDS = {"camera": 1, "detector": 2, "second_camera": 3, "stranger": 4, "hilbench_observer_5": 5}
UNDER_TEST = [Sighting("job", 2**16 + pid, "node") for pid in (1, 2, 3)]
LOSSY = {"reliability": "best_effort"}


def end(name, vendor="010f", **qos):
    usual = {"reliability": "reliable", "durability": "volatile", "liveliness": "automatic"}
    return {
        "topic": "/image",
        "type": "sensor_msgs/msg/Image",
        "namespace": "/",
        "name": name,
        "gid": f"{vendor}0000{PIDS[name]:02x}".ljust(32, "0"),
        "qos": {**usual, "deadline_ns": None, "lease_ns": None, **qos},
    }


@pytest.mark.parametrize(
    ("publishers", "subscriptions", "unheard"),
    [
        ([end("camera", **LOSSY)], [end("detector")], ["/camera"]),
        ([end("camera")], [end("detector", **LOSSY)], []),
        ([end("camera", deadline_ns=20)], [end("detector", deadline_ns=10)], ["/camera"]),
        ([end("camera", deadline_ns=10)], [end("detector", deadline_ns=10)], []),
        ([end("camera", reliability="unknown")], [end("detector")], []),
        ([end("camera", **LOSSY)], [end("detector"), end("detector", **LOSSY)], []),
        ([end("camera"), end("second_camera", **LOSSY)], [end("detector")], ["/second_camera"]),
        ([end("camera"), end("stranger", **LOSSY)], [end("detector")], []),
        ([end("stranger", **LOSSY)], [end("detector")], ["/stranger"]),
        ([end("camera", **LOSSY)], [end("stranger")], []),
        ([end("camera", "0110", **LOSSY)], [end("detector", "0110")], ["/camera"]),
        ([end("camera", "0110", **LOSSY)], [end("hilbench_observer_5", "0110")], []),
        ([], [end("detector")], []),
    ],
)
def test_only_what_a_node_under_test_cannot_hear_counts(publishers, subscriptions, unheard):
    found = list(mismatches(Graph(publishers=publishers, subscriptions=subscriptions), UNDER_TEST))
    assert [each.publisher.node for each in found] == unheard
    assert all(str(each).startswith("/detector receives nothing from") for each in found)


def test_a_graph_without_the_nodes_proves_nothing():
    assert isinstance(all_matched(Graph(publishers=[], subscriptions=[]), UNDER_TEST), Unobserved)
