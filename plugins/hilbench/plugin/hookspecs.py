"""The hooks that hilbench calls. A conftest.py or a plugin implements them, as our own outputs do."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hilbench.plugin.reported_test import ReportedTest


def pytest_hilbench_result(result: "ReportedTest") -> None:
    """Called once for each judged test, after its teardown. Under xdist, only the controller calls it.

    `result.verdict` is "pass", "fail" or "invalid". Passwords are masked.
    """


def pytest_hilbench_measure_only(result: "ReportedTest") -> None:
    """Called instead for a test that gave valid figures under --hil-measure-only, so was not judged.

    `result.verdict` is "measure-only".
    """
