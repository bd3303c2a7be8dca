"""The private parts of pytest and allure-pytest that the plugin uses. These fail if a new version differs."""

import json

import pytest

from hilbench.plugin.allure_internals import RESULT_MODULE
from support.project import Project

CONFTEST = """
import json, pathlib, allure, pytest
from hilbench.plugin import allure_internals, pytest_internals

seen = {"guarded": [], "edited": [], "attachments": []}

@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    seen["options"] = [
        allure_internals.is_loaded(config),
        allure_internals.results_folder(config),
        allure_internals.wipes_folder(config),
    ]
    allure_internals.write_to(config, "chosen")

def pytest_sessionstart(session):
    writers = [*pytest_internals.file_writers(session.config)]
    for what, writer in writers + [("Allure", each) for each in allure_internals.file_writers()]:
        def guard(function, *arguments, what=what):
            seen["guarded"].append(f"{what}: {function.__name__}")
            return function(*arguments)
        pytest_internals.guard_hook(writer, guard)

    def edit(result):
        seen["edited"].append([type(result).__name__, type(result).__module__])
        vars(result)["name"] = "edited"

    attached = seen["attachments"].append
    allure_internals.edit_output(session.config, edit, lambda path: attached(path.read_text()))

@pytest.fixture
def thing():
    pass

@pytest.hookimpl(trylast=True)
def pytest_generate_tests(metafunc):
    seen["parameters"] = pytest_internals.parameter_sets(metafunc)
    seen["before collection"] = definitions(metafunc.definition)

def pytest_runtest_setup(item):
    seen["after collection"] = definitions(item)

def definitions(node):
    found = pytest_internals.fixture_definitions(node, "thing")
    return [[each.func.__module__, each.argname, each.argnames] for each in found]

@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        parts = report, report.longrepr, report.longrepr.reprcrash
        modules = [type(each).__module__ for each in parts]
        seen["modules"] = [name.startswith(pytest_internals.REPORT_MODULES) for name in modules]
        pytest_internals.count_in_last_line(item.config, "of ours", [report, report])
    return report

def pytest_unconfigure():
    pathlib.Path("seen").write_text(json.dumps(seen))
"""
SUITE = """
import allure, pytest

@pytest.fixture
def thing(thing):
    pass

@pytest.mark.parametrize("number", [0, 1])
def test_it(thing, number):
    if number:
        allure.attach("some data")
        allure.attach.file("chosen/earlier")
    assert number
"""


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("internals"))
    project.write("conftest.py", CONFTEST)
    project.write("test_it.py", SUITE)
    project.write("chosen/earlier", "a file")
    arguments = "-p", "cacheprovider", "--assert=plain", "--alluredir=named", "--clean-alluredir"
    output = project.run(*arguments, place=None).output
    return json.loads((project.folder / "seen").read_text()) | {"output": output, "folder": project.folder}


def test_pytest_lists_a_fixtures_definitions_with_the_nearest_last(probe):
    expected = [["conftest", "thing", []], ["test_it", "thing", ["thing"]]]
    assert probe["before collection"] == probe["after collection"] == expected


def test_pytest_tells_the_parameters_so_far(probe):
    assert probe["parameters"] == [{"number": 0}, {"number": 1}]


def test_pytest_counts_our_kind_of_report_in_its_last_line(probe):
    assert "1 failed, 1 passed, 2 of ours in" in probe["output"].splitlines()[-1]


def test_pytest_keeps_a_reports_text_in_the_modules_that_are_masked(probe):
    assert probe["modules"] == [True, True, True]


def test_pytests_file_writers_can_be_guarded(probe):
    junit = f"the JUnit file {probe['folder'] / 'junit.xml'}: pytest_sessionfinish"
    assert {junit, "pytest's cache: pytest_sessionfinish"} <= set(probe["guarded"])


def test_allures_file_writers_can_be_guarded(probe):
    kinds = "result", "container", "attached_file", "attached_data"
    assert {f"Allure: report_{kind}" for kind in kinds} <= set(probe["guarded"])


def test_allure_writes_to_the_folder_that_we_choose_and_does_not_wipe_it(probe):
    assert probe["options"] == [True, "named", True]
    assert not (probe["folder"] / "named").exists()
    assert (probe["folder"] / "chosen/earlier").exists()


def test_allures_output_can_be_edited(probe):
    results = [json.loads(path.read_text()) for path in probe["folder"].glob("chosen/*-result.json")]
    assert [result["name"] for result in results] == ["edited", "edited"]
    assert dict(probe["edited"]) == dict.fromkeys(["TestResult", "TestResultContainer"], RESULT_MODULE)
    assert probe["attachments"] == ["some data", "a file"]
