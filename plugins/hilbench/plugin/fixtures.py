"""The fixtures."""

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import pytest

from hilbench.errors import InputError
from hilbench.plugin import crashes, selection, state

if TYPE_CHECKING:
    from hilbench.board.board import Board
    from hilbench.plugin.checker import Budget


@pytest.fixture
def hil_system(request: pytest.FixtureRequest) -> str | None:
    """The system that `hil_systems` or --hil-system chose for this run of the test, or None."""
    return getattr(request, "param", None)


@pytest.fixture
def board(request: pytest.FixtureRequest, hil_system: str | None) -> Iterator["Board"]:
    """A board of the --lg-env file, booted to a shell. The test runs once for each board or pool.

    `board.measure(workload, load=..., name=...)` measures, `run` runs commands, `put` and `get` copy files.
    """
    from hilbench.plugin.schedule.seating import take_board

    ledger = state.ledger(request.node)
    names = selection.chosen_boards(request.config)
    name = getattr(request, "param", names[0] if len(names) == 1 else None)
    if not isinstance(name, str) or not selection.seat_names(request.config, name):
        raise InputError(
            f"cannot tell which of {', '.join(names)} is meant; name `board` in the test's signature,"
            " and parametrise it only with those names"
        )
    ledger.board_name = name
    selection.require_markers_in_effect(request.node, name, hil_system)
    with ledger.step(f"Bring up {name}"):
        ready = take_board(request.node, name, hil_system)
    ledger.board = ready.fingerprint
    ready.observer, before = ledger, ready.observer
    # The nearest marker wins, setting by setting.
    marks = reversed(list(request.node.iter_markers("hil_tune")))
    tuning = {key: value for mark in marks for key, value in _settings(mark).items()}
    try:
        with ready.tuned(**tuning) if tuning else nullcontext():
            try:
                yield ready
            finally:
                state.lab(request.config).bench.end_test()
    finally:
        ready.observer = before
        crashes.blame_candidate(request.node, ready.name)


def _settings(mark: pytest.Mark) -> Mapping[str, Any]:
    if mark.args:
        raise InputError(f"hil_tune takes only named settings, as in governor='performance', not {mark.args}")
    return mark.kwargs


@pytest.fixture
def budget(request: pytest.FixtureRequest) -> "Budget":
    """`budget.check(result, *limits)` holds a measurement against limits such as "latency.max < 70 us".

    Without limits, it takes them from the nearest budgets.yaml.
    """
    from hilbench.plugin.checker import Budget

    return Budget(state.ledger(request.node))


@pytest.fixture(scope="session")
def hil_length(pytestconfig: pytest.Config) -> str:
    """How long experiments should run: "smoke", "nightly" or "soak", from --hil-length."""
    return str(pytestconfig.getoption("hil_length"))
