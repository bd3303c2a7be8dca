"""Turns what the supervisors wrote about one window into a measurement, with every check."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from hilbench.board.board import Board
from hilbench.experiment import continuity, validity
from hilbench.experiment.temperature import heat_in
from hilbench.measurement.measurement import Check, Measurement, Unobserved
from hilbench.measurement.record import Fingerprint
from hilbench.supervisor.run_log import parse_health
from hilbench.supervisor.transcript import Transcript
from hilbench.supervisor.watch import Heat, Watch, parse_watch
from hilbench.workloads.base import Load, Workload
from hilbench.workloads.outcome import Outcome, Window
from hilbench.workloads.plan import Plan

_EXACT_MEMORY_SINCE = (6, 16)
_MEMORY_BATCH = 128 * 1024


class Appraisal:
    """What it has found stays here when a later step raises InvalidMeasurement."""

    def __init__(self, board: Board, workload: Workload, loads: Mapping[str, Load]) -> None:
        """`loads` are by the name of their job."""
        self.notes: list[str] = []
        self.fingerprints: dict[Board, Fingerprint] = {}
        self.seconds: float | None = None
        self.measured_seconds: float | None = None
        self.load_cpus: set[int] = set()
        self.opened = 0.0
        """The board's uptime as the window opened."""
        self._checks: dict[Board, list[Check | Unobserved]] = {board: []}
        self._watches: dict[Board, Watch | None] = {}
        self._board = board
        self._workload = workload
        self._loads = loads

    @property
    def heat(self) -> Sequence[Heat] | None:
        """None if nobody watched the board."""
        return watch.heat if (watch := self._watches.get(self._board)) else None

    def outcome(self, plan: Plan, transcripts: Sequence[Transcript], tuned: Mapping[str, str]) -> Outcome:
        """Raises InvalidMeasurement unless each run is complete. `tuned` is what the board was held to."""
        for each in transcripts:
            self._checks[self._board] += validity.require_complete(
                each, self._workload.explain, list(self._loads)
            )
        jobs = {outcome.job.name: outcome for each in transcripts for outcome in each.outcomes()}
        windows = {
            each.board: self._inspect(
                each, tuned if each.board is self._board else each.board.tuner.in_effect
            )
            for each in transcripts
        }
        window = windows[self._board]
        self.opened = window.before.uptime
        self._checks[self._board] += validity.window_length(plan, list(jobs.values()), window.seconds)
        for each in transcripts:
            for job in (job for job in each.outcomes() if job.job.name in self._loads):
                self._checks[self._board] += self._loads[job.job.name].verify(job, windows[each.board])
                if each.board is self._board:
                    self.load_cpus |= continuity.load_cpus(window, job)
                    self.notes += continuity.load_notes(window, job, plan.cpus)
        own = [job for job in jobs.values() if job.job.on in (None, self._board)]
        lost = continuity.seconds_lost(self._watches.get(self._board), window, own)
        # A tool that is given a duration spends the rest of its time on starting and ending.
        planned = window.seconds if plan.open_ended or plan.apparatus else plan.seconds
        self.seconds = round(window.seconds, 2)
        self.measured_seconds = round(max(min(window.seconds - lost, planned) - plan.lead_in, 0), 2)
        peers = {peer.name: its_window for peer, its_window in windows.items() if peer is not self._board}
        return Outcome(plan, jobs, window, peers)

    def applied_to(self, measurement: Measurement) -> Measurement:
        workloads_own = measurement.unobserved
        for board, checks in self._checks.items():
            if board in self._watches:
                checks = [
                    *checks,
                    continuity.whole_window_watched(
                        self._watches[board], measurement.latency, periodic=self._workload.periodic
                    ),
                ]
            own = workloads_own if board is self._board else ()
            made = Measurement(tool=measurement.tool).with_checks(*own, *checks)
            blind = {each.name for each in made.unobserved}
            unmet = made.unmet(
                [name for name in board.settings.required_checks if name in blind], "the place file"
            )
            measurement = measurement.with_checks(*self._attributed(board, [*checks, *unmet]))
        return measurement.with_notes(*self.notes)

    def _inspect(self, transcript: Transcript, tuned: Mapping[str, str]) -> Window:
        board, window = transcript.board, transcript.log.window()
        logs = zip(transcript.jobs, transcript.log.jobs, strict=True)
        measuring = [log for job, log in logs if not job.background]
        watch = parse_watch(transcript.text("watched") or "", window, measuring)
        self.fingerprints[board], checks, notes = validity.board_health(transcript, window, watch, tuned)
        if watch is not None:
            # The looks miss the window's ends, and a board that warms up is hottest at the last.
            readings = parse_health(transcript.text("health") or "")
            first, last = (
                heat_in(readings[0], window.before.uptime),
                heat_in(readings[-1], window.after.uptime),
            )
            watch = replace(watch, heat=(*first, *watch.heat, *last))
        if "watching" in transcript.log.remarks:
            self._watches[board] = watch
        else:
            checks += continuity.UNWATCHABLE
        if watch is not None:
            window = replace(window, threads=watch.spans, memory=watch.memory, memory_lag=_memory_lag(board))
            jobs = transcript.outcomes()
            checks.append(continuity.never_frozen(window, jobs, periodic=self._workload.periodic))
            # A load may well move its own workers.
            checks.append(continuity.never_moved(window, [j for j in jobs if j.job.name not in self._loads]))
        self._checks.setdefault(board, []).extend(checks)
        self.notes += [self._prefix(board) + note for note in notes]
        return window

    def _attributed(self, board: Board, checks: Iterable[Check | Unobserved]) -> list[Check | Unobserved]:
        return [check.model_copy(update={"detail": self._prefix(board) + check.detail}) for check in checks]

    def _prefix(self, board: Board) -> str:
        return "" if board is self._board else f"on the peer {board.name}, "


def _memory_lag(board: Board) -> int:
    """Older kernels add to a process's count in batches, which each CPU or thread gathers by itself."""
    version = re.search(r"(\d+)\.(\d+)", board.fingerprint.kernel)
    is_exact = version is not None and (int(version[1]), int(version[2])) >= _EXACT_MEMORY_SINCE
    return 0 if is_exact else _MEMORY_BATCH * max(len(board.cpus), 2)
