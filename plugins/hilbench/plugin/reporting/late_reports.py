"""Keeps each test's result on disk, and makes the Markdown and the Allure pages once the boards are free."""

import math
import os
import shlex
import sys
import tempfile
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from hilbench.plugin import allure_internals, project
from hilbench.plugin.collection import selection
from hilbench.plugin.options import is_step_summary
from hilbench.plugin.state import SIGNALLED_AT
from hilbench.report.allure.pending_pages import LABEL, LACKS_LABEL, PendingPages

if TYPE_CHECKING:
    from hilbench.plugin.reported_test import ReportedTest

_PATIENCE = 2.0
"""Seconds from Ctrl-C in which plots are still drawn."""
_PENDING_PAGES = pytest.StashKey[PendingPages]()


def page_label(config: pytest.Config, nodeid: str) -> tuple[str, str]:
    """The name and value of the label by which a test's Allure result gets its page."""
    return LABEL, config.stash[_PENDING_PAGES].ticket(nodeid)


class LateReports:
    """A report that cannot be written never changes a verdict."""

    def __init__(self, config: pytest.Config, summaries: Sequence[Path], *, draws_plots: bool) -> None:
        """Without `draws_plots`, the pages get their plots and trends from `hilbench report`."""
        self._config, self._summaries, self._draws_plots = config, summaries, draws_plots
        results = allure_internals.results_folder(config)
        self._results = str(Path(results).absolute()) if results else None
        worker = getattr(config, "workerinput", None)
        self._is_worker = worker is not None
        self._run = worker["hilbench_pending_pages"] if worker else os.urandom(8).hex()
        self._pending_pages = PendingPages(Path(self._results or tempfile.gettempdir()), self._run)
        config.stash[_PENDING_PAGES] = self._pending_pages
        self._session: pytest.Session | None = None
        self._ended = self._skipped = 0
        self._failed: set[str] = set()
        self._deadline = math.inf
        self._red: set[str] = set()
        self._problems: dict[str, None] = {}
        if not self._is_worker:
            # Clean-ups run last to first, so this follows the summary and the closing of the lab.
            config.add_cleanup(self._finish)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput.update(hilbench_pending_pages=self._run, hilbench_results=self._results)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        if self._results and selection.is_board_test(item):
            import allure

            self._attempt("the Allure pages", self._pending_pages.open)
            allure.dynamic.label(*page_label(self._config, item.nodeid))
            if selection.LACKS in item.stash:
                allure.dynamic.label(LACKS_LABEL, item.stash[selection.LACKS])
        return (yield)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._failed.add(report.nodeid)
        tags = getattr(report, "hilbench", None)
        if tags is None or self._is_worker:
            return
        self._skipped += report.skipped and not hasattr(report, "wasxfail")
        if report.when == "teardown" and "account" not in tags:
            self._attempt("the reports", lambda: self._save(report, ""))

    @pytest.hookimpl(tryfirst=True)
    def pytest_hilbench_result(self, result: "ReportedTest") -> None:
        if result.verdict in ("fail", "invalid"):
            self._red.add(result.report.nodeid)
        self._attempt("the reports", lambda: self._save(result.report, result.model_dump_json()))

    pytest_hilbench_measure_only = pytest_hilbench_result

    def pytest_keyboard_interrupt(self) -> None:
        self._deadline = self._config.stash.get(SIGNALLED_AT, time.monotonic()) + _PATIENCE

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._ended and self._results:
            terminalreporter.line(f"hilbench: build the report with: hilbench report {_short(self._results)}")

    def _save(self, report: pytest.TestReport, judged: str) -> None:
        if not self._ended:
            run, saved = project.current_run(self._config), not self._config.option.hil_no_history
            path = str(project.history_path(self._config)) if saved else ""
            self._pending_pages.describe(
                run=run.id, commit=run.revision, branch=run.branch, link=run.link, history=path
            )
        self._pending_pages.add(report.nodeid, report.hilbench.get("order", self._ended), judged)
        self._ended += 1

    def _finish(self) -> None:
        has_pages = self._results and self._pending_pages.folder.is_dir()
        try:
            if has_pages and self._deadline < math.inf:
                self._attempt(
                    "the Allure pages", self._pending_pages.settle
                )  # before a second Ctrl-C can come
            if self._summaries and (self._ended or self._config.option.hil_markdown):
                self._attempt("the Markdown summary", self._write_markdown)
            if has_pages:
                self._attempt("the Allure pages", self._make_pages)
        except KeyboardInterrupt:
            self._problems["some Allure pages are not made yet; hilbench report makes them"] = None
        if not self._results:
            self._pending_pages.close()
        for problem in self._problems:
            print(f"hilbench: {problem}", file=sys.stderr)

    def _attempt(self, what: str, action: Callable[[], object]) -> None:
        try:
            action()
        except Exception as error:
            self._problems[f"{what} could not be written: {error!r}"] = None

    def _make_pages(self) -> None:
        from hilbench.report.allure.finishing import draft, finish

        pages = self._pending_pages
        self._problems |= dict.fromkeys(finish(pages, self._deadline) if self._draws_plots else draft(pages))

    def _write_markdown(self) -> None:
        from hilbench.report.judged_test import JudgedTest
        from hilbench.report.markdown import summary
        from hilbench.report.past import Past

        facts, texts = self._pending_pages.facts, map(self._pending_pages.read, self._pending_pages.tickets())
        tests = map(JudgedTest.model_validate_json, filter(None, texts))
        with closing(Past(self._pending_pages.history)) as past:
            text = summary(tests, past, facts, list(self._remarks()), self._skipped)
        for path in self._summaries:
            with path.open("a" if is_step_summary(path) else "w", encoding="utf-8", errors="replace") as file:
                file.write(f"\n{text}" if is_step_summary(path) else text)

    def _remarks(self) -> Iterator[str]:
        """The summary must not look green where the run is not."""
        status = self._session.exitstatus if self._session else pytest.ExitCode.USAGE_ERROR
        # A strict xfail fails a test whose verdict is green.
        if others := self._failed - self._red:
            yield f"Other failures: {', '.join(sorted(others))}"
        if status == pytest.ExitCode.INTERRUPTED:
            yield "The run was interrupted, so tests are missing here"
        elif status and not (self._failed and status in (1, self._config.option.hil_invalid_status)):
            yield f"pytest exited with status {int(status)}"


def _short(path: str) -> str:
    return shlex.quote(min(path, os.path.relpath(path), key=len))
