"""A full disk costs a run on boards the files that do not fit, but not its verdicts or its clean-up."""

import errno
from collections.abc import Callable, Generator
from functools import partial
from typing import Any

import pytest

from hilbench.plugin import allure_internals, pytest_internals
from hilbench.plugin.options import has_place

_KEY = "hilbench_unwritten"


def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    if has_place(config):
        config.pluginmanager.register(FullDiskGuard(config), "hilbench-full-disk")


class FullDiskGuard:
    def __init__(self, config: pytest.Config) -> None:
        self._unwritten: list[str] = getattr(config, "workeroutput", {}).setdefault(_KEY, [])
        writers = list(pytest_internals.file_writers(config))
        if folder := allure_internals.results_folder(config):
            writers += [(f"the Allure results in {folder}", each) for each in allure_internals.file_writers()]
        for what, writer in writers:
            pytest_internals.guard_hook(writer, partial(self._attempt, what))

    def _attempt(self, what: str, write: Callable[..., object], *arguments: object) -> object:
        try:
            return write(*arguments)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            self._note(what)
            return None

    def _note(self, what: str) -> None:
        if what not in self._unwritten:
            self._unwritten.append(what)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        for what in getattr(node, "workeroutput", {}).get(_KEY, ()):
            self._note(what)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        yield
        if self._unwritten and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.INTERNAL_ERROR

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._unwritten:
            terminalreporter.line(
                f"hilbench: the disk is full, so these are incomplete: {'; '.join(sorted(self._unwritten))}."
                " The verdicts above stand; make room before the next run.",
                red=True,
            )
