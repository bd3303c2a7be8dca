"""Five runs, the last one slowed, as a reader sees them in Chromium with either Allure."""

import base64
import json
import re
import shutil

import pytest
from matplotlib.image import imread

from support import allures, story
from support.browser import open_browser
from support.project import Project

GOOD, BAD = story.commit(4)[:8], story.commit(5)[:8]
ANSWERS = (
    "Regression on dut (virtual)",
    "latency.mean is 88.7 % worse: 47.4 us → 89.4 us",
    f"Since: commit {BAD}",
    f"Changed: commit {GOOD} → {BAD}; governor policy0 performance → powersave",
)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("story"))
    story.prepare(project)
    for number in 1, 2, 3:
        assert story.run(project, number).status == 0
    assert story.run(project, 4, "--hil-reports=reports").status == 0
    shutil.copytree(project.folder / "reports/allure-results", project.folder / "reports/fourth")
    project.write("test_others.py", story.OTHERS)
    assert (
        story.run(
            project, 5, "--hil-reports=reports", "--hil-bencher=reports/bencher.json", branch=story.MARKUP
        ).status
        == 1
    )
    return project


@pytest.fixture(scope="module", params=[2, 3], ids=["allure2", "allure3"])
def generation(request):
    return request.param


@pytest.fixture(scope="module")
def report(project, generation):
    for arguments in ["reports/fourth", "--many-files"], []:
        done = allures.report(project.folder, "--allure", allures.program(generation), *arguments)
        assert (done.returncode, done.stderr) == (0, "")
    return project.folder / "reports/allure-report/index.html"


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with open_browser(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture
def browser(chromium, report):
    """On the report's first page. Whatever a test then does must ask no host for anything."""
    chromium.open(report.as_uri())
    chromium.wait_for("on virtual boards")
    yield chromium
    assert {
        url.partition("#")[0] for url in chromium.requests() if not url.startswith(("data:", "blob:"))
    } == {report.as_uri()}
    assert not [line for line in chromium.console() if "Content Security Policy" in line]
    assert chromium.script("return document.title") != "1337"


def open_test(browser, generation, module, name):
    if generation == 2:
        browser.script("location.hash = 'suites'")
        browser.wait_for("Marks:")
        browser.click(module)
    browser.click(name)
    return browser.wait_for("Fingerprint")


def embedded(report, name):
    found = re.search(rf"""d\(['"]{re.escape(name)}['"], ?['"]([^'"]*)""", report.read_text())
    return json.loads(base64.b64decode(found[1]))


def test_the_first_page_says_what_got_slower_where_since_when_and_why(browser):
    text = browser.text()
    assert [answer for answer in ANSWERS if answer not in text] == []
    assert story.MARKUP in text


def test_the_tests_page_has_the_regression_and_its_trend_in_plain_sight(browser, generation, tmp_path):
    text = open_test(browser, generation, "test_it", "test_wake_up[dut] (virtual)")
    evidence = (
        "47.4 → 48.4 → 46.4 → 47.4 → 89.4 us",
        f"+88.7 % at {BAD}",
        "25.5 %",
        "a <b>made-up</b> data sheet",
        "0.044 ms",
        "same boot",
        "policy0: powersave",
        "pytest 'test_it.py::test_wake_up[dut]'",
    )
    assert [words for words in (*ANSWERS, *evidence) if words not in text] == []

    def change_point_is_on_screen():
        browser.screenshot(tmp_path / "page.png")
        image = imread(tmp_path / "page.png")
        return (abs(image[..., :3] - (0x6A / 255, 0x1B / 255, 0x9A / 255)) < 0.03).all(axis=-1).sum() > 30

    browser.until(change_point_is_on_screen, "the change point's colour")


def test_categories_tell_the_four_kinds_of_failure_apart(browser, report, generation):
    expected = {
        "Over budget": "test_over",
        "Regression": "test_wake_up",
        "Invalid measurement": "test_dies",
        "Lab fault": "test_hangs",
    }
    browser.click("Categories")
    browser.until(lambda: all(name in browser.text() for name in expected), "the categories")
    if generation == 2:
        trees = {
            each["name"]: json.dumps(each) for each in embedded(report, "data/categories.json")["children"]
        }
    else:
        store = embedded(report, "widgets/categories.json")

        def below(key):
            node = store["nodes"][key]
            return node["name"] + " ".join(map(below, node.get("childrenIds", ())))

        trees = {store["nodes"][key]["name"]: below(key) for key in store["roots"]}
    assert {name: "".join(set(re.findall(r"(test_\w+)\[", tree))) for name, tree in trees.items()} == expected


def test_markup_in_a_name_stays_text(browser, generation):
    text = open_test(browser, generation, "test_others", "test_over[")
    assert f"{story.MARKUP}: latency.max" in text
    assert browser.script("return documents.every(each => !each.querySelector('img[src=x]'))")


def test_the_trend_has_runs_whose_report_was_never_built(report, generation):
    if generation == 2:
        runs = [
            (each["data"]["passed"], each["data"]["failed"])
            for each in embedded(report, "widgets/history-trend.json")
        ]
        assert runs == [(1, 2), *[(2, 0)] * 4]
    else:
        leaves = embedded(report, "widgets/default/tree.json")["leavesById"]
        name = next(key for key, leaf in leaves.items() if "wake_up" in leaf["name"])
        assert [each["status"] for each in embedded(report, f"data/test-results/{name}.json")["history"]] == [
            "passed"
        ] * 4


def test_the_overview_has_each_limit_worst_first_and_no_test_that_cannot_run(browser):
    table = browser.script(
        "return [...document.querySelectorAll('#hilbench tr')].map(r => [...r.cells].map(c => c.innerText))"
    )
    assert [(row[0], row[1].partition("[")[0]) for row in table[1:]] == [
        ("fail", "test_over"),
        ("fail", "test_wake_up"),
        ("invalid", "test_dies"),
        ("invalid", "test_hangs"),
        ("pass", "test_steady"),
    ]
    assert (table[2][-1], table[5][-1]) == (f"+88.7 % at {BAD}", "none in 5 runs")
    assert (
        browser.script("return document.querySelector('#hilbench tr:last-child polyline').points.length") == 5
    )
    assert "Not in this report: 1 test that a board lacks the features for" in browser.text()
    assert "test_camera" not in browser.text()


def test_bencher_gets_the_valid_figures_in_nanoseconds(project):
    found = json.loads((project.folder / "reports/bencher.json").read_text())
    wake_up = found["test_it.py::test_wake_up[dut] (virtual) latency.mean"]
    assert (len(found), wake_up) == (3, {"latency": {"value": pytest.approx(89_400, abs=50)}})


def test_the_markdown_summary_gives_the_same_answers_first(project):
    text = (project.folder / "reports/summary.md").read_text()
    title = "## ❌ hilbench: 1 over budget, 1 regression, 1 invalid measurement, 1 lab fault, 1 passed"
    assert text.startswith(title)
    assert "### Regression: test_wake_up on dut (virtual)" in text
    assert [answer for answer in ANSWERS[1:] if answer not in text.partition("<details>")[0]] == []
