"""A check that could not be made shows in every output, once a run, and never as held."""

import json

import pytest
from click.testing import CliRunner

from hilbench.cli.main import main
from hilbench.measurement.measurement import Check, Unobserved
from hilbench.report import junit
from hilbench.report.allure import facts
from hilbench.report.markdown import summary
from hilbench.report.past import Past
from hilbench.report.terminal import Table
from support.accounts import account, pages, record
from support.places import target

NO_SENSOR = Unobserved(name="no throttling", detail="there is no <sensor>")
NO_LOG = Unobserved(name="no kernel oops", detail="the log is unreadable")
GROUPED = "no throttling (on a, b): there is no <sensor>"


def with_checks(board, *checks):
    plain = record(10, place=board)
    return plain.model_copy(update={"measurement": plain.measurement.with_checks(*checks)})


@pytest.fixture
def accounts():
    return [
        account(with_checks("b", NO_SENSOR), with_checks("b", NO_SENSOR), test="test_twice"),
        account(with_checks("a", NO_SENSOR, NO_LOG), test="test_both"),
        account(with_checks("c"), test="test_neither"),
    ]


def test_the_terminal_names_each_once_with_its_boards(accounts):
    table = Table()
    for each in accounts:
        table.add(each)
    assert [line for line, _ in table.lines() if "observed" in line] == [
        "not observed: no kernel oops (on a): the log is unreadable",
        f"not observed: {GROUPED}",
    ]


def test_a_peers_check_joins_the_same_check_of_a_board():
    def of_peer(name):
        return NO_SENSOR.model_copy(update={"detail": f"on the peer {name}, {NO_SENSOR.detail}"})

    table = Table()
    table.add(account(with_checks("a", NO_SENSOR, of_peer("b")), with_checks("b", NO_SENSOR, of_peer("c"))))
    assert [line for line, _ in table.lines() if "observed" in line] == [
        f"not observed: no throttling (on a, b, the peer c): {NO_SENSOR.detail}"
    ]


def test_markdown_names_each_once_as_text(accounts):
    text = summary(accounts, Past(None), {}, [])
    assert text.count("no throttling") == 1
    assert "> Not observed: no throttling (on a, b): there is no &lt;sensor&gt;" in text


def test_a_junit_case_lists_its_own(accounts):
    listed = [[v for name, v in junit.properties(a) if name == "hilbench.unobserved"] for a in accounts]
    assert list(map(len, listed)) == [1, 2, 0]
    assert listed[0] == ["not observed: no throttling (on b): there is no <sensor>"]


def test_allure_has_them_in_the_overview_and_on_the_page(tmp_path, accounts):
    results, problems = pages(tmp_path, *accounts)
    assert problems == []
    assert (tmp_path / "environment.properties").read_text().count(GROUPED) == 1
    counts = {name: result["descriptionHtml"].count("not observed") for name, result in results.items()}
    assert counts == {"test_twice": 1, "test_both": 2, "test_neither": 0}


@pytest.mark.parametrize(("passed", "shown"), [(True, []), (False, ["invalid"])])
def test_a_check_that_was_only_partly_observed_is_not_shown_as_held(passed, shown):
    partly = with_checks("a", Check(name=NO_SENSOR.name, passed=passed, detail="seen"), NO_SENSOR)
    results = [result for result, name, _ in facts.checks([partly]) if name == NO_SENSOR.name]
    assert results == [*shown, "not observed"]


def test_a_workloads_own_reaches_every_output_through_xdist(project):
    project.place(a=target(), b=target())
    project.write(
        "test_it.py",
        """
        from hilbench.measurement.measurement import Unobserved
        from hilbench.workloads import CommandWorkload

        class Echo(CommandWorkload):
            tool = "echo"

            def arguments(self):
                return ["5 us"]

            def parse(self, text):
                return {"cycle": text}

            def evaluate(self, outcome):
                fan = Unobserved(name="fan runs", detail="no tachometer")
                return super().evaluate(outcome).with_checks(fan)

        def test_it(board, budget):
            budget.check(board.measure(Echo()), "cycle < 1 ms")
        """,
    )
    run = project.run("-n1", "--hil-markdown=summary.md", "--hil-history=h.db", allure=True)
    assert run.status == 0
    overview = (run.allure_folder / "environment.properties").read_text()
    for output in (run.output, (project.folder / "summary.md").read_text(), overview):
        assert output.count("fan runs (on a, b): no tachometer") == output.count("tachometer") == 1
    line = "not observed: fan runs (on a): no tachometer"
    assert ("hilbench.unobserved", line) in run.cases["test_it[a]"].properties
    assert b"not observed: fan runs" in dict(run.attachments("test_it[a]"))["validity checks"]
    export = ["history", "export", "--format=json", f"--history={project.folder / 'h.db'}"]
    saved = json.loads(CliRunner().invoke(main, export).output)[0]["record"]["measurement"]
    assert {"name": "fan runs", "detail": "no tachometer"} in saved["unobserved"]
