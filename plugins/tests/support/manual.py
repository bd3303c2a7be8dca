"""Runs the manual's Python examples as they are printed."""

import re

from support.project import CHECKOUT


def example(page, containing):
    """The one Python block of `docs/PAGE` that has this text, such as "def test_boot_time"."""
    text = (CHECKOUT / "docs" / page).read_text(encoding="utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    found = [block for block in blocks if containing in block]
    assert len(found) == 1, f"{len(found)} examples in {page} contain {containing!r}"
    return found[0]


def run_example(project, page, containing, *arguments, most_lines=10, **options):
    """Runs it in the `project` fixture, whose place has one virtual board unless the test wrote another.

    Blank lines count towards `most_lines`. `arguments` and `options` go to `Project.run`, whose result
    is returned: `assert run.verdicts == {"test_boot_time[dut]": "pass"}`.
    """
    source = example(page, containing)
    assert len(source.splitlines()) <= most_lines, f"the example has over {most_lines} lines:\n{source}"
    project.write("test_example.py", source)
    return project.run("test_example.py", *arguments, **options)
