"""`hilbench report` where something is wrong. test_story.py has it with the real Allure."""

from contextlib import closing

import pytest
from click.testing import CliRunner

from hilbench.cli.main import main
from hilbench.report.allure.carry_over import CarryOver
from hilbench.report.allure.folder import FolderLock, empty
from hilbench.report.allure.results import AllureResult, results_in
from support.accounts import account, leave_unfinished, pages

WORKING = "mkdir report; echo '<html><head></head><body></body></html>' >report/index.html"


@pytest.fixture
def results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    leave_unfinished(tmp_path / "reports/allure-results", account(verdict="invalid", cause="why"))
    return tmp_path / "reports/allure-results"


def report(folder, *arguments, generate=WORKING, version="3.18.0"):
    program = folder.parent / "stand-in"
    program.write_text(f'#!/bin/sh\n[ "$1" != --version ] || exec echo {version}\n{generate}\n')
    program.chmod(0o755)
    return CliRunner().invoke(main, ["report", "--allure", str(program), *arguments])


def test_it_finishes_the_pages_of_a_killed_run(results):
    assert report(results).exit_code == 0
    (result,) = results_in(results)
    assert result.fields["statusDetails"]["message"] == "Invalid measurement on dut\nwhy"
    assert "Invalid measurement on dut: test_it" in (results.parent / "allure-report/index.html").read_text()


def test_a_missing_allure_is_named_and_changes_nothing(results):
    before = {path: path.read_bytes() for path in results.rglob("*") if path.is_file()}
    done = report(results, "--allure", "no-such-allure")
    assert (done.exit_code, "npm install" in done.output) == (2, True)
    assert {path: path.read_bytes() for path in results.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"generate": "echo no heap; exit 1"}, "no heap"),
        ({"generate": ""}, "no index.html"),
        ({"version": "1.4.2"}, "not Allure 2 or 3"),
    ],
)
def test_a_failed_build_leaves_the_last_report(results, settings, words):
    report(results)
    done = report(results, **settings)
    assert (done.exit_code, words in done.output) == (2, True)
    assert (results.parent / "allure-report/index.html").exists()
    assert not list(results.parent.glob(".hilbench-*"))


@pytest.mark.parametrize("output", [".", "reports", "site"])
def test_it_replaces_nothing_but_a_report(results, tmp_path, output):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/index.html").write_text("mine")
    assert report(results, "--output", output).exit_code == 2
    assert (tmp_path / "site/index.html").read_text() == "mine"
    assert list(results_in(results))


def test_it_refuses_a_run_that_is_still_going_and_one_without_results(results):
    with closing(FolderLock(results, alone=False)):
        assert "still using" in report(results).output
    assert "no Allure results in nowhere" in report(results, "nowhere").output


def test_virtual_runs_have_a_trend_of_their_own_and_a_rebuild_adds_to_none(results):
    def build(stop, **fields):
        empty(results)
        pages(results, account(**fields))
        for result in results_in(results):
            result.fields["stop"] = stop
            result.save()
        for _ in range(2):
            report(results, generate=f"{WORKING}; echo {stop} >>history/h.jsonl; cp history/h.jsonl report")
        return "".join((results.parent / "allure-report/h.jsonl").read_text().split())

    trends = [build(1), build(2, virtual=True), build(3, verdict="invalid"), build(4)]
    assert trends == ["1", "2", "23", "14"]


def test_each_build_starts_from_the_run_before_it(tmp_path_factory):
    trends = tmp_path_factory.mktemp("trends")

    def build(run):
        scratch = tmp_path_factory.mktemp("scratch")
        AllureResult(scratch / f"{run}-result.json", {"stop": run}).save()
        carry_over, lines = CarryOver(trends, scratch), scratch / "history/history.jsonl"
        carry_over.restore(lines.parent)
        with lines.open("a") as file:
            print(run, file=file)
        carry_over.save(lines.parent)
        return "".join(lines.read_text().split())

    assert [build(run) for run in (1, 2, 2, 1, 3)] == ["1", "12", "12", "1", "123"]
    max(trends.glob("*/history.jsonl")).write_text('{"cut": "sho')
    assert build(4) == "124"
