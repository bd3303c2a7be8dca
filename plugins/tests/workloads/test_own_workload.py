"""A user's own workload, and the examples in the pages about workloads."""

import re

import pytest

from hilbench import InvalidMeasurement
from hilbench.workloads import CommandWorkload
from support.manual import run_example
from support.project import CHECKOUT


def first_example(page):
    return re.search(r"```python\n(.*?)```", (CHECKOUT / "docs" / page).read_text(), re.DOTALL)[1]


def test_the_documented_subclass_passes(project):
    run = run_example(project, "extending.md", "class DiskWrite", most_lines=29)
    assert (run.status, run.verdicts) == (0, {"test_disk_write[dut]": "pass"})


def test_the_documented_examples_pass_on_the_virtual_lab(project):
    for number, page in enumerate(["network.md", "process-cost.md"]):
        project.write(f"test_example_{number}.py", first_example(page))
    run = project.run("--hil-board=virtual-1", place=CHECKOUT / "places/virtual.yaml")
    assert (run.status, list(run.verdicts.values())) == (0, ["pass"] * 3)


class Shell(CommandWorkload):
    tool = "sh"

    script: str

    def arguments(self):
        return ["-c", self.script]

    def parse(self, text):
        return {} if text == "none\n" else {"boot.time": re.search("took (.*)", text)[1]}


def test_a_figure_on_stderr(dut):
    assert dut.measure(Shell(script="echo took 1.5 s >&2"))["boot.time"].to("ms") == 1500


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"script": "echo took 1 s; exit 3"}, "exit status 3"),
        ({"script": "echo nothing to do"}, "could not read the output of sh.*nothing to do"),
        ({"script": "echo took nan s"}, "could not read"),
        ({"script": "echo none"}, "found no figure"),
        ({"script": "echo took 1 s", "duration": "20 s"}, "cut short"),
    ],
)
def test_what_makes_it_invalid(dut, settings, cause):
    with pytest.raises(InvalidMeasurement, match=cause):
        dut.measure(Shell(**settings))


def test_a_missing_program(dut):
    class Missing(Shell):
        tool = "no-such-program"

    with pytest.raises(InvalidMeasurement, match="no-such-program is missing"):
        dut.measure(Missing(script=""))
