"""A YAML file that nests too deep or expands too far is refused before another loader sees it."""

import pytest
from click.testing import CliRunner

from hilbench import InputError
from hilbench.cli.main import main
from hilbench.lab.config.environment import open_environment
from hilbench.lab.config.targets import read_targets
from hilbench.workloads.ros2.own_nodes.parameter_files import ParameterFile

PLACE = "targets:\n  dut:\n    drivers: {SSHDriver: {}}\n"


def chain(count, link):
    return "a0: &a0 {x: y}\n" + "".join(f"a{n + 1}: &a{n + 1} {link(f'*a{n}')}\n" for n in range(count))


EXCESSES = {
    "lists": ("a: " + "[" * 100_000, ":4: nested more than 20 deep"),
    "blocks": ("".join(" " * n + "a:\n" for n in range(600)), ":23: nested more than 20 deep"),
    "tabs": ("# \t\na: " + "{a: " * 5000, ":5: nested more than 20 deep"),
    "chain": (chain(300, "[{}]".format), r":\d+: nested more than 20 deep once aliases are expanded"),
    "bomb": (chain(12, lambda alias: f"[{f'{alias}, ' * 9}]"), ":9: more than 100000 values"),
    "merges": (chain(12, lambda alias: f"{{<<: [{f'{alias}, ' * 9}]}}"), ":9: more than 100000 values"),
    "cycle": ("a: &a [*a]", r":4: \*a is inside the value that it names"),
    "merged cycle": ("a: &a {<<: *a}", r":4: \*a is inside the value that it names"),
    "templates": (f"a: &a !template {'$BASE' * 20_000}\nb: [{'*a, ' * 200}]", ":4: more than 16 MiB of text"),
    "keys": ("".join(f"k{n}: 1\n" for n in range(6000)), ":1: more than 5000 keys"),
}


@pytest.fixture
def write(tmp_path):
    def write(rest):
        (tmp_path / "place.yaml").write_text(PLACE + rest)
        return tmp_path / "place.yaml"

    return write


@pytest.mark.parametrize("kind", EXCESSES)
def test_a_place_or_parameter_file_is_refused_with_its_line(write, kind):
    text, message = EXCESSES[kind]
    path = write(text)
    with pytest.raises(InputError, match=f"^--lg-env {path}{message}"):
        open_environment(str(path))
    with pytest.raises(InputError, match=f"^{path}{message.replace('100000', '[0-9]+')}"):
        ParameterFile.read(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#" * 2**20, "at most 1 MiB"),
        (f"a: !template {'$LG_LONG' * 200}", "templates expand to more than 16 MiB"),
        ("    options: {tags: {board: x}, slots: 10000000000}", "'slots' is at most 1000"),
        ("\ufeff# a: " + "[" * 5000, "nested more than 20 deep"),  # only libyaml takes it for a comment
        ("a: 2024-13-45", "month must be"),
        ("a: !!bool maybe", "not a labgrid environment file"),
    ],
    ids=lambda text: text[:20],
)
def test_other_ways_to_swell_or_crash(write, text, message, monkeypatch):
    monkeypatch.setenv("LG_LONG", "x" * 100_000)
    with pytest.raises(InputError, match=message):
        read_targets(open_environment(str(write(text))))


def test_aliases_and_templates_within_the_limits_work(write, monkeypatch):
    monkeypatch.setenv("LG_OS", "rt")
    path = write("    options: &shared {os: !template $LG_OS}\n  other: {options: *shared}\n")
    assert [each.settings.os for each in read_targets(open_environment(str(path))).values()] == ["rt", "rt"]


def test_it_is_a_usage_error_in_pytest_and_in_the_commands(project):
    text, _ = EXCESSES["bomb"]
    path = project.write("place.yaml", PLACE + text)
    run = project.run()
    assert (run.status, "place.yaml:9: more than 100000 values" in run.output) == (4, True)
    for command in (["doctor"], ["lab", "status"], ["collect"]):
        done = CliRunner().invoke(main, [*command, "--lg-env", str(path)])
        assert (done.exit_code, "more than 100000 values" in done.output) == (2, True), done.output
