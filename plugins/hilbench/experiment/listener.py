"""What a measurement tells whoever runs the test."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

from hilbench.board.board import Board
from hilbench.board.requests import MeasurementRequest
from hilbench.board.tuning import Tuning
from hilbench.budget.judgement import Judgement
from hilbench.experiment.spike.capture import Capture
from hilbench.measurement.record import Record

KERNEL_TRACE = "kernel trace"


@dataclass(frozen=True)
class RawOutput:
    """The files behind a record, by title."""

    jobs: Mapping[str, bytes] = field(default_factory=dict)
    kernel_logs: Mapping[str, bytes] = field(default_factory=dict)
    trace: Capture | None = None

    def files(self) -> dict[str, bytes]:
        return {**self.kernel_logs, **self.jobs}


@dataclass(frozen=True)
class Conditions:
    """What it takes to make a measurement again."""

    board: Board
    request: MeasurementRequest
    tunings: tuple[Tuning, ...]


class Listener:
    """As it stands, it keeps nothing."""

    def step(self, title: str) -> AbstractContextManager[object]:
        return nullcontext()

    def advanced(self, record: Record, count: int, seconds_left: float) -> None:
        """The record so far of a run in `count` windows: at its start, and after each."""

    def recorded(self, record: Record, output: RawOutput) -> None:
        """Called for invalid and interrupted measurements too."""

    def concluded(self, record: Record) -> None:
        """The run has come to an end by itself, so no checkpoint of it is needed any more."""

    def measured(self, record: Record, conditions: Conditions) -> None:
        """A workload's jobs gave a valid record."""

    def judged(self, judgement: Judgement) -> None:
        """A measurement broke a limit that it was to stop at."""

    def absorbed(self, record: Record) -> None:
        """A comparison or a search answers for this record, in one of its own."""

    def dismissed(self, error: Exception, *, keep_record: bool) -> None:
        """A search answers for the invalid try that ended with this error."""

    def failed(self, error: Exception) -> None:
        """A measurement or a tuning that the test asked for did not happen."""
