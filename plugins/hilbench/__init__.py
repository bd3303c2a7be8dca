"""Hardware-in-the-loop performance tests for pytest and labgrid."""

from hilbench.errors import (
    BoardFault,
    BudgetExceeded,
    CommandFailed,
    HilbenchError,
    InputError,
    InvalidMeasurement,
    Regression,
    SoftwareCrash,
)
from hilbench.setups import board_setup

__all__ = [
    "BoardFault",
    "BudgetExceeded",
    "CommandFailed",
    "HilbenchError",
    "InputError",
    "InvalidMeasurement",
    "Regression",
    "SoftwareCrash",
    "board_setup",
]
