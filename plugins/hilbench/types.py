"""The types of the fixtures, of what they return and of what hooks are given, for annotations."""

from hilbench.board.board import Board
from hilbench.board.result import ComparisonResult, Result, SearchResult
from hilbench.measurement.record import Record
from hilbench.plugin.fixtures.checker import Budget
from hilbench.plugin.fixtures.ros2cli_commands import Ros2Cli
from hilbench.plugin.reported_test import ReportedTest

__all__ = [
    "Board",
    "Budget",
    "ComparisonResult",
    "Record",
    "ReportedTest",
    "Result",
    "Ros2Cli",
    "SearchResult",
]
