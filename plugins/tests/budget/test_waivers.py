from datetime import datetime, timedelta, timezone

import pytest
from click.testing import CliRunner

from hilbench.budget.files import BudgetFile
from hilbench.budget.judge import judge
from hilbench.cli.main import main
from hilbench.errors import InputError, Regression
from support.history import Past, record_of
from support.samples import measured, series_of

LIMIT, CEILING = "latency.max < 230 us", "latency.max < 400 us"


def entry_with(folder, limits=LIMIT, ceiling=CEILING, until="2999-01-31", reason="slow USB", more=""):
    fields = {"ceiling": ceiling, "until": until, "reason": reason}
    waiver = "\n      ".join(f"{key}: {value}" for key, value in fields.items() if value is not None)
    path = folder / "budgets.yaml"
    path.write_text(f"- test: test_it\n  limits: [{limits}]\n  waivers:\n    - {waiver}\n{more}")
    return BudgetFile.load(path).entries[0]


def outcome(entry, figures, valid=True):
    measurement = record_of(figures, valid=valid).measurement
    judgement = entry.with_waivers(judge(measurement, entry.limits), measurement, False)
    assert (judgement.error() is None) == (judgement.verdict == "pass" or judgement.is_waived)
    said = " ".join(finding.message for finding in judgement.findings)
    return "waived" if judgement.is_waived else judgement.verdict, said


@pytest.mark.parametrize(
    ("value", "verdict", "words"),
    [
        (229, "pass", "within it"),
        (230, "waived", "waived until 2999-01-31, while latency.max < 400 us: slow USB"),
        (399, "waived", "over by 169 us"),
        (400, "fail", "past its waiver's ceiling, latency.max < 400 us"),
    ],
)
def test_it_reaches_up_to_the_ceiling(tmp_path, value, verdict, words):
    found, said = outcome(entry_with(tmp_path), value)
    assert found == verdict
    assert words in said


def test_the_last_day_counts_and_the_next_does_not(tmp_path, monkeypatch):
    entry, evening = (
        entry_with(tmp_path, until="2030-1-31"),
        datetime(2030, 1, 31, 23, 59, tzinfo=timezone.utc),
    )

    def at(moment):
        monkeypatch.setattr("hilbench.budget.waivers.datetime", type("Clock", (), {"now": moment.astimezone}))
        return *outcome(entry, 300), [str(limit) for limit in entry.limits_in_force]

    assert at(evening)[::2] == ("waived", [CEILING])
    verdict, said, in_force = at(evening + timedelta(minutes=1))
    assert (verdict, in_force) == ("fail", [LIMIT])
    assert "its waiver ended on 2030-01-31" in said


def test_it_excuses_nothing_else(tmp_path):
    assert outcome(entry_with(tmp_path), 300, valid=False)[0] == "invalid"
    entry = entry_with(tmp_path, limits=f"{LIMIT}, cpu < 5 %")
    assert outcome(entry, 300)[0] == "invalid"
    assert outcome(entry, {"latency.max": "300 us", "cpu": "6 %"})[0] == "fail"
    assert outcome(entry, {"latency.max": "300 us", "cpu": "4 %"})[0] == "waived"
    assert outcome(entry_with(tmp_path, limits=f"{LIMIT}, latency.max > 5 us"), 1)[0] == "fail"


def test_a_ceiling_that_the_run_cannot_show_waives_nothing(tmp_path):
    entry = entry_with(tmp_path, limits="latency.p99.9 < 20 us", ceiling="latency.p99.9 < 400 us")
    verdict, said = outcome(entry, measured(series_of({10: 90, 70: 10}, interval_us=1000)))
    assert verdict == "fail"
    assert "cannot show its waiver's ceiling" in said


@pytest.mark.parametrize(
    ("limit", "ceiling", "verdicts"),
    [
        ("score >= 30", "score > 25", ["fail", "waived", "pass", "pass"]),
        ("score == 30", "score > 25", ["fail", "waived", "pass", "fail"]),
        ("score == 30", "score < 35", ["fail", "fail", "pass", "waived"]),
    ],
)
def test_it_guards_one_side(tmp_path, limit, ceiling, verdicts):
    entry = entry_with(tmp_path, limits=limit, ceiling=ceiling)
    assert [outcome(entry, {"score": str(value)})[0] for value in (25, 28, 30, 32)] == verdicts


def test_it_covers_a_regression_of_its_metric_only(tmp_path):
    limits, past = [LIMIT, "cpu < 90 %"], Past(tmp_path / "history.db")
    entry = entry_with(tmp_path, limits=", ".join(limits))

    def run(latency, cpu):
        judgement = past.run({"latency.max": f"{latency} us", "cpu": f"{cpu} %"}, limits)
        return entry.with_waivers(judgement, past.records[-1].measurement, False)

    assert {run(100, 10).verdict for _ in range(5)} == {"pass"}
    assert run(200, 10).is_waived
    assert isinstance(run(200, 50).error(), Regression)


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        ({"reason": None}, "4: this waiver has no 'reason'"),
        ({"reason": "#12"}, "6: 'reason' is empty"),
        ({"until": None}, "no 'until'"),
        ({"ceiling": None}, "no 'ceiling'"),
        ({"until": "01/02/2030"}, "5: 'until' is a date as year-month-day"),
        ({"until": "2030-02-30"}, "year-month-day"),
        ({"ceiling": "400 us"}, "write a metric, a comparison and a quantity"),
        ({"ceiling": "latency.mean < 400 us"}, "no limit on latency.mean to waive"),
        ({"ceiling": "latency.max > 400 us"}, "points the other way"),
        ({"ceiling": "latency.max < 0.2 ms"}, "waives nothing"),
        ({"ceiling": "latency.max < 9 * latency.mean"}, "a fixed quantity"),
        (
            {"more": "    - {ceiling: latency.max < 1 s, until: 2030-01-01, reason: x}"},
            "has a waiver already",
        ),
        ({"more": "      untill: 2030-01-01"}, "did you mean 'until'"),
    ],
)
def test_a_slip_is_refused(tmp_path, slip, cause):
    with pytest.raises(InputError, match=cause):
        entry_with(tmp_path, **slip)


def test_check_says_waived_but_not_for_limits_on_its_command_line(tmp_path):
    entry_with(tmp_path)
    log = tmp_path / "run.log"
    log.write_text("T: 0 ( 812) P:99 I:1000 C:  10000 Min:      3 Act:    5 Avg:    6 Max:     300\n")
    command = ["check", "cyclictest", str(log), f"--budgets={tmp_path}/budgets.yaml", "--test=test_it"]
    waived, failed = (CliRunner().invoke(main, command + more) for more in ([], [LIMIT]))
    assert (waived.exit_code, waived.output.splitlines()[-1]) == (0, "verdict  waived")
    assert (failed.exit_code, failed.output.splitlines()[-1]) == (1, "verdict  fail")
