"""`board_setup`. Importing it loads no pytest."""

from collections.abc import Callable
from typing import Any


def board_setup(function: Callable[[Any], object]) -> Any:
    """A decorator. Runs `function` with each board, before the module's first test on that board.

    What follows a `yield` undoes the set-up, after the module's last test. Both parts run again after a
    reboot or a recovery. A test that names the function as an argument gets what it yielded.
    """
    from hilbench.plugin.fixtures.setups import as_fixture

    return as_fixture(function)
