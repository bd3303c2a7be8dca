"""What `hilbench bisect` and the pytest runs that it starts tell each other, through two files."""

from typing import Literal

from hilbench.measurement.model import Model
from hilbench.text import unescaped

PLUGIN = "hilbench.plugin.bisection"
VARIABLE = "HILBENCH_BISECT"
"""Names the folder that has the files."""
REQUEST, ANSWER = "request.json", "answer.json"


class HeldBoard(Model):
    target: str
    place: str
    owner: str = ""
    """Who has its lock. Empty while it is only asked for."""


class RunRequest(Model):
    task: Literal["hold", "measure"]
    board: HeldBoard | None = None
    test: str | None = None
    """The only one to run."""
    metric: str | None = None
    """Wanted even if it has no limit."""


class Sample(Model):
    """One figure of one run."""

    test: str
    measurement: str
    metric: str
    value: float
    unit: str
    worse: tuple[int, ...] = ()
    """1 if higher is worse, and -1 if lower is. Empty if that is unknown."""
    failed: bool = False

    @property
    def key(self) -> tuple[str, str, str]:
        return self.test, self.measurement, self.metric

    @property
    def title(self) -> str:
        return f"{self.metric} of {unescaped(self.test)}" + (
            f", {self.measurement}" if self.measurement else ""
        )


class RunAnswer(Model):
    samples: tuple[Sample, ...] = ()
    problem: str = ""
    """Why a test was invalid."""
    lab_fault: bool = False
