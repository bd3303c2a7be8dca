"""A history goes on when a workload or a load gains a setting, and ends when a value changes."""

from functools import partial

import pytest

from hilbench.history.store import History
from hilbench.workloads import Cyclictest, Stress
from hilbench.workloads.ros2 import Variant
from support.history import Past, gaining

OLD = Cyclictest(duration="1 s")


def later(chosen=(), **defaults):
    return gaining(Cyclictest, **defaults)(duration="1 s", **dict(chosen))


def baseline_runs(past, workload, **more):
    return past.run(100, workload=workload, **more).drifts[0].runs


@pytest.mark.parametrize("default", [3, False, "", None, (), {"a": 1}])
def test_a_new_setting_keeps_the_baseline_and_the_trend(past, default):
    past.steady(workload=OLD)
    assert past.status(100, workload=later(extra=default)) == "steady"
    assert past.status(200, workload=later(extra=default, second=1)) == "regression"
    with History(past.path) as history:
        assert len(history.trend(past.records[-1].id, "latency.max").points) == 10


def test_so_does_one_of_a_load_or_of_a_variant(past):
    tool = partial(gaining(Cyclictest, variant=None), duration="1 s")
    past.steady(workload=tool(variant=Variant()), loads=[Stress(cpu=1)])
    variant, load = gaining(Variant, extra=3), gaining(Stress, extra=3)
    assert baseline_runs(past, tool(variant=variant(extra=4)), loads=[load(cpu=1)]) == 0
    assert baseline_runs(past, tool(variant=variant()), loads=[load(cpu=1, extra=4)]) == 0
    assert baseline_runs(past, tool(variant=variant()), loads=[load(cpu=1), load(cpu=1)]) == 0
    assert baseline_runs(past, tool(variant=variant()), loads=[load(cpu=1)]) == 8


@pytest.mark.parametrize(
    "changed",
    [later({"extra": 4}, extra=3), later({"extra": None}, extra=3), later(priority=42), later(threads=2)],
    ids=["a value", "None", "an old default", "an old default that was None"],
)
def test_another_value_or_default_begins_a_new_history(past, changed):
    past.steady(workload=OLD)
    assert [baseline_runs(past, changed) for _ in range(2)] == [0, 1]
    assert baseline_runs(past, OLD) == 8


@pytest.mark.parametrize(("first", "second"), [(3, 4), (3, None), (None, 3), ({"a": 1}, {"a": 1, "b": 2})])
def test_changing_the_default_of_a_gained_setting_begins_a_new_history(past, first, second):
    past.steady(workload=OLD).run(100, workload=later(extra=first))
    assert [baseline_runs(past, later(extra=second)) for _ in range(2)] == [0, 1]
    assert baseline_runs(past, later({"extra": first}, extra=second)) == 9


def test_branches_with_and_without_the_setting_share_the_baseline(past):
    past.steady(workload=OLD)
    assert baseline_runs(past, later(extra=3), branch="feature") == 8
    assert baseline_runs(past, OLD) == 8
    assert baseline_runs(past, later(extra=4), branch="feature") == 0


def test_a_history_that_began_elsewhere_joins_when_it_is_merged(past, hilbench, tmp_path):
    past.steady(workload=OLD)
    other = Past(tmp_path / "other.db").steady(runs=2, workload=later(extra=3))
    other.run(100, workload=later({"extra": 4}, extra=3))
    hilbench("history", "merge", other.path)
    assert baseline_runs(past, later(extra=3)) == 10
    assert baseline_runs(past, later({"extra": 4}, extra=3)) == 1
