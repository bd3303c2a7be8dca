"""The end of a run: its table, and an exit status that is 0 only if a board test really ran."""

from typing import TYPE_CHECKING

import pytest

from hilbench.plugin.progress import write_wrapped

if TYPE_CHECKING:
    from hilbench.plugin.reported_test import ReportedTest
    from hilbench.report.terminal import Table

_MARKUP = {
    "pass": {"green": True},
    "fail": {"red": True},
    "invalid": {"yellow": True},
    "waived": {"purple": True},
}


@pytest.hookimpl(tryfirst=True)  # so that its table follows the history's section
def pytest_configure(config: pytest.Config) -> None:
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Summary(config), "hilbench-summary")


class Summary:
    def __init__(self, config: pytest.Config) -> None:
        self._table: Table | None = None
        self._skipped = False
        self._ran = False
        self._unplaced = False
        self._invalid_status: int | None = config.getoption("hil_invalid_status")
        self._ended = 0
        self._failed: set[str] = set()
        self._invalid: set[str] = set()
        self._no_retry: set[str] = set()
        self._crashed = False
        self._only_set_up = False
        self._warnings: dict[str, None] = {}

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._failed.add(report.nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._failed.add(report.nodeid)
        self._ended += report.when == "teardown"
        self._crashed |= hasattr(report, "hilbench_crash")
        tags = getattr(report, "hilbench", None)
        if tags is None:
            return
        if tags.get("no_retry"):
            self._no_retry.add(report.nodeid)
        self._unplaced |= tags["unplaced"]
        self._only_set_up |= "only_set_up" in tags
        self._warnings |= dict.fromkeys(tags.get("warnings", ()))
        self._skipped |= report.skipped
        self._ran |= report.failed or (report.passed and report.when == "call")

    @pytest.hookimpl(tryfirst=True)
    def pytest_hilbench_result(self, result: "ReportedTest") -> None:
        from hilbench.report.terminal import Table

        self._ran = True  # an expected failure counts as run only if it got as far as a verdict
        self._table = self._table or Table()
        self._table.add(result, result.report.hilbench.get("order", 0))
        if result.verdict == "invalid":
            self._invalid.add(result.report.nodeid)

    pytest_hilbench_measure_only = pytest_hilbench_result

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._unplaced:
            session.exitstatus = pytest.ExitCode.USAGE_ERROR
        elif self._all_skipped and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        elif self._invalid_status and self._may_be_retried(session):
            session.exitstatus = self._invalid_status

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._table:
            terminalreporter.section("hilbench")
            width = terminalreporter.config.get_terminal_writer().fullwidth
            for line, verdict in self._table.lines(width, terminalreporter.verbosity > 0):
                terminalreporter.line(line, **_MARKUP.get(verdict, {}))
        if self._warnings:
            terminalreporter.section("hilbench warnings", yellow=True)
            for warning in self._warnings:
                write_wrapped(terminalreporter, f"warning: {warning}", yellow=True)
        if self._only_set_up:
            write_wrapped(
                terminalreporter, "hilbench: only fixtures were set up, so no test has a verdict", yellow=True
            )
        if self._crashed and self._invalid_status:
            message = "hilbench: the software under test crashed, so --hil-invalid-status does not apply"
            write_wrapped(terminalreporter, message, red=True)
        if self._all_skipped:
            message = (
                "hilbench: every board test was skipped, so nothing was measured and the run fails (see -rs)"
            )
            write_wrapped(terminalreporter, message, red=True)

    def _may_be_retried(self, session: pytest.Session) -> bool:
        """Not after -x has left tests out: a retry of the failed ones would pass without them."""
        if session.exitstatus != pytest.ExitCode.TESTS_FAILED or self._ended < session.testscollected:
            return False
        return not self._crashed and bool(self._failed) and self._failed <= self._invalid - self._no_retry

    @property
    def _all_skipped(self) -> bool:
        return self._skipped and not (self._ran or self._only_set_up)
