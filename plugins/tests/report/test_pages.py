"""What a test's page takes from other tests, from earlier runs and from published figures."""

import json
import re
from contextlib import closing
from html import unescape

import pytest
from matplotlib.figure import Figure

from hilbench.errors import InputError
from hilbench.history.run import Run
from hilbench.history.store import History
from hilbench.measurement.measurement import Timeline
from hilbench.report import plots, published, trend_plot
from hilbench.report.alerts import alerts
from hilbench.report.allure.finishing import NO_TIME, finish
from hilbench.report.allure.results import results_in
from hilbench.report.past import Past
from support.accounts import account, leave_unfinished, pages, record
from support.project import CHECKOUT


@pytest.fixture(autouse=True)
def figures(monkeypatch):
    """They are kept instead of rendered."""
    kept = []
    monkeypatch.setattr(
        Figure, "savefig", lambda figure, file, **_: (kept.append(figure), file.write(b"png"))
    )
    return kept


def table_under(heading, result):
    table = result["descriptionHtml"].partition(f"<h4>{heading}</h4>")[2].partition("</table>")[0]
    rows = re.findall("<tr>(.*?)</tr>", table)
    return [[unescape(cell).strip() for cell in re.findall("<t[dh][^>]*>(.*?)</t[dh]>", row)] for row in rows]


def test_systems_stand_side_by_side_on_each_of_their_pages(tmp_path):
    results, problems = pages(
        tmp_path,
        account(record(60, os="plain"), test="test_it[plain-dut]"),
        account(record(15, os="rt", virtual=True), test="test_it[rt-dut]", virtual=True),
        account(record(1), test="test_other[dut]"),
    )
    assert problems == []
    for name in "test_it[plain-dut]", "test_it[rt-dut]":
        rows = table_under("Tests side by side", results[name])
        mean = rows[0].index("latency.mean, us")
        assert [(row[0], row[mean]) for row in rows[1:]] == [
            ("plain-dut", "60"),
            ("rt-dut (virtual)", "15 (×0.25)"),
        ]
        assert "tests side by side" in [each["name"] for each in results[name]["attachments"]]
    assert "side by side" not in results["test_other[dut]"]["descriptionHtml"]


def test_latency_is_set_against_size_across_tests(tmp_path, figures):
    def sweep(transport, small, large):
        sizes = {"1 MiB": large, "256 B": small}
        records = [
            record(latency, size, settings={"variant": {"size": size}}) for size, latency in sizes.items()
        ]
        return account(*records, test=f"test_sizes[{transport}]")

    results, _ = pages(tmp_path, sweep("loaned", 5, 6), sweep("udp", 10, 60))
    assert table_under("Latency against size", results["test_sizes[udp]"]) == [
        ["latency.mean, us", "loaned", "udp"],
        ["256 B", "5", "10"],
        ["1 MiB", "6", "60"],
    ]
    assert [line.get_xydata().tolist() for line in figures[0].axes[0].lines] == [
        [[256, 5], [2**20, 6]],
        [[256, 10], [2**20, 60]],
    ]


@pytest.fixture
def slowed(tmp_path):
    """The history of a board that is over budget since its kernel changed, and its last account."""
    with History(tmp_path / "history.db", write=True) as history:
        for day, latency in enumerate([40, 41, 39, 40, 90, 91]):
            last = account(record(latency, day=day, kernel="6.6" if day > 3 else "6.1"))
            run = Run(started=last.records[0].started, commit=f"c{day}", link="javascript:alert(1)")
            history.save(run, last.model_dump_json())
    with closing(Past(str(tmp_path / "history.db"))) as past:
        yield past, last


def test_a_broken_budget_says_since_when_and_what_changed(slowed):
    past, last = slowed
    (alert,) = alerts(last, past)
    assert alert.what.startswith("latency.max is 91 us, limit < 70 us")
    assert alert.what.endswith("it was 40 us")
    assert alert.since == "commit c4, 2026-01-05 00:00 UTC (2 runs in a row)"
    assert alert.changed == "commit c3 → c4; kernel 6.1 → 6.6"
    assert alert.link == ""


def test_the_trend_has_the_budget_line_and_the_change_point(slowed, figures):
    past, last = slowed
    trend_plot.plot(last.records[0], past.trends(last, last.records[0]))
    lines = {line.get_linestyle(): line for line in figures[0].axes[0].lines}
    assert list(lines["-"].get_ydata()) == [40, 41, 39, 40, 90, 91]
    assert set(lines["--"].get_ydata()) == {70}
    assert set(lines[":"].get_xdata()) == {3.5}


def test_a_long_runs_maximum_is_drawn_over_hours_with_its_limit(figures):
    long = record(40)
    timeline = Timeline(name="latency.max", unit="us", points=((3600, 30), (43200, 40)))
    long = long.model_copy(update={"measurement": long.measurement.replace(timelines=(timeline,))})
    plots.timelines(long, account(long, limit="latency.max < 0.07 ms").findings_of(long))
    curve, limit = figures[0].axes[0].lines
    assert (list(curve.get_xdata()), figures[0].axes[0].get_xlabel()) == ([1, 12], "time, h")
    assert set(limit.get_ydata()) == {70}


def test_published_figures_stand_beside_ours_in_their_unit(tmp_path):
    (tmp_path / "published.yaml").write_text(
        "- {test: [test_it], source: a manual, figures: {RDK: {'copy:latency.mean': 4.546 ms, cpu: 9 %}}}"
    )
    both = account(record(50, "copy"), record(5, "loan"), test="test_it[dut]", folder=str(tmp_path / "below"))
    results, _ = pages(tmp_path, both)
    assert table_under("Published figures", results["test_it[dut]"]) == [
        ["metric", "here, on dut", "published: RDK"],
        ["copy:latency.mean", "0.05 ms", "4.546 ms"],
        ["cpu", "-", "9 %"],
    ]


def test_a_bad_published_file_costs_only_its_own_section(tmp_path):
    (tmp_path / "published.yaml").write_text("- {test: test_it, source: s, figures: {a: {latency.max: 7}}}")
    results, (problem,) = pages(tmp_path, account(record(50), folder=str(tmp_path)))
    assert "published.yaml:1: '7' has no unit" in problem
    assert results["test_it"]["status"] == "passed"
    assert table_under("Fingerprint", results["test_it"])[0] == ["board", "dut"]
    with pytest.raises(InputError):
        published.load(tmp_path / "published.yaml")


def test_each_shipped_publication_names_a_test_that_exists():
    files = list((CHECKOUT / "tests").rglob("published.yaml"))
    assert files
    for path in files:
        source = "".join(each.read_text() for each in path.parent.rglob("test_*.py"))
        assert all(f"def {test}(" in source for entry in published.load(path) for test in entry.tests)


def test_a_users_categories_and_environment_stay(tmp_path):
    (tmp_path / "categories.json").write_text('[{"name": "Mine"}]')
    (tmp_path / "environment.properties").write_text("rack=7")
    for _ in range(2):
        pages(tmp_path, account(record(5), board="a=\nb ü", virtual=True))
    names = [each["name"] for each in json.loads((tmp_path / "categories.json").read_text())]
    assert names == [
        "Over budget",
        "Regression",
        "Invalid measurement",
        "Lab fault",
        "Software crash",
        "Waived",
        "Mine",
    ]
    lines = [
        line for line in (tmp_path / "environment.properties").read_text().splitlines() if line[0] != "#"
    ]
    assert [line.partition(":")[0] for line in lines] == [r"Virtual\ boards=a= b \u00fc", "rack=7"]


def test_out_of_time_a_page_has_its_tables_and_gets_its_plots_later(tmp_path, figures):
    backlog = leave_unfinished(tmp_path, account(record(90)))
    assert (finish(backlog, deadline=0), figures) == ([NO_TIME], [])
    (hurried,) = results_in(tmp_path)
    assert (hurried.fields["status"], table_under("Limits", hurried.fields)[1][3]) == ("failed", "-28.6 %")
    assert finish(backlog) == []
    (whole,) = results_in(tmp_path)
    assert [each["name"] for each in whole.fields["attachments"]] == ["latency histogram"]
    assert whole.fields["labels"] == [{"name": "tag", "value": "fail"}]
