"""`board_setup`. Importing it loads no pytest."""

from collections.abc import Callable
from typing import Any


def board_setup(function: Callable[[Any], object]) -> Any:
    """Runs `function(board)` once on each board, before the first of a module's tests that gets that board.

    What follows a `yield` undoes it, after the last. Both are done again after a reboot or a recovery.
    A test that names the function as an argument gets what it yielded.
    """
    from hilbench.plugin.fixtures.setups import as_fixture

    return as_fixture(function)
