"""All that we use of xdist's private parts, each with the reason why no hook can do its job.

test_xdist_internals.py fails when one of them changes. This module loads even where xdist is turned off.
"""

from collections.abc import Callable, Sequence
from typing import Any

import pytest


def is_controller(config: pytest.Config) -> bool:
    """xdist's own `is_xdist_controller` also says yes to `--collect-only -n 2`, which starts no worker."""
    return config.pluginmanager.has_plugin("dsession")


def set_worker_count(config: pytest.Config, count: int) -> None:
    """xdist asks its hook before labgrid has read the environment, and derives these from the answer."""
    from xdist.dsession import get_default_max_worker_restart

    config.option.numprocesses = count
    config.option.tx = ["popen"] * min(count, config.option.maxprocesses or count)
    if is_controller(config):
        ControllerLoop(config).limit_restarts(get_default_max_worker_restart(config))


def collection_difference(first: str, its_ids: Sequence[str], second: str, ids: Sequence[str]) -> str | None:
    """Each scheduler must compare the workers' collections itself. These are xdist's words for it."""
    from xdist.report import report_collection_diff

    difference: str | None = report_collection_diff(its_ids, ids, first, second)
    return difference


def kill(node: Any) -> None:
    """xdist and execnet can only ask one worker to exit, or end all of them after a wait."""
    node.gateway._io.kill()


def stop_reason(node: Any) -> object:
    """Of a worker that has exited. xdist reads it only after `pytest_testnodedown`."""
    return node.workeroutput["shouldfail"] or node.workeroutput["shouldstop"]


class SchedulerChoice:
    """xdist asks for its scheduler before any worker has collected, when board tests are not yet known of.

    This stands for whichever is `chosen`: xdist's own at first.
    """

    def __init__(self, chosen: Any) -> None:
        self.chosen = chosen

    def __getattr__(self, name: str) -> Any:
        return getattr(self.chosen, name)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`-v` prints its name."""
        return type(self.chosen)


class ControllerLoop:
    """The loop in which xdist's controller handles its workers' events."""

    def __init__(self, config: pytest.Config) -> None:
        self._session: Any = config.pluginmanager.get_plugin("dsession")

    def call_soon(self, action: Callable[[], object]) -> None:
        """From any thread. No hook wakes the loop, which calls `worker_NAME` for each event in its queue."""
        self._session.worker_hilbench = lambda action: action()
        self._session.queue.put(("hilbench", {"action": action}))

    @property
    def stop_reason(self) -> object:
        """The loop ignores pytest's `session.shouldstop`, and has a flag of its own."""
        return self._session.shouldstop

    def stop(self, reason: object) -> None:
        self._session.shouldstop = reason

    def limit_restarts(self, most: int | None) -> None:
        """xdist reads --max-worker-restart once, at its start."""
        self._session._max_worker_restart = most


class WorkerLink:
    """What xdist's loop in a worker does besides running tests. Our `pytest_runtestloop` must do it too."""

    def __init__(self, config: pytest.Config) -> None:
        # It has no plugin name, and execnet runs its module from source, so the class cannot be imported.
        plugins = config.pluginmanager.get_plugins()
        self._interactor: Any = next(each for each in plugins if type(each).__name__ == "WorkerInteractor")

    def on_shutdown(self, action: Callable[[], object]) -> None:
        """In execnet's thread. With our scheduler, `shutdown` is the only command on xdist's channel."""
        self._interactor.channel.setcallback(lambda command: action())

    def begin_test(self, index: int) -> None:
        """xdist labels each report with it."""
        self._interactor.item_index = index
