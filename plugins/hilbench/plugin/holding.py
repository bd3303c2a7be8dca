"""Holds boards for as long as tests need them, and no longer."""

import os
from collections import Counter
from collections.abc import Generator
from typing import Any

import pytest

from hilbench.plugin import selection, state

pytest_plugins = ["hilbench.plugin.passwords", "hilbench.plugin.undoing"]

_TESTS_LEFT = pytest.StashKey["Counter[str | None]"]()
_CRASHED = pytest.StashKey[bool]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("hilbench")
    group.addoption(
        "--hil-wait",
        default=os.environ.get("HILBENCH_WAIT") or None,
        metavar="TIME",
        help="how long to wait for a board that another run holds, as in 90s or 2h; 0 does not wait"
        " (default: HILBENCH_WAIT, or 30 min)",
    )
    group.addoption(
        "--hil-priority",
        type=int,
        default=os.environ.get("HILBENCH_PRIORITY") or 0,
        metavar="N",
        help="of the runs that wait for a board, the highest goes first (default: HILBENCH_PRIORITY, or 0)",
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("hil_wait") is not None:
        state.terms(config)  # a slip is bad usage, not an invalid test


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    node.workerinput[state.SHARED] = state.shared_with_workers(node.config)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any, error: object) -> None:
    if error:
        node.config.stash[_CRASHED] = True


def pytest_unconfigure(config: pytest.Config) -> None:
    if _CRASHED in config.stash:
        from hilbench.lab.pools import release_what_workers_left

        release_what_workers_left(state.environment(config), state.places(config), state.terms(config))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    result = yield
    if lab := item.config.stash.get(state.LAB, None):
        lab.release()
    if (pool := selection.driven_pool(item)) and not hasattr(item.config, "workerinput"):
        _give_up_after_last_test(item, pool)
    return result


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, None, None]:
    pool = selection.driven_pool(item)
    if pool is not None and not item.get_closest_marker("skip") and (seats := _seats(item.config, pool)):
        fixtures = getattr(item, "fixturenames", ())
        lab = state.lab(item.config)
        lab.needs = {*selection.needs(item), *["generator"] * ("signal_generator" in fixtures)}
        # labgrid's own fixtures are set up before ours, and may cycle the power.
        if len(seats) == 1 and {"target", "strategy"} & {*fixtures}:
            if selection.is_board_test(item):
                state.ledger(item).board_name = pool
            lab.hold(seats[0])
    _restore_labgrid_targets(item)
    yield


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Also for a test that only ran commands, or that caught the error."""
    yield
    if lab := item.config.stash.get(state.LAB, None):
        lab.confirm()


def _restore_labgrid_targets(item: pytest.Item) -> None:
    """Before labgrid looks: it would skip the test for a broken strategy, or hand out a dead board."""
    fixtures = getattr(item, "fixturenames", ())
    if "env" in fixtures and state.LAB in item.config.stash and not item.get_closest_marker("skip"):
        item.config.stash[state.LAB].restore_targets("main" if "target" in fixtures else None)


def _seats(config: pytest.Config, pool: str) -> list[str]:
    from hilbench.lab.places import seats

    return [seat.name for seat in seats(state.places(config), pool)]


def _give_up_after_last_test(item: pytest.Item, pool: str) -> None:
    """Others need not wait for this run's other boards."""
    config = item.config
    if _TESTS_LEFT not in config.stash:
        config.stash[_TESTS_LEFT] = Counter(map(selection.driven_pool, item.session.items))
    config.stash[_TESTS_LEFT][pool] -= 1
    if not config.stash[_TESTS_LEFT][pool] and state.LAB in config.stash:
        for seat in _seats(config, pool):
            config.stash[state.LAB].done_with(seat)
