"""The short way to a workload of your own: one command, and a method that reads its output."""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.names import may_be_negative
from hilbench.measurement.quantity import Quantity, parse_quantity
from hilbench.workloads.base import Needs, Workload
from hilbench.workloads.outcome import Outcome
from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.settings import Duration, amount
from hilbench.workloads.site import Site


class CommandWorkload(Workload):
    """The base of a workload that runs the program `tool` once.

    An exit status other than 0, or output that `parse` cannot read, makes the measurement invalid.
    """

    usual_seconds: ClassVar[float] = 60
    """For a command with no `duration`. It is killed after about three times as long."""

    under_test: ClassVar[bool] = False
    """The command is the software that the test is about, so any failure of it counts as a crash."""
    keeps_placement: ClassVar[bool] = True
    """False for a program that moves its own threads to other CPUs, or lowers their priority, as it runs."""

    duration: Duration | None = None
    """How long the command runs, if you tell it so. A shorter run is invalid."""

    @abstractmethod
    def arguments(self) -> Sequence[str]:
        """Returns the arguments that follow the program's name. Each is quoted for you."""

    @abstractmethod
    def parse(self, text: str) -> Mapping[str, str | Quantity] | Measurement:
        """Returns each metric with its unit, as in `{"latency.max": "70 us"}`.

        `text` is the program's stdout followed by its stderr.
        """

    def plan(self, board: Site, needs: Needs) -> Plan:
        # `board.tool` would run the program with --help, which a user's own may take for a real run.
        program = board.program(self.tool)
        name = re.sub(r"[^A-Za-z0-9]+", "-", self.tool).strip("-") or "command"
        job = Job(
            name,
            [program, *self.arguments()],
            under_test=self.under_test,
            keeps_placement=self.keeps_placement,
        )
        if self.duration is None:
            return Plan([job], self.usual_seconds, open_ended=True)
        return Plan([job], amount(self.duration, "s"))

    def evaluate(self, outcome: Outcome) -> Measurement:
        job = outcome.jobs[outcome.plan.jobs[0].name]
        try:
            figures = self.parse(job.text() + job.text("stderr"))
            if isinstance(figures, Measurement):
                return figures
            values = {
                n: v if isinstance(v, Quantity) else parse_quantity(str(v), signed=may_be_negative(n))
                for n, v in figures.items()
            }
        # What a pattern that does not match, or a figure that is missing, leads to.
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise InvalidMeasurement(
                f"{type(self).__name__} could not read the output of {self.tool} "
                f"({type(error).__name__}: {error}): {job.last_words()}"
            ) from error
        if not values:
            raise InvalidMeasurement(f"{type(self).__name__} found no figure in: {job.last_words()}")
        return Measurement(tool=self.tool, values=values)
