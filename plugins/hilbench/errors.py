"""The errors that hilbench raises on purpose. Each message names the cause and the remedy."""


class HilbenchError(Exception):
    """The base of all of hilbench's errors."""


class InputError(HilbenchError, ValueError):
    """A quantity, limit, setting, budget file or place file that cannot be used as written."""


class CommandFailed(HilbenchError):
    """A command of `board.run` exited with a status other than 0."""


class BudgetExceeded(HilbenchError, AssertionError):
    """The verdict *fail*: the measurement is valid and a limit is broken."""


class Regression(BudgetExceeded):
    """The verdict *fail*: every limit holds, but a metric is clearly worse than its history."""


class InvalidMeasurement(HilbenchError):
    """The verdict *invalid*: the measurement cannot be trusted, or cannot answer a limit."""


class SoftwareCrash(InvalidMeasurement):
    """Invalid because the software under test, or a candidate kernel, crashed. A retry must not hide it."""


class BoardFault(InvalidMeasurement):
    """Invalid because of the lab: the board did not boot, went away or stopped answering."""
