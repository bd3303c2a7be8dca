"""The pages in docs/reference/ are up to date and whole, and their metrics are the real ones."""

import inspect
import re

import pytest

from hilbench.measurement import catalogue
from hilbench.measurement.metrics import all_metrics
from hilbench.measurement.units import Dimension
from hilbench.workloads import Workload
from hilbench.workloads.formats import read_output, tools
from support import reference, tool_outputs
from support.examples import PUBLIC
from support.project import CHECKOUT
from support.reference import api, metrics, options, source
from support.surface import MEMBERS

UNITS = {
    Dimension.TIME: "time",
    Dimension.RATIO: "ratio",
    Dimension.COUNT: "count",
    Dimension.SIZE: "size",
    Dimension.DATA_RATE: "data rate",
    Dimension.FREQUENCY: "frequency",
}
PARTLY_DESCRIBED = {
    *("Check", "Hints", "Histogram", "Job", "Latency", "Measurement", "Options", "Plan", "Program"),
    *("Quantity", "Record", "ReportedTest", "Series", "Timeline", "Unobserved", "add_units", "find_json"),
}
SAVED = sorted((CHECKOUT / "plugins/tests/formats").glob("*_outputs/*"))


def page(name):
    return (reference.FOLDER / name).read_text()


def test_the_pages_are_up_to_date():
    stale = [name for name, text in reference.pages().items() if text != page(name)]
    assert stale == [], f"run {reference.RENEW}, and commit what it changes"


def test_the_pages_have_each_public_name():
    text = "".join(map(page, ("api.md", "options.md", "commands.md")))
    for line in (CHECKOUT / "plugins/tests/public_names.txt").read_text().splitlines():
        if line.startswith("hilbench "):
            wanted = [re.match(r"[a-z ]+\b(?<! )(?= |$)", line)[0], *re.findall(r"--[a-z-]+", line)]
        else:
            wanted = [re.split(r"[. ]", line.partition("(")[0])[-1]]
        for name in wanted:
            assert re.search(rf"[`. ]{name}[`( ,]", text), line


def undescribed():
    things = {name: thing for (_, name), thing in PUBLIC.items()}
    things |= {each.__name__: each for each in (options.Options, *options.PLACE_FILE_PARTS.values())}
    for name, thing in things.copy().items():
        for member in MEMBERS.get(name, "").split():
            if inspect.isfunction(found := getattr(thing, member, None)):
                things[f"{name}.{member}"] = found
    for name, thing in things.items():
        if inspect.isfunction(thing):
            unnamed = [
                each.name for each in source.parameters(thing) if f"`{each.name}" not in (thing.__doc__ or "")
            ]
            yield from (f"{name}({argument})" for argument in unnamed)
        elif inspect.isclass(thing):
            yield from (f"{name}.{field.name}" for field in source.fields(thing) if not field.description)
        if not (thing.__doc__ if callable(thing) else api.description_of_constant(name, thing)):
            yield name


def test_each_public_name_and_argument_is_described():
    missing = [name for name in undescribed() if re.split(r"[.(]", name)[0] not in PARTLY_DESCRIBED]
    assert missing == [], "add a docstring; that of a function names each argument in backticks"


def test_the_environment_variables_are_those_of_the_code():
    code = "".join(path.read_text() for path in (CHECKOUT / "plugins/hilbench").rglob("*.py"))
    read = set(re.findall(r'(?:environ\.get\(|environ\[|envvar=|VARIABLE = )"((?:HILBENCH|LG)_\w+)"', code))
    assert read - options.VARIABLES.keys() == {"HILBENCH_VIRTUAL_LACKS"}  # one process of ours tells another
    composed = {"HILBENCH_BRANCH"}  # as f"HILBENCH_{name.upper()}"
    assert {name for name in options.VARIABLES if name not in code} == composed


def test_each_workload_and_reader_has_its_metrics_listed():
    listed = {
        name for group in metrics.groups() for key in ("workloads", "tools") for name in group.get(key, ())
    }
    workloads = {
        name
        for (_, name), thing in PUBLIC.items()
        if inspect.isclass(thing) and issubclass(thing, Workload) and not inspect.isabstract(thing)
    }
    assert listed == workloads | set(tools()) - {"stress"}  # its reader only refuses


def test_the_metrics_have_each_word_of_the_catalogue():
    listed = " ".join(row[0] for group in metrics.groups() for row in group["metrics"])
    known = " ".join(
        [re.sub(r"\\.", " ", catalogue._SPECIFIC.pattern), *catalogue.VALUES, *catalogue._GAUGES]
    )
    assert set(re.findall(r"[a-z_]+", known)) - set(re.findall(r"[a-z_]+", listed)) == set()


def outputs():
    for path in SAVED:
        tool = "fio" if path.parent.name == "fio_outputs" else re.match("[a-z]+3?", path.name)[0]
        yield pytest.param(tool, path.read_bytes(), id=path.name)
    yield pytest.param("ros2", tool_outputs.TOPIC_HZ.encode(), id="ros2")
    yield pytest.param("perf_test", tool_outputs.perf_test_json().encode(), id="perf_test")


@pytest.mark.parametrize(("tool", "output"), list(outputs()))
def test_each_metric_that_a_reader_gives_is_listed_with_its_unit(tool, output):
    (group,) = [group for group in metrics.groups() if tool in group.get("tools", ())]
    given = all_metrics(read_output(tool, output))
    assert given
    assert {name: metrics.unit_of(name, group) for name in given} == {
        name: UNITS[value.dimension] for name, value in given.items()
    }
