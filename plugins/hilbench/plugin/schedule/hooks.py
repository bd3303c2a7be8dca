"""Plans a run that has a place: its expected length, its deadline, and its boards' shares under xdist."""

import os
from contextlib import suppress
from typing import Any

import pytest

from hilbench.plugin.collection import selection
from hilbench.plugin.options import has_desk_board, has_place

DIST = "hilbench_dist"
"""In an xdist worker's input."""
SIGNALLED_AT = pytest.StashKey[float]()
"""Under xdist, pytest hears of a signal only once the workers have cleaned up."""
_WANTS_AUTO = pytest.StashKey[bool]()


@pytest.hookimpl(optionalhook=True, tryfirst=True)
def pytest_xdist_auto_num_workers(config: pytest.Config) -> int | None:
    """The real number follows at the session's start, once labgrid has read the place file."""
    if not has_place(config) or "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ:
        return None
    config.stash[_WANTS_AUTO] = True
    return 1


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    if config.getoption("hil_deadline") is not None:
        from hilbench.plugin import deadline

        deadline.end(config)
    if not has_place(config):
        return
    from hilbench.plugin.schedule.planner import Planner
    from hilbench.plugin.verdict import exits

    config.pluginmanager.register(exits.Exits(session), exits.NAME)
    config.pluginmanager.register(Planner(config), "hilbench-planner")
    if _WANTS_AUTO in config.stash:
        _one_worker_for_each_board(config)
    if config.pluginmanager.has_plugin("dsession"):
        from hilbench.plugin.xdist.distribution import XdistController

        config.pluginmanager.register(XdistController(config), "hilbench-distribution")


def _one_worker_for_each_board(config: pytest.Config) -> None:
    from xdist.dsession import get_default_max_worker_restart

    option, boards = config.option, 1
    if not has_desk_board(config):
        with suppress(pytest.UsageError):  # reported if a test needs a board
            boards = sum(len(selection.seat_names(config, pool)) for pool in selection.chosen_boards(config))
    option.numprocesses = boards
    option.tx = ["popen"] * min(boards, option.maxprocesses or boards)
    xdist: Any = config.pluginmanager.get_plugin("dsession")
    if xdist is not None:
        xdist._max_worker_restart = get_default_max_worker_restart(config)
