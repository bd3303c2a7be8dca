"""Counts the boards for `-n auto`, and joins xdist's controller and its workers."""

import os
from collections.abc import Generator
from contextlib import suppress

import pytest

from hilbench.plugin import xdist_internals
from hilbench.plugin.collection import selection
from hilbench.plugin.options import has_desk_board, has_place
from hilbench.plugin.progress import CHANNEL

_WANTS_AUTO = pytest.StashKey[bool]()


@pytest.hookimpl(optionalhook=True, tryfirst=True)
def pytest_xdist_auto_num_workers(config: pytest.Config) -> int | None:
    """The real number follows at the session's start, once labgrid has read the environment."""
    if not has_place(config) or "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ:
        return None
    config.stash[_WANTS_AUTO] = True
    return 1


def pytest_sessionstart(session: pytest.Session) -> None:
    """xdist starts its workers last."""
    config = session.config
    if _WANTS_AUTO in config.stash:
        xdist_internals.set_worker_count(config, _count_boards(config))
    if has_place(config) and xdist_internals.is_controller(config):
        from hilbench.plugin.xdist.controller import XdistController

        config.pluginmanager.register(XdistController(config), "hilbench-controller")


@pytest.hookimpl(wrapper=True)
def pytest_collection_finish(session: pytest.Session) -> Generator[None, None, None]:
    """A worker's survey must reach the controller before xdist's list of tests does."""
    if CHANNEL in getattr(session.config, "workerinput", {}):
        from hilbench.plugin.xdist.worker import XdistWorker

        XdistWorker(session.config).join(session)
    yield


def _count_boards(config: pytest.Config) -> int:
    if not has_desk_board(config):
        with suppress(pytest.UsageError):  # reported if a test needs a board
            return sum(len(selection.slot_names(config, pool)) for pool in selection.chosen_boards(config))
    return 1
