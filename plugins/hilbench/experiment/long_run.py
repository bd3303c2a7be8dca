"""A measurement in windows, which the board's supervisor chains and the host adds up as they come."""

from collections.abc import Sequence
from contextlib import suppress

from hilbench.board import tracing
from hilbench.board.machine import Machine
from hilbench.budget.limit import Limit
from hilbench.errors import BoardFault, HilbenchError, InvalidMeasurement
from hilbench.experiment import board_checkpoint
from hilbench.experiment.appraisal import Appraisal
from hilbench.experiment.observer import KERNEL_LOG, KERNEL_TRACE, Observer
from hilbench.experiment.window_reader import HostReading, WindowReader
from hilbench.measurement.record import Record
from hilbench.supervisor.chain import Chain
from hilbench.supervisor.run import SupervisedRun
from hilbench.supervisor.run_files import run_deadline
from hilbench.workloads.base import Load
from hilbench.workloads.outcome import Outcome, Window
from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.snapshot import Snapshot

_GAP_ALLOWANCE = 10
_KERNEL_LOG_BYTES = 1 << 18
_UNKEPT = (
    "the board could not keep a copy of each window, so `hilbench collect` would lack some; is its disk full?"
)
_NO_SNAPSHOTS = Window(Snapshot(0, {}, ()), (), Snapshot(0, {}, ()))


class _Stop(HilbenchError):
    """Ends the listening. It is no fault of the link's, whatever its cause."""


class LongRun:
    def __init__(
        self,
        board: Machine,
        observer: Observer,
        blank: Record,
        chain: Chain,
        loads: Sequence[tuple[Load, Job]],
        maxima: Sequence[Limit],
    ) -> None:
        self._board = board
        self._observer = observer
        self._blank = blank
        self._chain = chain
        self._loads = loads
        self._maxima = maxima
        self._reader = WindowReader(board, blank, chain, loads, maxima)
        self._notes: list[str] = []
        self._kernel_log = b""
        self._trace: bytes | None = None
        first = chain.parts[0].plan
        jobs = [*first.jobs, *(job for _, job in loads)]
        whole = Plan([], chain.seconds_from(1), open_ended=first.open_ended, warm_up=first.warm_up)
        deadline = run_deadline(whole, jobs) + board.cool_timeout + _GAP_ALLOWANCE * (chain.count - 1)
        self._run = SupervisedRun(board, first, jobs, deadline, held=first.apparatus is not None)

    @property
    def broken(self) -> bool:
        """It ended at a broken maximum."""
        return self._reader.broken

    def execute(self, *, traced: bool) -> None:
        """Raises InvalidMeasurement. The windows that were finished by then stay in the record."""
        folder = self._make_folder() if self._chain.count > 1 else ""
        self._run.chain(self._chain, folder, self._take)
        self._notes += ["the kernel was tracing, which adds to the latencies"] * traced
        self._report()
        is_saved, is_in_reach = False, True
        try:
            self._follow()
        except BaseException as error:
            is_in_reach = self._run.abort()
            is_saved = isinstance(error, _Stop)  # what the board measured after that is of no use
            cause = error.__cause__ if is_saved else error
            if isinstance(cause, InvalidMeasurement) and self._chain.count > 1:
                where = f"in window {min(self._done + 1, self._chain.count)} of {self._chain.count}"
                raise type(cause)(f"{where}, {cause}") from None
            if cause is not None:
                raise cause from None
        finally:
            if folder:
                self._board.spent_folders[folder] = None if is_saved else self._done + 1
            if folder and is_in_reach:
                board_checkpoint.discard_spent(self._board)
        if self.broken:
            self._explain_stop(traced)

    def record(self, failure: str | None) -> Record:
        return self._reader.tally.record(*self._notes, *self._run.notes, failure=failure)

    def raw_output(self) -> dict[str, bytes]:
        """Of the worst window, and of the last."""
        ending, reader = self._run.transcript, self._reader
        log = self._kernel_log + (ending.files.get("kernel.log", b"") if ending else b"")
        output = {f"{KERNEL_LOG} of {self._board.name}": log}
        for transcript in filter(None, (reader.latest, ending)):
            output |= transcript.job_output()
        if reader.worst is not None and reader.worst is not reader.latest:
            output |= {f"{title}, worst window": data for title, data in reader.worst.job_output().items()}
        return output | ({KERNEL_TRACE: self._trace} if self._trace else {})

    @property
    def _done(self) -> int:
        return len(self._reader.tally.windows)

    def _make_folder(self) -> str:
        folder, others = board_checkpoint.make(
            self._board, self._observer.test, self._blank, self._chain, self._loads, self._maxima
        )
        if others:
            self._notes.append(
                "the board holds windows of a run whose host died; `hilbench collect` saves them"
            )
        return folder

    def _follow(self) -> None:
        run, first = self._run, self._chain.parts[0]
        run.start()
        if first.plan.apparatus is not None and run.collect_log().log.opened is not None:
            self._operate()
        ending = run.collect()
        loads = {job.name: load for load, job in self._loads}
        Appraisal(self._board, first.workload, loads).require_complete(ending)
        if self._done < self._chain.count:
            raise BoardFault(f"the window's file is missing; is {self._board.workdir} full?")

    def _operate(self) -> None:
        for number in range(1, self._chain.count + 1):
            part = self._chain.part_of(number)
            apparatus = part.plan.apparatus
            assert apparatus is not None
            if not self._run.operate(apparatus, part.plan.seconds):
                return
            start, end = apparatus.spell
            measurement = part.workload.evaluate(Outcome(part.plan, {}, _NO_SNAPSHOTS))
            reading = HostReading(measurement=measurement, start=start, seconds=end - start)
            self._run.close_window({"reading": reading.model_dump_json()})

    def _take(self, packed: bytes) -> None:
        try:
            self._read(packed)
            self._report()
        except Exception as error:
            raise _Stop from error
        if self.broken:
            raise _Stop

    def _read(self, packed: bytes) -> None:
        before = self._reader.latest
        try:
            self._reader.read(packed)
        finally:
            if (latest := self._reader.latest) is not None and latest is not before:
                self._kernel_log = (self._kernel_log + latest.files.get("kernel.log", b""))[
                    -_KERNEL_LOG_BYTES:
                ]
        assert latest is not None
        if "unkept" in latest.log.remarks and _UNKEPT not in self._notes:
            self._notes.append(_UNKEPT)

    def _report(self) -> None:
        if (count := self._chain.count) > 1:
            record = self.record(
                None
                if self._done == count and not self.broken
                else board_checkpoint.unfinished(self._done, count)
            )
            self._observer.advanced(record, count, self._chain.seconds_from(self._done + 1))

    def _explain_stop(self, traced: bool) -> None:
        last = self._reader.tally.windows[-1]
        self._notes.append(
            f"stopped at a broken maximum, after {last.start + last.seconds:.1f} s of"
            f" {self._chain.seconds_from(1):g} s"
        )
        if traced:
            with suppress(BoardFault):
                self._trace = tracing.frozen_trace(self._board)
        if not self._trace:
            can_mark = self._chain.parts[0].workload.marks_trace
            why = (
                f"{self._blank.measurement.tool} did not stop the trace at the spike"
                if traced
                else f"this login finds no ftrace on {self._board.name}"
                if can_mark
                else f"{self._blank.measurement.tool} cannot stop one at a spike"
            )
            self._notes.append(f"there is no kernel trace: {why}")
