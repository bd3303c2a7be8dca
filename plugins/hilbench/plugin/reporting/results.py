"""Calls `pytest_hilbench_result` for each test whose report has a verdict. The outputs all start there."""

from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from hilbench.plugin.reported_test import ReportedTest


def pytest_configure(config: pytest.Config) -> None:
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(ResultPublisher(config), "hilbench-results")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_logreport(report: pytest.TestReport) -> Generator[None, None, None]:
    """pytest keeps every report until the run ends, and records are large."""
    yield
    getattr(report, "hilbench", {}).pop("account", None)


@pytest.hookimpl(tryfirst=True)
def pytest_hilbench_result(result: "ReportedTest") -> None:
    """The JUnit output."""
    from hilbench.report.junit import properties

    _add_properties(result.report, properties(result))


pytest_hilbench_measure_only = pytest_hilbench_result


class ResultPublisher:
    """Works from reports alone, so it is the same with and without xdist."""

    def __init__(self, config: pytest.Config) -> None:
        self._hook = config.hook
        self._red: dict[tuple[str, int | None], tuple[str | None, list[tuple[str, object]]]] = {}
        """For each failed or invalid test: its tracker, and the properties that the outputs added."""

    @pytest.hookimpl(tryfirst=True)  # after the wrapper that masks passwords, and before JUnit reads it
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        tags = getattr(report, "hilbench", None)
        if tags is None or "account" not in tags:
            return
        from hilbench.plugin.reported_test import ReportedTest
        from hilbench.report.judged_test import JudgedTest

        # A rerun shares the tracker of its first attempt, whose verdict stands. A lost worker names none.
        test, tracker = (report.nodeid, tags.get("order")), tags.get("tracker")
        if test in self._red and tracker in (self._red[test][0], None):
            _add_properties(report, self._red[test][1])
            return
        result = ReportedTest(**dict(JudgedTest.model_validate_json(tags["account"])), report=report)
        known = len(report.user_properties)
        if result.verdict == "measure-only":
            self._hook.pytest_hilbench_measure_only(result=result)
        else:
            self._hook.pytest_hilbench_result(result=result)
        if result.verdict in ("fail", "invalid"):
            self._red[test] = tracker, report.user_properties[known:]


def _add_properties(report: pytest.TestReport, properties: Sequence[tuple[str, object]]) -> None:
    """The report of a lost worker's test comes with its own."""
    if "hilbench.verdict" not in dict(report.user_properties):
        report.user_properties += properties
