"""Ends the run's output with each change to a board that is not undone."""

from typing import Any

import pytest

from hilbench.plugin import state

_MESSAGES = pytest.StashKey[list[str]]()
_FROM_WORKER = "hilbench_not_undone"


@pytest.hookimpl(trylast=True)  # after the last fixtures have ended
def pytest_sessionfinish(session: pytest.Session) -> None:
    config = session.config
    messages = config.stash[state.LAB].finish_undoing() if state.LAB in config.stash else []
    if hasattr(config, "workeroutput"):
        config.workeroutput[_FROM_WORKER] = messages
    else:
        config.stash.setdefault(_MESSAGES, []).extend(messages)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    messages = getattr(node, "workeroutput", {}).get(_FROM_WORKER, [])
    node.config.stash.setdefault(_MESSAGES, []).extend(messages)


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(config: pytest.Config) -> None:
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    if terminal is not None and (messages := config.stash.get(_MESSAGES, [])):
        terminal.section("hilbench: check these boards", red=True, bold=True)
        for message in dict.fromkeys(messages):
            terminal.line(f"WARNING: {message}", red=True)
        messages.clear()


def pytest_unconfigure(config: pytest.Config) -> None:
    """--no-summary must not hide it."""
    pytest_terminal_summary(config)
