import json

import pytest

from hilbench import BudgetExceeded, InputError, Regression
from hilbench.budget.files import BudgetFile
from hilbench.history.regression.gate import parse_rule
from hilbench.history.regression.gate_summary import GateSummary
from hilbench.history.store import History
from hilbench.history.subject import Subject
from support.history import record_of
from support.noise import replayed, synthetic_rates
from support.samples import measured, series_of


@pytest.mark.parametrize("worse", [1, -1])
def test_false_alarms_are_rare_and_a_step_is_caught_at_once(worse):
    alarms, caught = synthetic_rates(suites=30, runs_each=25, worse=worse)
    assert alarms < 0.02
    assert caught >= 0.95


def test_a_regression_says_what_where_since_when_and_what_changed(past):
    past.steady(governors={"policy0": "performance"}, place="rk-2")
    after = {"kernel": "6.6.2", "governors": {"policy0": "powersave"}, "place": "rk-2"}
    past.run(150, **after)
    judgement = past.run(151, **after)
    assert judgement.verdict == "fail"
    assert type(judgement.error()) is Regression
    assert str(judgement.error()) == (
        "latency.max regressed on rk-2: 151 us against 99.8 us (+51.3 %) in 8 runs on main;"
        " since 2025-03-01 09:00 UTC, 2 runs in a row, first bad commit c9 (https://ci.example/9),"
        " last good commit c8; changed: kernel: 6.6.1 -> 6.6.2, governor policy0: performance -> powersave"
    )


def test_a_broken_limit_comes_before_the_regression(past):
    error = past.steady().run(20_000).error()
    assert type(error) is BudgetExceeded
    assert [("over by" in line, "regressed" in line) for line in str(error).splitlines()] == [
        (True, False),
        (False, True),
    ]


def test_a_change_must_be_both_real_and_large(past):
    for _ in range(8):
        past.run(100.5, test="test_quiet")
    for value in (60, 140, 80, 120, 100, 70, 130, 100):
        past.run(value, test="test_noisy")
    assert past.status(109, test="test_quiet", branch="a") == "steady"
    assert past.status(112, test="test_quiet", branch="a") == "regression"
    assert past.status(150, test="test_noisy", branch="a") == "steady"
    assert past.status(1500, test="test_noisy", branch="a") == "regression"


@pytest.mark.parametrize(
    ("metric", "limits", "unit", "higher", "lower"),
    [
        ("latency.max", ["< 1 s", "> 1 us"], "us", "regression", "steady"),
        ("throughput", ["> 1 Mbit/s"], "Mbit/s", "steady", "regression"),
        ("rate", ["> 1 Hz", "< 1 kHz"], "Hz", "regression", "regression"),
    ],
)
def test_limits_say_which_way_is_worse(past, metric, limits, unit, higher, lower):
    limits = [f"{metric} {condition}" for condition in limits]
    for value in (100, 101, 99, 100, 100, 101):
        past.run({metric: f"{value} {unit}"}, limits)
    statuses = [past.status({metric: f"{value} {unit}"}, limits=limits, branch="a") for value in (150, 50)]
    assert statuses == [higher, lower]


@pytest.mark.parametrize(
    "other",
    [
        {"place": "rk-2"},
        {"virtual": True},
        {"os": "rt"},
        {"settings": {"duration": "1 h"}},
        {"measurement": "loaded"},
        {"test": "test_other"},
        {"branch": "feature"},
        {"branch": ""},
        {"valid": False},
        {"limits": ["latency.max < 1 s", "throughput > 1 Mbit/s"]},  # which makes the test invalid
    ],
    ids=str,
)
def test_only_valid_runs_of_the_same_thing_on_the_baseline_branch_count(past, other):
    (drift,) = past.steady(runs=5, **other).run(500).drifts
    assert (drift.status, drift.runs) == ("too-short", 0)


def test_too_little_history_passes_and_says_so(past):
    judgement = past.steady(runs=3).run(500)
    assert judgement.verdict == "pass"
    assert "not gated: too little history (3 of 4 valid runs on main" in judgement.drifts[0].message
    (drift,) = past.run(500, settings={"duration": "20 s"}).drifts
    assert drift.message.endswith("earlier runs do not count, changed: setting duration: 10 s -> 20 s")


@pytest.mark.parametrize("gated", [True, False])
def test_a_regression_never_becomes_its_own_baseline(past, gated):
    past.steady().steady(150, runs=1)
    for _ in range(40):
        past.run(150, gated=gated)
    (drift,) = past.run(150).drifts
    assert (drift.status, drift.since.commit, drift.since.runs) == ("regression", "c9", 42)
    assert [past.status(100), past.status(150)] == ["steady", "regression"]


def test_failed_runs_never_push_the_baseline_out_of_reach(past, monkeypatch):
    monkeypatch.setattr("hilbench.history.regression.gate._DEPTH", 8)
    past.steady()
    assert {past.status(150) for _ in range(12)} == {"regression"}


def test_a_step_that_noise_hides_at_first_is_found_as_it_lasts():
    replay = replayed([90, 110, 100] * 10)
    assert not replay.is_regression(125)
    assert replayed([90, 110, 100] * 10 + [125] * 3).is_regression(125)


def test_spikes_that_keep_coming_back_become_noise():
    quiet = [99, 100, 101] * 2
    assert replayed(quiet + [300, *quiet] * 2).is_regression(300)
    assert not replayed(quiet + [300, *quiet] * 3).is_regression(300)
    assert replayed(quiet + [300, 300, *quiet] * 3).is_regression(300)


def test_spikes_hide_neither_a_higher_one_nor_a_small_step_that_lasts():
    spiky = [99, 100, 101] * 2 + [300, 99, 100, 101] * 2 + [9000, 99, 100, 101]
    assert replayed(spiky).threshold(1) == pytest.approx(520, rel=0.01)
    assert replayed(spiky).is_regression(600)
    assert [replayed(spiky + [120] * before).is_regression(120) for before in range(3)] == [
        False,
        False,
        True,
    ]


def test_a_far_worse_figure_is_never_called_steady(past):
    for value in (245, 1043, 274, 225, 224, 1188, 288, 226):
        past.run(value)
    assert [past.status(value, branch="a") for value in (50, 400, 1818)] == ["steady", "steady", "too-noisy"]
    assert past.status(1818, changes={"latency.max": 9.0}, branch="a") == "steady"
    judgement = past.run(1818, branch="a")
    (drift,) = judgement.ungated
    assert "far worse, but its history is too noisy to tell a regression: 1818 us against" in drift.message
    summary = GateSummary()
    summary.add(json.dumps({"test": "test_it", "judgements": [judgement.model_dump(mode="json")]}))
    assert (summary.ungated, [line for line, _ in summary.lines(False)]) == (
        1,
        [
            "regression gate: 0 regressed, 0 steady, 0 with too little history,"
            " 1 far worse but too noisy to tell",
            f"test_it: {drift.message}",
        ],
    )


def test_a_gross_change_fails_against_four_noisy_runs():
    replay = replayed([15.3, 21.5, 16.0, 17.4])
    assert replay.threshold(1) == pytest.approx(3 * 21.5)
    assert [replay.is_regression(value) for value in (60, 70)] == [False, True]


def test_a_slow_spell_of_a_noisy_metric_is_no_regression():
    assert not replayed([90, 110, 100] * 10 + [115] * 12).is_regression(115)


def test_a_lasting_improvement_becomes_the_baseline(past):
    past.steady()
    assert {past.status(50) for _ in range(4)} == {"steady"}
    assert past.status(100) == "regression"


def test_one_lucky_run_neither_raises_the_bar_nor_blunts_the_gate(past):
    past.steady().run(10)
    assert [past.status(100), past.status(125)] == ["steady", "regression"]


def test_rounding_and_a_baseline_of_zero_raise_no_alarm(past):
    limits = ["latency.max < 1 ms", "lost < 100"]
    for _ in range(5):
        past.run({"latency.max": "5 us", "lost": "0"}, limits)
    small = past.run({"latency.max": "6 us", "lost": "3"}, limits, branch="a")
    large = past.run({"latency.max": "7 us", "lost": "30"}, limits, branch="a")
    assert (len(small.regressions), len(large.regressions)) == (0, 2)


def test_a_percentile_that_left_the_histogram_is_still_gated(past):
    limits = ["latency.p99 < 1 s"]
    for _ in range(4):
        past.run(measured(series_of({20: 1000})), limits)
    assert past.status(measured(series_of({20: 500, 400: 500})), limits=limits) == "regression"


def test_a_change_of_unit_is_no_change(past):
    assert past.steady().status({"latency.max": "100000 ns"}) == "steady"
    assert past.status({"latency.max": "0.15 ms"}) == "regression"


def test_a_branch_is_told_where_its_regression_began(past):
    past.steady().run(100, branch="a")
    past.run(150, branch="a")
    past.run(100)
    (drift,) = past.run(150, branch="a").drifts
    assert (drift.since.commit, drift.since.runs) == ("c10", 2)


def test_an_accepted_change_is_gated_from_its_new_level(past, hilbench):
    past.steady().run(150)
    assert "accepted latency.max = 150 us" in hilbench("history", "accept", "--reason", "mitigations")
    assert [past.status(151), past.status(200)] == ["steady", "regression"]


def test_what_a_branch_accepts_reaches_the_baseline_only_when_merged(past, hilbench):
    past.steady().run(150, branch="a")
    hilbench("history", "accept")
    past.steady(runs=5)
    assert past.status(150, branch="a") == "steady"
    assert past.status(150, branch="b") == "regression"
    assert past.status(300) == "regression"
    assert [past.status(150), past.status(150, branch="b")] == ["steady", "steady"]


def test_accept_needs_a_regression_or_all(past, hilbench):
    past.steady().steady(150, runs=2)
    assert "no such regression" in hilbench("history", "accept", status=2)
    hilbench("history", "accept", past.runs[-2].id[:8], "--all")
    assert past.status(150) == "steady"


def test_a_candidate_is_held_against_another_system(past, hilbench):
    candidate = {"os": "candidate", "baseline_system": "rt", "branch": "a"}
    (drift,) = past.steady(os="rt").run(150, **candidate).regressions
    assert "system: rt -> candidate" in drift.message
    hilbench("history", "accept")
    assert past.status(150, **candidate) == "steady"


def test_a_metric_can_have_its_own_least_change(past, tmp_path):
    path = tmp_path / "budgets.yaml"
    entry = "- test: test_a\n  limits: [latency.max < 1 s, cpu < 9 %]\n  min_change: "
    path.write_text(f"{entry}{{latency.max: 60 %, cpu: off}}\n{entry}off\n")
    some, none = (entry.min_change for entry in BudgetFile.load(path).entries)
    past.steady()
    assert [past.status(value, changes=some, branch="a") for value in (150, 170)] == ["steady", "regression"]
    assert past.run(170, changes=none).drifts == ()
    for text, message in (("10", "has no unit"), ("{latency.mean: 5 %}", "has no limit here")):
        path.write_text(entry + text)
        with pytest.raises(InputError, match=rf"budgets.yaml:3: .*{message}"):
            BudgetFile.load(path)


@pytest.mark.parametrize(("change", "runs"), [("10", 4), ("-5%", 4), ("10%", 1), ("10%", 31)])
def test_a_rule_that_could_not_gate_is_refused(change, runs):
    with pytest.raises(InputError, match="--hil-min-"):
        parse_rule(change, runs)


def test_a_trend_has_commits_verdicts_limits_and_change_points(past):
    past.steady(runs=6).run(400, gated=False)  # a lone outlier
    past.steady(runs=3).steady(50, runs=4).run(900, branch="other")
    past.run(150, ["latency.max < 0.2 ms"], branch="a")
    past.run(50)
    with History(past.path) as history:
        trend = history.trend(past.records[-2].id, "latency.max")
        assert history.trend(past.records[-2].id, "cpu") is None
    assert [point.run.commit for point in trend.points] == [f"c{n}" for n in (*range(1, 15), 16)]
    assert [change.index for change in trend.changes] == [10, 14]
    last = trend.points[-1]
    assert (trend.unit, last.value, last.ceiling, last.verdict, last.regressed) == (
        "us",
        150,
        200,
        "fail",
        True,
    )


@pytest.mark.parametrize(
    ("nodeid", "test"),
    [
        ("t.py::test_a[rt-rk-1]", "t.py::test_a"),
        ("t.py::test_a[rk-1]@rk-1", "t.py::test_a"),
        ("t.py::test_a[4-rt-rk-1]", "t.py::test_a[4]"),
        ("t.py::Group::test_a[rk-1-[x]]", "t.py::Group::test_a[[x]]"),
        ("t.py::test_a[rk-10-rk-1]", "t.py::test_a[rk-10]"),
    ],
)
def test_a_subject_leaves_board_and_system_out_of_the_test(nodeid, test):
    assert Subject.of(nodeid, record_of(1, name="rk-1", os="rt")).test == test


def test_unnamed_repeats_within_a_test_keep_histories_of_their_own():
    records = [record_of(1), record_of(2)]
    assert len({Subject.of("t.py::test_a[rk]", record, records) for record in records}) == 2
