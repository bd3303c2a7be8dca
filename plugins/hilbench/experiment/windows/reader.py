"""What both kinds of run are read with: those whose tool starts again in each window, and continuous ones."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from hilbench.board.board import Board
from hilbench.budget.judgement import Judgement
from hilbench.budget.limit import Limit
from hilbench.experiment.temperature import Temperatures
from hilbench.measurement.record import Record
from hilbench.supervisor.chain import Chain
from hilbench.supervisor.packed_windows import PackedWindows
from hilbench.supervisor.transcript import Transcript
from hilbench.workloads.base import Load
from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.thread_span import ThreadSpan


@dataclass(frozen=True)
class PlannedRun:
    board: Board
    blank: Record
    """The record without figures."""
    chain: Chain
    loads: Sequence[tuple[Load, Job]]
    maxima: Sequence[Limit]

    def jobs_with(self, plan: Plan) -> list[Job]:
        """The loads start last of the background jobs, so that they do not slow the others' start."""
        return [*plan.jobs, *(job for _, job in self.loads)]


class RunReader(ABC):
    def __init__(self, run: PlannedRun) -> None:
        self.done = 0
        """How many windows have been read, and none of them was invalid."""
        self.judgement: Judgement | None = None
        """Of those windows, against the maxima."""
        self.span: tuple[float, float] | None = None
        """The board's uptime as the first of them opened, and as the latest closed."""
        self.packed = PackedWindows(run.board)
        self.threads: Sequence[ThreadSpan] = ()
        """The jobs' threads in the latest window, where a spike can stop the run."""
        self._board = run.board
        self._blank = run.blank
        self._loads = {job.name: load for load, job in run.loads}
        self._maxima = run.maxima
        self._temperatures = Temperatures(run.board.thermal_zones)

    @property
    def broken(self) -> bool:
        """A maximum is broken, so the run is over."""
        return False

    @property
    def has_invalid_spike(self) -> bool:
        """The latest window is invalid, and would otherwise have broken a maximum."""
        return False

    @property
    @abstractmethod
    def has_all(self) -> bool: ...

    @property
    @abstractmethod
    def elapsed(self) -> float:
        """Seconds from the start of the first window to the end of the latest."""

    @abstractmethod
    def read_packed(self, packed: bytes) -> None:
        """The next of several windows. Raises InvalidMeasurement, and leaves it out, unless it is valid."""

    @abstractmethod
    def read(self, transcripts: Sequence[Transcript]) -> None:
        """What the supervisor of each peer, and then that of the board, left at the end."""

    @abstractmethod
    def record(self, peers: Sequence[Board], notes: Sequence[str], failure: str | None) -> Record:
        """Of the windows so far. Without a `failure`, the caller vouches that there were to be no more."""

    def streamed_output(self) -> dict[str, bytes]:
        """What the jobs wrote in the last packed window."""
        return self.packed.latest.job_output() if self.packed.latest else {}
