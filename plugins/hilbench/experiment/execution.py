"""Runs a chain of windows on a board and its peers. A short measurement is a chain of one."""

from typing import cast

from hilbench.board.board import Board
from hilbench.budget.explanation import Explanation
from hilbench.errors import BoardFault, HilbenchError, InvalidMeasurement
from hilbench.experiment import board_checkpoint, validity
from hilbench.experiment.listener import Listener, RawOutput
from hilbench.experiment.maxima import worst_sample
from hilbench.experiment.monitoring import Monitors
from hilbench.experiment.spike.capture import Capture, capture
from hilbench.experiment.windows.reader import PlannedRun
from hilbench.experiment.windows.window_reader import HostReading
from hilbench.measurement.record import Record
from hilbench.supervisor.run import SupervisedRun
from hilbench.supervisor.run_files import run_deadline
from hilbench.supervisor.transcript import Transcript
from hilbench.workloads.outcome import Outcome, Window
from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.snapshot import Snapshot

_GAP_ALLOWANCE = 10
_PEER_ALLOWANCE = 60
_NO_SNAPSHOTS = Window(Snapshot(0, {}, ()), (), Snapshot(0, {}, ()))


class _Stop(HilbenchError):
    """Ends the listening. It is no fault of the link's, whatever its cause."""


class Execution:
    def __init__(self, planned: PlannedRun, listener: Listener) -> None:
        board, chain = planned.board, planned.chain
        self.chain = chain
        self.reader = board_checkpoint.reader_of(planned)
        self.explanation: Explanation | None = None
        """Of the spike that stopped the run."""
        self._board = board
        self._planned = planned
        self._listener = listener
        self._monitors = Monitors()
        self._notes: list[str] = []
        self._capture: Capture | None = None
        self._started: list[SupervisedRun] = []
        first = chain.parts[0].plan
        jobs = planned.jobs_with(first)
        by_board: dict[Board, list[Job]] = {}
        for job in jobs:
            by_board.setdefault(cast(Board, job.on or board), []).append(job)
        own_jobs = by_board.pop(board, [])
        whole = Plan([], chain.seconds_from(1), open_ended=first.open_ended, warm_up=first.warm_up)
        deadline = run_deadline(whole, jobs) + _GAP_ALLOWANCE * (chain.count - 1)
        deadline += sum(each.cool_timeout for each in (board, *by_board))
        self._peers = [
            SupervisedRun(peer, first, peer_jobs, deadline + _PEER_ALLOWANCE, held=True)
            for peer, peer_jobs in by_board.items()
        ]
        self._own = SupervisedRun(board, first, own_jobs, deadline, held=first.apparatus is not None)

    def run(self, test: str, *, traced: bool) -> None:
        """Raises InvalidMeasurement. The windows that were finished by then stay in the record."""
        with self._monitors.watching(self._board, lambda: self.reader.span):
            self._run(test, traced=traced)

    def _run(self, test: str, *, traced: bool) -> None:
        length = f"{self.chain.seconds_from(1):g} s"
        about = "about " if self.chain.parts[0].plan.open_ended else ""
        if traced:
            self._notes.append("the kernel was tracing, which adds to the latencies")
        with self._listener.step(f"Run on {self._board.name} for {about}{length}"):
            endings = self._supervise(self._stream_windows(test) if self.chain.count > 1 else None)
        if self.chain.count == 1 or self.chain.is_continuous:
            # Only a run's end brings the output of its background jobs, and that of its peers.
            with self._listener.step("Read and verify the output"):
                self.reader.read(endings)
        if self.chain.is_continuous:
            self._listener.advanced(self.record(None), self.reader.done, 0)
        if self.reader.broken:
            self._notes.append(f"stopped at a broken maximum, after {self.reader.elapsed:.1f} s of {length}")
            self.explanation = self._explain(traced)
        elif traced and self.reader.has_invalid_spike:
            self._explain(traced)  # its trace may show the very stall that made it invalid

    def record(self, failure: str | None) -> Record:
        notes = (*self._notes, *(note for run in self._started for note in run.notes))
        record = self.reader.record([run.board for run in self._peers], notes, failure)
        return record.model_copy(update={"measurement": self._monitors.applied_to(record.measurement)})

    def raw_output(self) -> RawOutput:
        """Of the last window, and of the worst."""
        endings = [run.transcript for run in self._started if run.transcript is not None]
        jobs, logs = self.reader.streamed_output(), {}
        for ending in endings:
            jobs |= ending.job_output()
            if "kernel.log" in ending.files:
                logs[ending.board.name] = ending.files["kernel.log"]
        if self.reader.packed.kernel_log:
            logs[self._board.name] = self.reader.packed.kernel_log + logs.get(self._board.name, b"")
        titled = {f"kernel log of {name}": log for name, log in logs.items()}
        return RawOutput(jobs, titled, self._capture)

    def _stream_windows(self, test: str) -> str:
        """Has each window sent as it ends. Returns the folder in which the board keeps a copy."""
        folder, others = board_checkpoint.make(self._planned, test)
        if others:
            self._notes.append(
                "the board holds windows of a run whose host died; `hilbench collect` saves them"
            )
        self._own.chain(self.chain, folder, self._take)
        self._report()
        return folder

    def _supervise(self, checkpoint: str | None) -> list[Transcript]:
        """What each supervisor left, the board's own last. Nothing, if a broken maximum ended the run."""
        is_saved, is_in_reach = False, True
        try:
            return self._follow()
        except BaseException as error:
            reached = [run.abort() for run in self._started]
            is_in_reach = all(reached)
            is_saved = isinstance(error, _Stop)  # what the board measured after that is of no use
            cause = error.__cause__ if is_saved else error
            if isinstance(cause, InvalidMeasurement) and (count := self.chain.count) > 1:
                raise type(cause)(
                    f"in window {min(self.reader.done + 1, count)} of {count}, {cause}"
                ) from None
            if cause is not None:
                raise cause from cause.__cause__
            return []
        finally:
            if checkpoint:
                self._board.spent_folders[checkpoint] = None if is_saved else self.reader.done + 1
            if checkpoint and is_in_reach:
                board_checkpoint.discard_spent(self._board)

    def _follow(self) -> list[Transcript]:
        has_apparatus = self.chain.parts[0].plan.apparatus is not None
        for run in (*self._peers, self._own):
            self._started.append(run)
            run.start()
            if (has_apparatus or run is not self._own) and (early := run.collect_log()).log.opened is None:
                self._require_complete(run.collect() if early.log.done else early)
        if has_apparatus:
            self._operate()
        for run in self._peers:
            run.close_window()
        endings = [run.collect() for run in self._started]
        # A peer's fault comes first: it is the likelier cause of a failure on the board.
        for ending in endings:
            self._require_complete(ending)
        if self.chain.count > 1 and not self.reader.has_all:
            raise BoardFault(f"the window's file is missing; is {self._board.workdir} full?")
        return endings

    def _require_complete(self, transcript: Transcript) -> None:
        explain = self.chain.parts[0].workload.explain
        validity.require_complete(transcript, explain, [job.name for _, job in self._planned.loads])

    def _operate(self) -> None:
        for number in range(1, self.chain.count + 1):
            part = self.chain.part_of(number)
            apparatus = part.plan.apparatus
            assert apparatus is not None
            if not self._own.operate(apparatus, part.plan.seconds):
                return
            files = {}
            if self.chain.count > 1:  # the next window will overwrite what the apparatus holds
                start, end = apparatus.spell
                measurement = part.workload.evaluate(Outcome(part.plan, {}, _NO_SNAPSHOTS))
                reading = HostReading(measurement=measurement, start=start, seconds=end - start)
                files["reading"] = reading.model_dump_json()
            self._own.close_window(files)

    def _take(self, packed: bytes) -> None:
        try:
            self.reader.read_packed(packed)
            self._report()
        except Exception as error:
            raise _Stop from error
        if self.reader.broken:
            raise _Stop

    def _report(self) -> None:
        if self.chain.is_continuous and self.reader.has_all:
            return  # the last window is read with the jobs' final output
        done = self.reader.done
        count = max(self.chain.count, done + self.chain.is_continuous)
        is_whole = self.reader.has_all and not self.reader.broken
        record = self.record(None if is_whole else board_checkpoint.unfinished(done, count))
        self._listener.advanced(record, count, self.chain.seconds_from(done + 1))

    def _explain(self, traced: bool) -> Explanation:
        workload = self.chain.parts[0].workload
        if traced:
            why = f"{workload.tool} did not stop the trace at the spike"
            began, _ = self.reader.span or (0, 0)
            worst = int(worst_sample(self.record(None).measurement))
            try:
                self._capture = capture(self._board, workload.tool, worst, began, self.reader.threads)
            except BoardFault as error:
                why = f"it could not be fetched: {error}"
        elif workload.marks_trace:
            why = f"this login finds no ftrace on {self._board.name}"
        else:
            why = f"{workload.tool} cannot stop one at a spike"
        if self._capture is None:
            return Explanation(lines=(f"there is no kernel trace: {why}",))
        if (spike := self._capture.spike) is None:
            return Explanation(lines=("the kernel trace does not show the spike",))
        return Explanation(lines=(str(spike),), spike=spike)
