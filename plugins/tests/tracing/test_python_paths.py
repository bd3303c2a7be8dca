"""Paths through rclpy nodes on a virtual board, held against what the nodes say of themselves."""

from pathlib import Path

import pytest

from hilbench.budget.judge import judge
from hilbench.budget.limit import parse_limit
from hilbench.errors import InputError, InvalidMeasurement, SoftwareCrash
from hilbench.workloads.ros2 import Node, Nodes, Topic, Variant
from hilbench.workloads.ros2.own_nodes import traced
from hilbench.workloads.ros2.tracing import collector
from support.lab import leftovers
from support.ros import needs
from support.traced_truth import Truth

pytestmark = needs("rclpy")
PARTS = ("transport", "waiting", "processing")


@pytest.fixture(autouse=True)
def robot(ros):
    ros.deploy(Path(__file__).parent / "python_nodes", prebuilt=True)


def process(*names, executor="single"):
    return Node(package="robot", executable="nodes", arguments=(executor, *names))


def verdict(result, limit):
    (finding,) = judge(result.measurement, [parse_limit(limit, "here")]).findings
    return finding.verdict, finding.message


def noted(result, text):
    return any(text in note for note in result.measurement.notes)


def test_a_path_passes_a_node_that_restamps_and_a_timer_that_sends_a_twist(dut, watcher):
    start = [process("lidar", "planner"), process("mapper", "threaded", "delaying"), process("slow")]
    paths = {name: ["/scan", f"/{name}"] for name in ("goal", "slow", "blind", "carried", "delayed")}
    paths |= {"drive": ["/scan", "/goal", "/cmd_vel"], "gap": ["/scan", "/cmd_vel"]}
    result = dut.measure(Nodes(start=start, paths=paths, duration="4 s", follow_for="2 s"))

    truth = Truth(watcher.output, 4)
    for name in ("drive", "goal", "slow", "carried", "delayed"):
        truth.check(result, name, "/scan", paths[name][-1])
    assert 30 < result["path[goal].dropped.share"].to("%") < 37
    assert result["path[goal].hop[/scan].processing.min"].to("ms") >= 20
    assert result["node[mapper].callback.max"].to("ms") >= 20
    assert result["node[mapper].callback.min"].to("ms") < 20
    assert result["node[mapper].subscription[/scan].dropped"].value == 0
    assert result["node[slow].subscription[/scan].dropped"] == result["path[slow].dropped"]
    assert result["path[slow].dropped.share"].to("%") > 50
    parts = [result[f"path[slow].hop[/scan].{part}.mean"].to("us") for part in PARTS]
    assert sum(parts) == pytest.approx(result["path[slow].latency.mean"].to("us"), abs=2)
    # The timers of two nodes in one process are told apart.
    assert result["node[lidar].callback.count"].value == pytest.approx(result["path[goal].sent"].value, abs=2)
    assert result["node[planner].callback.count"] == result["node[/robot/planner].callback.count"]
    assert result["topic[/scan].zero_copy.share"].value == 0

    assert noted(result, "/robot/planner from /goal to /cmd_vel is inferred by the rule 'latest input'")
    assert noted(result, "/threaded from /scan to /carried is inferred by the rule 'stamp'")
    assert noted(result, "header stamps contradict the trace: /mapper re-stamps /goal")
    assert noted(result, "header stamps contradict the trace in /delaying")
    assert verdict(result, "path[blind].latency.max < 1 s")[0] == "invalid"
    assert (
        "/threaded publishes /blind from a thread of its own"
        in verdict(result, "path[blind].dropped == 0")[1]
    )
    assert "no node leads from /scan to /cmd_vel" in verdict(result, "path[gap].latency.p50 < 1 s")[1]
    outcome, message = verdict(result, "path[slow].latency.min < 100 ms")
    assert outcome == "fail"
    assert "the hop from /scan to /slow took" in message
    assert "processing in /slow" in message
    assert "dropped at the subscription of /slow to /scan" in verdict(result, "path[slow].dropped == 0")[1]
    assert leftovers(dut) == []


def test_overlapping_and_awaiting_callbacks_keep_their_own_messages(dut, watcher):
    start = [process("lidar", "asking"), process("parallel", "server", executor="multi")]
    paths = {name: ["/scan", f"/{name}"] for name in ("parallel", "answered")}
    result = dut.measure(Nodes(start=start, paths=paths, duration="3 s", follow_for="2 s"))

    for name, topics in paths.items():
        Truth(watcher.output, 3).check(result, name, *topics)
    assert result["node[parallel].callback.min"].to("ms") >= 50
    assert result["node[parallel].callback.max"].to("ms") >= 250
    assert result["service[/ask].round_trip.min"].to("ms") >= 150
    assert result["service[/ask].round_trip.min"].to("us") <= result["path[answered].latency.max"].to("us")
    assert result["service[/ask].unanswered"].value == 0
    assert not noted(result, "inferred")


def test_a_node_that_publishes_an_older_input_than_its_latest_gives_no_small_number(dut):
    causes = {
        "called": "from a task or for a service's response",
        "tasked": "from a task or for a service's response",
        "polled": "first lets its input wait",
        "drained": "several times in one callback",
        "paired": "as a synchronizer does",
        "thawed": "a stamp that several inputs in a row have",
    }
    start = [
        process("slow_lidar", "calling", "tasking", "polling", "draining", "pairing", "freezing", "thrifty"),
        process("server", "twofold", executor="multi"),
    ]
    paths = {name: ["/frozen" if name == "thawed" else "/scan", f"/{name}"] for name in (*causes, "wanted")}
    result = dut.measure(Nodes(start=start, paths=paths, duration="3 s", follow_for="2 s"))

    for name, cause in causes.items():
        outcome, message = verdict(result, f"path[{name}].latency.max < 1 h")
        assert cause in message
        assert outcome == "invalid"
    # A node that publishes only while someone listens does its work for a path.
    assert result["path[wanted].dropped"].value == 0
    # One of its two subscriptions takes every message.
    assert result["node[twofold].subscription[/scan].dropped"].value > 0


def test_a_hang_and_an_unseen_callback_give_no_small_number(dut, watcher):
    start = [process("lidar"), process("hanging"), process("eager", executor="own")]
    paths = {name: ["/scan", f"/{name}"] for name in ("hung", "eager")}
    watch = [Topic(name="/scan")]
    result = dut.measure(Nodes(start=start, paths=paths, watch=watch, duration="2 s", follow_for="2 s"))

    Truth(watcher.output, 2).check(result, "eager", "/scan", "/eager")
    for limit, cause in {
        "path[hung].latency.max < 1 s": "were still under way when the trace ended",
        "node[hanging].callback.max < 1 s": "was still running",
        "node[hanging].subscription[/scan].dropped == 0": "had neither taken nor dropped",
        "lost == 0": "/hanging had neither taken nor dropped",
        "node[eager].callback.max < 1 s": "cannot see where the callbacks",
    }.items():
        outcome, message = verdict(result, limit)
        assert cause in message
        assert outcome == "invalid"


def test_watched_topics_show_what_the_nodes_drop_and_restamp(dut):
    watch = [Topic(name="/scan"), Topic(name="/slow")]
    result = dut.measure(Nodes(start=[process("lidar"), process("slow")], watch=watch, duration="2 s"))

    assert verdict(result, "lost == 0")[0] == "fail"
    assert result["topic[/scan].lost"] == result["node[slow].subscription[/scan].dropped"]
    for metric in ("latency.mean", "topic[/slow].latency.max", "topic[/slow].latency.p50"):
        outcome, message = verdict(result, f"{metric} < 200 ms")
        assert outcome == "invalid"
        assert "/slow re-stamps what it makes of /scan" in message
    assert verdict(result, "topic[/scan].latency.min < 5 s")[0] == "pass"


def test_a_run_in_windows_has_the_paths_of_the_whole_run(dut, watcher):
    start, paths = [process("lidar"), process("mapper")], {"goal": ["/scan", "/goal"]}
    result = dut.measure(Nodes(start=start, paths=paths, duration="6 s", follow_for="2 s"), window="2 s")

    assert len(result.record.windows) >= 3
    Truth(watcher.output, 6).check(result, "goal", "/scan", "/goal")


def test_a_long_run_that_fills_the_trace_ends_with_a_remedy(dut, monkeypatch):
    monkeypatch.setattr(collector, "MOST_EVENTS", 1500)
    nodes = Nodes(start=[process("lidar", "mapper")], paths={"goal": ["/scan", "/goal"]}, duration="12 h")
    with pytest.raises(InvalidMeasurement, match=r"the trace is full.* shorten the run") as raised:
        dut.measure(nodes)
    assert not isinstance(raised.value, SoftwareCrash)
    assert leftovers(dut) == []


def test_a_trace_that_nobody_asked_for_may_fill_and_then_proves_nothing(dut, monkeypatch):
    monkeypatch.setattr(traced, "_UNASKED_EVENTS", 100)
    nodes = Nodes(start=[process("lidar", "mapper")], watch=[Topic(name="/scan")], duration="2 s")
    result = dut.measure(nodes)
    (doubt,) = (each for each in result.measurement.unobserved if each.name == traced.TRACED)
    assert "the trace was full" in doubt.detail
    assert verdict(result, "node[mapper].callback.max < 1 s")[0] == "invalid"
    assert result["topic[/scan].rate"].value > 0


def test_lost_events_leave_no_figure(dut):
    small = Variant(env={"HILBENCH_TRACE_EVENTS": "2"})
    nodes = Nodes(
        start=[process("lidar", "mapper")], watch=[Topic(name="/scan")], variant=small, duration="1 s"
    )
    result = dut.measure(nodes)
    outcome, message = verdict(result, "lost == 0")
    assert outcome == "invalid"
    assert "the tracer lost" in message
    assert verdict(result, "node[mapper].callback.max < 1 s")[0] == "invalid"


def test_a_path_whose_topic_never_comes_ends_the_run_at_once(dut):
    paths = {"drive": ["/scan", "/gaol"]}
    nodes = Nodes(start=[process("lidar")], paths=paths, duration="1 h", timeout="1 s", warm_up="0.1 s")
    with pytest.raises(SoftwareCrash, match=r"the path drive is not whole: no traced node .* within 1 s"):
        dut.measure(nodes)


def test_a_node_without_the_tracer_spoils_what_depends_on_it(dut):
    class Stripped(Nodes):
        def plan(self, board, needs):
            plan = super().plan(board, needs)
            (job,) = (job for job in plan.jobs if job.name == "nodes-2")
            job.argv[:] = [word for word in job.argv if not word.startswith("LD_PRELOAD=")]
            return plan

    start = [process("lidar", "mapper"), process("second_lidar")]
    result = dut.measure(
        Stripped(start=start, paths={"goal": ["/scan", "/goal"]}, duration="1 s", warm_up="3 s")
    )
    with pytest.raises(InvalidMeasurement, match="the tracer did not attach to /second_lidar"):
        result["path[goal].latency.max"]


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"paths": {"a": ["/scan"]}}, "two or more different topics"),
        ({"paths": {"a": ["/scan", "/goal", "/scan"]}}, "two or more different topics"),
        ({"paths": {"a": ["scan", "/goal"]}}, "paths"),
        ({"paths": {"a]": ["/scan", "/goal"]}}, "paths"),
        ({"paths": {"a": ["/scan", "/goal"]}, "trace": False}, "paths need the tracer"),
    ],
)
def test_bad_paths_are_refused(settings, complaint):
    with pytest.raises(InputError, match=complaint):
        Nodes(start=[process("lidar")], duration="1 s", **settings)
