"""The manual names only what exists, and every help text is there."""

import ast
import re
from importlib import import_module

import click
import pytest
import yaml

from support.project import CHECKOUT
from support.surface import MODULES, commands, pytest_help, pytest_names

PAGES = [CHECKOUT / "README.md", CHECKOUT / "CONTRIBUTING.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose(page)):
        linked = page.parent / file if file else page
        assert linked.exists()
        assert not anchor or anchor in anchors(linked)


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name}" not in PAGES[0].read_text()] == []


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


def test_examples_parse_and_import_only_public_names():
    sources = [block for page in PAGES for block in blocks(page, "python")]
    sources += [
        path.read_text()
        for folder in ("tests", "fixtures/starter")
        for path in (CHECKOUT / folder).rglob("*.py")
    ]
    imported = {
        (node.module, alias.name)
        for source in sources
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("hilbench")
        for alias in node.names
    }
    public = {(f"hilbench{m}", name) for m in MODULES for name in import_module(f"hilbench{m}").__all__}
    assert imported - public == set()


def test_yaml_examples_parse():
    assert all(yaml.compose(block) for page in PAGES for block in blocks(page, "yaml"))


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
