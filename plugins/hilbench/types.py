"""The types of the fixtures and of what they return, for annotations."""

from hilbench.board.board import Board
from hilbench.board.result import Result
from hilbench.measurement.record import Record
from hilbench.plugin.fixtures.checker import Budget
from hilbench.plugin.fixtures.ros2cli_commands import Ros2Cli

__all__ = ["Board", "Budget", "Record", "Result", "Ros2Cli"]
