"""`board.record`, for what a test measured itself."""

import numpy
import pytest

from hilbench import InputError, InvalidMeasurement
from hilbench.history.store import History
from hilbench.measurement.record import RECORDED
from hilbench.report import plots
from support.history import Past
from support.holding import Runs
from support.manual import example

UNITS = """
from hilbench.extend import Dimension, add_units

add_units({Dimension("a pressure"): {"Pa": 1, "bar": 100_000}})
"""
TESTS = """
import pytest

def test_cold(board, budget):
    result = board.record({"temperature.min": "-30 °C", "air": ["1 bar", "90000 Pa"]}, name="chamber")
    budget.check(result, "air.max == 1 bar", "temperature.min > -20 °C")

def test_from_the_budget_file(board, budget):
    budget.check(board.record({"score": 3}, name="quiz"))

def test_unchecked(board):
    board.record({"score": 3})

def test_caught(board, budget):
    with pytest.raises(Exception):
        board.record({"score": None})
    budget.check(board.record({"score": 3}), "score == 3")
"""


def test_they_are_judged_and_every_output_says_who_took_them(project):
    project.write("suite/conftest.py", UNITS)
    project.write("suite/test_example.py", example("programs.md", "def test_wake_up"))
    project.write("suite/test_it.py", TESTS)
    project.write(
        "budgets.yaml", "- {test: test_from_the_budget_file, where: {measurement: quiz}, limits: [score > 2]}"
    )
    run = project.run("-n1", "--hil-markdown=summary.md", allure=True)
    assert run.verdicts == {
        "test_wake_up[dut]": "pass",
        "test_cold[dut]": "fail",
        "test_from_the_budget_file[dut]": "pass",
        "test_unchecked[dut]": "invalid",
        "test_caught[dut]": "invalid",
    }
    assert "warning" not in run.output
    said = f"{RECORDED}: power.mean, wake"
    assert f"test_wake_up on dut: {said}" in run.output
    assert ("hilbench.note", said) in run.cases["test_wake_up[dut]"].properties
    assert RECORDED in (project.folder / "summary.md").read_text().partition("<details>")[0]
    for test, pictures in (
        ("test_wake_up", {"wake histogram", "trend"}),
        ("test_cold", {"chamber: air histogram"}),
    ):
        page = run.allure[f"{test}[dut]"]["descriptionHtml"]
        assert (RECORDED in page, "is missing" in page) == (True, False)
        assert pictures <= dict(run.attachments(f"{test}[dut]")).keys()

    hilbench = Runs(project.folder).hilbench  # a process of its own, which knows no conftest.py
    for command in "history export", "calibrate dut":
        status, proposed = hilbench(*command.split())
        assert (status, RECORDED in proposed) == (0, True)
    assert "measurement: chamber, length: smoke}" in proposed
    assert "temperature.min >= -38 " in proposed


def test_the_plots_say_it_too(dut, monkeypatch):
    monkeypatch.setattr(plots, "png", lambda figure: figure.axes[0].get_title())
    assert RECORDED in plots.histogram(dut.record({"wake": ["1 ms"]}).record, [], "wake")


def test_what_a_figure_can_be(dut):
    first = dut.record({"p": "3.2 W", "n": numpy.int64(3), "x": numpy.float64(0.1)})
    figures = {"p": first["p"], "a": numpy.array([0.1, 0.3]), "g": (n for n in (1, 2)), "latency": ["1 us"]}
    second = dut.record(figures, units={"a": "s"})
    assert [str(first[name]) for name in ("p", "n", "x")] == ["3.2 W", "3", "0.1"]
    assert [str(second[name]) for name in ("p", "a.mean", "g.max", "latency.p50")] == [
        "3.2 W",
        "0.2 s",
        "2",
        "1 us",
    ]


@pytest.mark.parametrize(
    ("figures", "cause"),
    [
        ({}, "no figure"),
        ({"p": None}, "None is not a number"),
        ({"p": True}, "True is not a number"),
        ({"p": float("nan")}, "not a finite number"),
        ({"p": "3,2 W"}, "comma"),
        ({"p": []}, "no samples"),
        ({"p": ["1 W", "1 s"]}, "in W and s"),
        ({"p": ["1 W", None]}, "sample 2 of 2"),
        ({"latency": [3]}, "kept for a time"),
        ({"latency.max": "-1 us"}, "negative"),
        ({"wake time": "1 s"}, "wake time.*letters, digits"),
    ],
)
def test_what_it_cannot_be(dut, figures, cause):
    with pytest.raises(InvalidMeasurement, match=cause):
        dut.record({"fine": 1, **figures} if figures else figures)


def test_slips_in_the_call(dut):
    with pytest.raises(InputError, match="figures by name"):
        dut.record(["1 ms"])
    with pytest.raises(InputError, match="a unit for wkae"):
        dut.record({"wake": 1}, units={"wkae": "ms"})


def test_a_trend_is_in_a_unit_that_suits_it(tmp_path):
    past = Past(tmp_path / "history.db")
    past.run({"wake": "0.0157 ms"}, ["wake < 1 ms"])
    with History(tmp_path / "history.db") as history:
        trend = history.trend(past.records[0].id, "wake")
    assert (trend.unit, trend.points[0].value, trend.points[0].ceiling) == ("us", 15.7, 1000)


def test_a_figure_below_zero_is_gated_on_its_history(tmp_path):
    past, limits = Past(tmp_path / "history.db"), ["cold < -10 °C"]
    for figure in ("-40 °C", "-40.5 °C", "-39.5 °C", "-40 °C", "-40.2 °C"):
        past.run({"cold": figure}, limits)
    statuses = [past.status({"cold": figure}, limits=limits) for figure in ("-40.1 °C", "-60 °C", "-15 °C")]
    assert statuses == ["steady", "steady", "regression"]
