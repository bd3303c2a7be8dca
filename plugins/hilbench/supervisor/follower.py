"""Listens to a supervisor's heartbeats, and restores the link when it is lost."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from hilbench.board.board import Board
from hilbench.errors import BoardFault
from hilbench.link import transfer
from hilbench.link.protocol import READ_BOOT_ID, CommandTimeout, LinkLost
from hilbench.link.transfer import FolderGone
from hilbench.supervisor.chain import Chain
from hilbench.supervisor.run_files import job_deadline
from hilbench.supervisor.window_stream import WindowMissed, WindowStream
from hilbench.workloads.instruments import Apparatus

_T = TypeVar("_T")
_BEAT = 2  # seconds, as in follow.sh
_TIME_IS_UP = 4  # its exit status
_SILENCE = 4 * _BEAT
_LONGEST_FETCH = 60
_LONGEST_SEARCH = 40
_SEARCH_AFTER_END = 5
_LONGEST_CLEAN_UP = 300
_MOST_LOSSES = 100


class Follower:
    def __init__(self, board: Board, folder: str, seconds: float, deadline: float) -> None:
        """The run is planned to last for `seconds` from now, and ends itself after `deadline`."""
        self.notes = [f"{board.name}: {board.access.detour}"] if board.access.detour else []
        self.gave_up = False
        self._board = board
        self._folder = folder
        self._started = time.monotonic()
        self._planned_end = self._started + seconds
        self._stuck_at = self._started + deadline + _LONGEST_CLEAN_UP
        self._stream: WindowStream | None = None
        self._apparatus: Apparatus | None = None
        self._on_first_beat: Callable[[], None] | None = None
        self._hears_beats = False

    def expect_windows(self, chain: Chain, deliver: Callable[[bytes], None]) -> None:
        def take(packed: bytes) -> None:
            # Gaps, and loops that take longer than reckoned, move the end.
            now = time.monotonic()
            self._planned_end = now + chain.seconds_from(stream.next)
            self._stuck_at = now + job_deadline(chain.parts[0].plan) + _LONGEST_CLEAN_UP
            deliver(packed)

        stream = self._stream = WindowStream(take)

    def follow(self, first: str, stage: str) -> None:
        """Runs the shell text, which must bear repeating, and returns when that stage of the run is over."""
        self.persist(lambda: self._listen(first, stage, None))
        if stage == "running":
            self._fetch_windows()

    def attend(self, apparatus: Apparatus, seconds: float) -> bool:
        """Starts it, and returns after so long by the host's clock, or with False once the run is over."""
        end: float | None = None

        def start() -> None:
            nonlocal end
            self._on_first_beat = None
            apparatus.start()
            end = time.monotonic() + seconds

        def rest() -> float:
            return seconds if end is None else end - time.monotonic()

        # It waits for the first beat, so that the host starts no command on the board while it runs.
        self._apparatus, self._on_first_beat = apparatus, start
        try:
            if not self._hears_beats:
                start()
            while end is None or rest() > 2 * _BEAT:
                is_over = self.persist(lambda: self._listen("", "running", max(0, int(rest()))))
                if end is None:
                    start()
                if is_over:
                    return False
            time.sleep(max(rest(), 0))
            return True
        finally:
            self._apparatus = self._on_first_beat = None

    def fetch(self, names: Sequence[str], most: int | None = None) -> dict[str, bytes]:
        # A board that has just hung must not cost the time that a large output may need.
        board, timeouts = self._board, iter([_SILENCE])
        return self.persist(
            lambda: transfer.fetch(
                board.link,
                board.scripts,
                self._folder,
                names,
                timeout=next(timeouts, _LONGEST_FETCH),
                most=most,
            )
        )

    def persist(self, action: Callable[[], _T]) -> _T:
        while True:
            try:
                return action()
            except WindowMissed:
                self._fetch_windows()
            except (LinkLost, CommandTimeout) as loss:
                if len(self.notes) >= _MOST_LOSSES:
                    raise BoardFault(f"the link to {self._board.name} keeps failing: {loss}") from None
                self._restore(loss)

    def check_boot(self) -> None:
        boot_id = self._board.link.query(READ_BOOT_ID, _SILENCE).stdout.decode().strip()
        if boot_id != self._board.fingerprint.boot_id:
            raise rebooted(self._board)

    def _listen(self, first: str, stage: str, seconds: int | None) -> bool:
        """Returns whether the stage is over."""
        limits = ["" if seconds is None else str(seconds)]
        if self._stream is not None:
            self._stream.restart()
            limits.append(str(self._stream.next))
        script = first + self._board.script("follow.sh", self._folder, stage, *limits)
        reply = self._board.link.listen(script, _SILENCE, self._on_beat)
        if reply.status != 0 and (seconds is None or reply.status != _TIME_IS_UP):
            self.check_boot()
            raise BoardFault(
                f"the measurement could not be run on {self._board.name}: {reply.complaint};"
                f" is {self._board.workdir} full?"
            )
        return reply.status == 0

    def _fetch_windows(self) -> None:
        """Those that the heartbeats did not bring."""
        with suppress(FolderGone):
            while self._stream is not None and (
                files := self.fetch([f"{folder}window.{self._stream.next}" for folder in ("", "kept/")])
            ):
                self._stream.accept(next(iter(files.values())))

    def _on_beat(self, payload: bytes) -> None:
        self._hears_beats = True
        if self._on_first_beat is not None:
            self._on_first_beat()
        if self._stream is not None:
            self._stream.hear(payload)
        if payload.startswith(b":"):
            return
        self._board.access.idle()
        if self._apparatus is not None:
            self._apparatus.poll()
        if time.monotonic() > self._stuck_at:
            raise BoardFault(f"the run on {self._board.name} outlasted its own deadline; is the board stuck?")

    def _restore(self, loss: BoardFault) -> None:
        board, lost = self._board, time.monotonic()
        when = f"{lost - self._started:.0f} s into the measurement"
        if self._apparatus is not None and board.access.is_powered() is not True:
            # The board may have no power, and then nothing may drive its pins for a moment longer.
            board.access.mark_for_recovery()
            self._apparatus.abort()
            raise BoardFault(f"{board.name} was lost {when} ({loss}), so the stimulus was switched off")
        give_up = lost + min(_LONGEST_SEARCH, max(self._planned_end - lost, 0) + _SEARCH_AFTER_END)
        while True:
            try:
                board.access.relink(give_up - time.monotonic())
            except BoardFault as fault:
                raise BoardFault(f"the board was lost {when}: {loss}, and {fault}") from None
            try:
                self.check_boot()
                break
            except (LinkLost, CommandTimeout):
                if time.monotonic() >= give_up:
                    board.access.mark_for_recovery()
                    self.gave_up = True
                    raise BoardFault(f"{board.name} stopped answering {when}: {loss}") from None
        self.notes.append(f"The link to {board.name} was lost {when}, and restored over {board.link.kind}.")


def rebooted(board: Board) -> BoardFault:
    board.access.mark_for_recovery()
    return BoardFault(f"{board.name} rebooted during the test (its boot id changed); see its console log")
