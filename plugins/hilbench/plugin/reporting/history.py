"""Saves every run on boards to the history, and switches regression gating on."""

import shlex
from collections.abc import Generator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pytest

from hilbench.errors import InputError
from hilbench.plugin import pytest_internals, state, xdist_internals
from hilbench.plugin.collection import selection
from hilbench.plugin.options import has_place
from hilbench.plugin.progress import write_wrapped
from hilbench.plugin.project import current_run, history_path, project_folder

if TYPE_CHECKING:
    from hilbench.history.regression.gate_summary import GateSummary
    from hilbench.history.writer import Writer
    from hilbench.plugin.reported_test import ReportedTest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("hilbench history", "results over time, and regressions")
    group.addoption(
        "--hil-history",
        metavar="PATH",
        help="the SQLite file that keeps every result (default: HILBENCH_HISTORY, or reports/history.db)",
    )
    group.addoption("--hil-no-history", action="store_true", help="do not save this run's results")
    group.addoption(
        "--hil-regressions",
        action="store_true",
        help="fail a test if a metric that has a limit is clearly worse than on the baseline branch",
    )
    group.addoption(
        "--hil-require-baseline",
        action="store_true",
        help="with --hil-regressions, a test is invalid if one of its metrics has no baseline to be gated on",
    )
    group.addoption(
        "--hil-baseline-branch",
        metavar="NAME",
        help="whose runs are the baseline (default: a merge request's target, or the default branch)",
    )
    group.addoption(
        "--hil-baseline-system",
        metavar="NAME",
        help="compare results with this system's history instead of their own, as for a candidate kernel",
    )
    group.addoption(
        "--hil-min-change",
        metavar="PERCENT",
        default="10%",
        help="how much worse a metric must be for that to matter (default: 10%%)",
    )
    group.addoption(
        "--hil-min-runs",
        metavar="N",
        type=int,
        default=4,
        help="how many baseline runs a metric needs before it is gated (default: 4)",
    )
    group.addoption("--hil-commit", metavar="ID", help="the commit under test (default: from CI or git)")
    group.addoption("--hil-branch", metavar="NAME", help="its branch (default: from CI or git)")
    group.addoption("--hil-ci-link", metavar="URL", help="the CI job's page (default: from CI)")


def pytest_configure(config: pytest.Config) -> None:
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(HistoryRecorder(config), "hilbench-history")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """`hilbench calibrate` needs the words by which a budget entry can pick this test out."""
    report = yield
    if report.when == "teardown" and selection.is_board_test(item):
        context = {"length": item.config.option.hil_length}
        for name, value in selection.parameters(item).items():
            with suppress(Exception):  # the user's own __str__
                text = str(value)
                is_stable = text.isprintable() and len(text) <= 400 and " at 0x" not in text
                if is_stable and name not in ("board", "hil_system", selection.REPEAT_PARAMETER):
                    context[name] = text
        report.__dict__["hilbench_context"] = context
        if not item.config.option.hil_no_history:
            from hilbench.plugin.collection.sources import source_of

            report.__dict__["hilbench_source"] = source_of(item).model_dump(exclude={"project"})
    return report


def _require_listed(config: pytest.Config, system: str) -> None:
    """A mistyped name has no history, and would gate nothing for ever."""
    settings = [target.settings for target in state.targets(config).values()]
    listed = sorted({name for each in settings for name in (*each.systems, each.os) if name})
    if system not in listed:
        remedy = f"choose from {', '.join(listed)}" if listed else "list it under a place's `systems`"
        raise pytest.UsageError(f"--hil-baseline-system {system}: no place has that system; {remedy}")


class HistoryRecorder:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._writer: Writer | None = None
        self._tally: GateSummary | None = None
        self._problem = ""
        self._ungated: list[pytest.TestReport] = []
        """A test's report for each of its metrics that was not gated."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        # xdist's controller collects nothing, and a usage error in a worker would count as a crash.
        if xdist_internals.is_controller(self._config) and has_place(self._config):
            self._prepare()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        if self._tally:
            node.workerinput["hilbench_run"] = current_run(self._config).id

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if not self._config.option.collectonly and any(map(selection.is_board_test, session.items)):
            self._prepare()

    def _prepare(self) -> None:
        from hilbench.history.readiness import require_usable
        from hilbench.history.regression.gate import parse_rule

        option = self._config.option
        if option.hil_regressions and option.hil_measure_only:
            raise pytest.UsageError("--hil-measure-only judges nothing; drop it or --hil-regressions")
        if option.hil_baseline_system and not option.hil_regressions:
            raise pytest.UsageError("--hil-baseline-system gates nothing by itself; add --hil-regressions")
        if option.hil_require_baseline and not option.hil_regressions:
            raise pytest.UsageError("--hil-require-baseline gates nothing by itself; add --hil-regressions")
        if option.hil_baseline_system:
            _require_listed(self._config, option.hil_baseline_system)
        try:
            parse_rule(option.hil_min_change, option.hil_min_runs)
            if option.hil_regressions or not option.hil_no_history:
                require_usable(history_path(self._config), write=not option.hil_no_history)
        except InputError as error:
            raise pytest.UsageError(str(error)) from None
        current_run(self._config)
        if option.hil_regressions:
            from hilbench.history.regression.gate_summary import GateSummary

            self._tally = GateSummary()

    @pytest.hookimpl(tryfirst=True)
    def pytest_hilbench_result(self, result: "ReportedTest") -> None:
        report, document = result.report, result.model_dump_json()
        if self._tally:
            before = self._tally.ungated
            self._tally.add(document)
            self._ungated += [report] * (self._tally.ungated - before)
        if self._config.option.hil_no_history:
            return
        if self._writer is None:
            from hilbench.history.writer import Writer

            self._writer = Writer(history_path(self._config), current_run(self._config))
        context, source = getattr(report, "hilbench_context", {}), getattr(report, "hilbench_source", None)
        # Added here, as a report's text is masked where it equals a password, and a folder's name may.
        project = {"project": str(project_folder(self._config))}
        self._writer.add(document, context, source and source | project)

    pytest_hilbench_measure_only = pytest_hilbench_result

    @pytest.hookimpl(tryfirst=True)  # the reports read what this writes
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._ungated:
            kind = "metric not gated" if len(self._ungated) == 1 else "metrics not gated"
            pytest_internals.count_in_last_line(self._config, kind, self._ungated)
        if self._writer is None:
            return
        ended = session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        self._problem = self._writer.finish(complete=ended)
        if self._problem and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.INTERNAL_ERROR

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._tally:
            terminalreporter.section("hilbench history")
            for line, warns in self._tally.lines(terminalreporter.verbosity > 0):
                write_wrapped(terminalreporter, line, yellow=warns)
            if self._tally.regressed and self._writer:  # not wrapped, so that it can be copied
                terminalreporter.line(f"if the change is intended: {self._accept_command()}")
        if self._problem:
            write_wrapped(terminalreporter, f"hilbench: {self._problem}", red=True)

    def _accept_command(self) -> str:
        named = self._config.option.hil_history
        run = [current_run(self._config).id[:8], *(["--hil-history", named] if named else [])]
        return shlex.join(["hilbench", "history", "accept", *run])
