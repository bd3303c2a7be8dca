"""The manual names only what exists, and every help text is there."""

import re
import shlex
import textwrap

import click
import pytest
from click.testing import CliRunner

from hilbench.cli.main import main
from hilbench.errors import InputError
from support.examples import check_python, check_shell, check_yaml
from support.project import CHECKOUT
from support.surface import commands, pytest_help, pytest_names

DOCS = CHECKOUT / "docs"
MANUAL = sorted(DOCS.rglob("*.md"))
CHINESE = CHECKOUT / "README.zh-CN.md"
PAGES = [CHECKOUT / "README.md", CHINESE, CHECKOUT / "CONTRIBUTING.md", *MANUAL]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    """Also those that are indented under a list's item."""
    found = re.findall(rf"^ *```(?:{language})\n(.*?)^ *```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [textwrap.dedent(block) for block in found]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose(page)):
        linked = page.parent / file if file else page
        assert linked.exists(), file
        assert not anchor or anchor in anchors(linked), f"{file}#{anchor}"


def test_the_navigation_has_each_page_once():
    listed = re.findall(r"^- \[.*?\]\((.*?)\)", (DOCS / "index.md").read_text(), re.MULTILINE)
    assert sorted(DOCS / name for name in ["index.md", *listed]) == MANUAL


@each_page
def test_markers_exist(page):
    known = {re.split(r"[ (]", line)[1] for line in pytest_names()}
    assert set(re.findall(r"mark\.(hil_\w+)", page.read_text())) - known == set()


@each_page
def test_options_exist(page):
    known = {line.removeprefix("option ") for line in pytest_names()}
    assert set(re.findall(r"--hil-[a-z-]*[a-z]", page.read_text())) - known == set()


@each_page
def test_commands_take_the_options_shown(page):
    shown = re.findall(r"(?:^|[`$ /])(hilbench [a-z][^`\n#|]*)", page.read_text(), re.MULTILINE)
    for path, command in commands():
        known = {"--help", *(name for p in command.params for name in (*p.opts, *p.secondary_opts))}
        for line in shown:
            if line.startswith(f"{path} ") and not isinstance(command, click.Group):
                assert set(re.findall(r" (--[a-z-]+)", line.partition(" -- ")[0])) <= known, line


@each_page
def test_examples_fit_the_code(page, tmp_path):
    for block in blocks(page, "python"):
        check_python(block)
    for block in blocks(page, "yaml"):
        check_yaml(block, tmp_path)
    for block in blocks(page, "sh|console"):
        check_shell(block)


def test_the_board_suite_and_the_starter_fit_the_code():
    paths = [path for folder in ("tests", "fixtures/starter") for path in (CHECKOUT / folder).rglob("*.py")]
    assert paths
    for path in paths:
        check_python(path.read_text())


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def test_it(:", "invalid syntax"),
        ("from hilbench.board.board import Board", "is not public"),
        ("from hilbench.workloads import Fio\nStress(cpu=1)", "does not import"),
        ("Cyclictest(durration='1 s')", "no setting 'durration'"),
        ("Cyclictest(duration='1 MiB')", "1 MiB"),
        ("Cyclictest(duration=long, period='1 ms')", "no setting period"),
        ("Cyclictest(duration=long, priority=100)", "less than or equal to 99"),
        ("Cyclictest(long)", "too many positional"),
        ("Iperf3(receivers=many)", "needs .'duration'"),
        ("Nodes(duration=long, watch=[Topic(name='no slash')])", "Topic: name"),
        ("Job(name='it')", "missing a required argument"),
        ("board.measures(workload)", "no attribute 'measures'"),
        ("board.measure(workload, loads=[])", "unexpected keyword"),
        ("budget.check(result, 'latency.max < 70')", "unit"),
        ("board.find_highest(at, between=ends, meets=['latency.maxx < 1 s'])", "no metric"),
        ("result['latency.average']", "no metric"),
    ],
)
def test_a_broken_python_example_is_caught(source, cause):
    with pytest.raises((AssertionError, AttributeError, SyntaxError, TypeError, ValueError), match=cause):
        check_python(source)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("- {test: test_it, limits: [latency.max < 1 MiB]}", "1 MiB"),
        ("- {test: test_it, limit: [cpu < 1 %]}", "'limit'"),
        ("- {test: [test_it], source: a manual, figures: {RDK: {cpu: much}}}", "much"),
        ("targets: {main: {options: {peer: nobody}}}", "peer of main"),
        ("targets: {main: {drivers: {SshDriver: {}}}}", "SshDriver"),
        ("main: {resources: {NetworkService: {adress: here}}}", "adress"),
        ("SerialDriver: {delay: 1}", "delay"),
        ("options: {boot_timeout: long}", "boot_timeout"),
        ("options: {work_folder: /data}", "work_folder"),
        ("options: {models: {mine: {bauds: 9600}}}", "bauds"),
        ("rt: {expect: {real_time: true}}", "real_time"),
    ],
)
def test_a_broken_yaml_example_is_caught(text, cause, tmp_path):
    with pytest.raises((AssertionError, InputError, KeyError, TypeError), match=cause):
        check_yaml(text, tmp_path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("hilbench lab state", "no command"),
        ("$ .venv/bin/hilbench doctor --ssh root@board", "--ssh"),
        ("hilbench check cyclictest run.log \\\n  'latency.max < 70'", "unit"),
    ],
)
def test_a_broken_command_is_caught(text, cause):
    with pytest.raises((AssertionError, InputError, click.UsageError), match=cause):
        check_shell(text)


def test_the_chinese_readme_shows_real_make_targets_and_links_to_the_english_one():
    targets = re.findall(r"^make (\S+)", CHINESE.read_text(), re.MULTILINE)
    assert targets
    assert set(targets) <= set(re.findall(r"^([\w-]+):", (CHECKOUT / "Makefile").read_text(), re.MULTILINE))
    assert "(README.md)" in CHINESE.read_text()
    assert f"({CHINESE.name})" in PAGES[0].read_text()


def test_the_chinese_quick_start_passes(project, monkeypatch):
    (steps,) = [block for block in blocks(CHINESE, "sh") if block.startswith("hilbench init")]
    init, (cd, folder), (program, *options) = (shlex.split(each) for each in re.split("&&|\n", steps.strip()))
    assert (cd, program) == ("cd", "pytest")
    monkeypatch.chdir(project.folder)
    assert CliRunner().invoke(main, init[1:]).exit_code == 0
    project.folder /= folder
    project.write("tests/test_example.py", *blocks(CHINESE, "python"))
    assert list(project.run(*options, place=None).verdicts.values()) == ["pass", "pass"]


def test_each_command_and_option_explains_itself():
    silent = [path for path, command in commands() if not command.help]
    silent += [
        f"{path} {parameter.opts[0]}"
        for path, command in commands()
        for parameter in command.params
        if isinstance(parameter, click.Option) and not parameter.help
    ]
    assert silent == []


def test_each_fixture_explains_itself():
    ours = re.findall(r"hilbench/plugin/.*\n(.*)", pytest_help("--fixtures"))
    assert ours
    assert [text for text in ours if "no docstring" in text] == []
