"""The `ros2cli` fixture."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

from hilbench.errors import BoardFault, SoftwareCrash
from hilbench.plugin import state

if TYPE_CHECKING:
    from hilbench.board.board import Board
    from hilbench.plugin.ros2cli_commands import Ros2Cli
    from hilbench.workloads.ros2 import Ros


@pytest.fixture
def ros2cli(request: pytest.FixtureRequest, board: "Board", ros: "Ros") -> Iterator["Ros2Cli"]:
    """The `ros2` command on the board: `run`, `launch`, `wait_for`, `topic_rate` and parameters.

    All that it starts is stopped when the test ends. What failed before then makes the test invalid.
    """
    import allure

    from hilbench.board.detached import DetachedGroup
    from hilbench.plugin.ros2cli_commands import Ros2Cli, require_alive

    started = DetachedGroup(board)
    yield Ros2Cli(board, ros, started)
    ledger = state.ledger(request.node)
    was_invalid = ledger.verdict() == "invalid"
    try:
        require_alive(started)
    except SoftwareCrash as crash:
        # A node that died may be why the test ended as it did. No xfail, skip or retry excuses that.
        ledger.failed(crash)
        if not isinstance(ledger.outcome, SoftwareCrash):
            raise
    except BoardFault:
        if not was_invalid:
            raise
    finally:
        try:
            for process in reversed(started.members):
                process.stop()
                request.node.add_report_section("teardown", f"output of {process.title}", process.output)
                if ledger.uses_allure:
                    allure.attach(process.output, process.title, allure.attachment_type.TEXT)
        except BoardFault:
            if ledger.outcome is None:
                raise
