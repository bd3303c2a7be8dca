"""A full disk costs a run on boards the files that do not fit, but not its verdicts or its clean-up."""

import errno
from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import Any

import pytest

from hilbench.plugin.options import has_place

_KEY = "hilbench_unwritten"
_ALLURE_WRITERS = ("report_result", "report_container", "report_attached_file", "report_attached_data")


def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    if has_place(config):
        config.pluginmanager.register(_Guard(config), "hilbench-full-disk")


class _Guard:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._unwritten: list[str] = getattr(config, "workeroutput", {}).setdefault(_KEY, [])
        # A wrapper could catch the error too, but only after it had cut the hook's other plugins off.
        for what, writer in _writers(config):
            writer.function = partial(self._attempt, what, writer.function)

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
                f"hilbench: the disk is full, so these are incomplete: {'; '.join(self._unwritten)}."
                " The verdicts above stand; make room before the next run.",
                red=True,
            )


def _writers(config: pytest.Config) -> Iterator[tuple[str, Any]]:
    """The hook functions that write reports, each with a name for what it writes."""
    for writer in config.hook.pytest_sessionfinish.get_hookimpls():
        if junit := getattr(writer.plugin, "logfile", None):
            yield f"the JUnit file {junit}", writer
        elif writer.plugin_name in ("lfplugin", "nfplugin"):
            yield "pytest's cache", writer
    if folder := config.getoption("allure_report_dir", None):
        import allure_commons

        hooks = [getattr(allure_commons.plugin_manager.hook, name) for name in _ALLURE_WRITERS]
        writers = [writer for hook in hooks for writer in hook.get_hookimpls()]
        yield from ((f"the Allure results in {folder}", writer) for writer in writers)
