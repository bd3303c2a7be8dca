"""How to undo each change to a board. It is written there first, and stays until it has worked."""

import posixpath
import secrets
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from hilbench.board.shell import BoardShell
from hilbench.errors import BoardFault, HilbenchError
from hilbench.link.protocol import CommandTimeout, Reply
from hilbench.target.signals import stop_requests

_ANY_BOOT, _THIS_BOOT = "!", "~"
_UNDO_SECONDS = 60
_RELINK_SECONDS = 10


@dataclass(eq=False)
class JournalEntry:
    """One file of the journal."""

    path: str
    steps: Sequence[tuple[str, str]]
    """A kernel file and its old value, or a mark and a command."""
    board: str
    place: str | None
    system: tuple[object, ...]
    is_on_disk: bool = True
    is_open: bool = False
    """The block that made the change has not ended."""
    is_of_setup: bool = False
    """That block stays open from test to test."""
    was_retried: bool = False
    failure: str | None = None

    @property
    def outlasts_reboot(self) -> bool:
        return any(subject == _ANY_BOOT for subject, _ in self.steps)

    @property
    def command(self) -> str:
        return "; ".join(
            text if subject in (_ANY_BOOT, _THIS_BOOT) else f"echo {shlex.quote(text)} >{subject}"
            for subject, text in reversed(self.steps)
        )

    @property
    def message(self) -> str:
        if self.failure is not None:
            cause = f"failed ({self.failure})"
        else:
            cause = "has not run, because the board or that system was out of reach"
        by_hand = f"undo the change by hand, then run `rm -f {shlex.quote(self.path)}` on the board"
        if not self.outlasts_reboot:
            remedy = f"Reboot the board, or {by_hand}"
        elif self.is_on_disk:
            remedy = f"The next run that reaches the board tries again. Or {by_hand}"
        else:
            remedy = f"A reboot erases this board's journal, so {by_hand}"
        return f"a change to {self.board} is not undone: `{self.command}` {cause}. {remedy}"


@dataclass
class Outstanding:
    """What the host knows of a board's journal. It lasts for the run, also while others hold the board."""

    entries: list[JournalEntry] = field(default_factory=list)
    warning: str | None = None

    @property
    def messages(self) -> list[str]:
        return [*(entry.message for entry in self.entries), *filter(None, [self.warning])]


class Journal:
    def __init__(self, board: BoardShell, *, is_shared: bool) -> None:
        """Several runs use a shared board at once, so each keeps to its own work folder."""
        self.outstanding = Outstanding()
        self._board = board
        self._is_shared = is_shared
        self._has_finished = False

    @property
    def notes(self) -> list[str]:
        return [entry.message for entry in self._here() if entry.failure is not None]

    @contextmanager
    def setting(self, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Reply]:
        """Writes kernel files. The reply lists what they read afterwards."""
        entry = self._entry(self._new_path(), [(path, old[path]) for path in new])
        words = [word for change in new.items() for word in change]
        with self._undoing(entry):
            yield self._board.link.run(self._script("tune.sh", entry, *words), 30)

    @contextmanager
    def command(self, undo: str, *, until_reboot: bool) -> Iterator[None]:
        entry = self._entry(self._new_path(), [(_THIS_BOOT if until_reboot else _ANY_BOOT, undo)])
        self._write(entry)
        with self._undoing(entry):
            yield

    def catch_up(self, folders: Sequence[str], found: Mapping[str, Sequence[tuple[str, str]]]) -> None:
        """Undoes what a killed run, or a test that lost its board, left behind."""
        for entry in self._here():
            if entry.path not in found:
                self._account_for_missing(entry, folders)
        known = {entry.path for entry in self._here()}
        if any(entry.is_open and not entry.is_of_setup for entry in self._here()):
            return
        for path, steps in found.items():
            if path not in known and (not self._is_shared or path.startswith(f"{self._board.workdir}/")):
                self.outstanding.entries.append(self._entry(path, steps))
        for entry in sorted(self._here(), key=lambda each: posixpath.basename(each.path), reverse=True):
            if entry.is_open:
                continue
            if not entry.outlasts_reboot:
                self._undo(entry)
            elif not entry.was_retried and (entry.path in found or entry.system == self._system()):
                # No reboot would mend this one, so it must not keep the board out of use.
                entry.was_retried = True
                with suppress(UndoFailed):
                    self._undo(entry)

    def end_test(self) -> None:
        """What is still open belongs to a module's set-up, and must not keep other changes in place."""
        for entry in self.outstanding.entries:
            entry.is_of_setup = entry.is_open

    def finish(self) -> None:
        """The run's last try. It does not touch the power."""
        access = self._board.access
        if self._has_finished or all(entry.failure is not None for entry in self.outstanding.entries):
            return
        self._has_finished = True
        for entry in self.outstanding.entries:
            entry.is_open, entry.was_retried = False, entry.failure is not None
        with suppress(HilbenchError):
            if access.is_powered() is False:
                for entry in self._here():
                    if not entry.outlasts_reboot:
                        self.outstanding.entries.remove(entry)
                return
            if not stop_requests():
                access.relink(_RELINK_SECONDS)
            elif access.is_lost:
                return  # the run is being stopped, and must not wait
            self._board.survey()

    def _account_for_missing(self, entry: JournalEntry, folders: Sequence[str]) -> None:
        if entry.outlasts_reboot and entry.system != self._system():
            return  # it is on another system's disk
        was_undone = entry.is_on_disk and posixpath.dirname(entry.path) in folders
        if entry.outlasts_reboot and not was_undone:
            self._write(entry)
        elif not entry.is_open:
            self.outstanding.entries.remove(entry)

    def _here(self) -> list[JournalEntry]:
        """One target of a pool may be several places in turn."""
        return [entry for entry in self.outstanding.entries if entry.place == self._board.access.place]

    def _system(self) -> tuple[object, ...]:
        return self._board.fingerprint.kernel, self._board.fingerprint.command_line

    def _entry(self, path: str, steps: Sequence[tuple[str, str]]) -> JournalEntry:
        name, place = self._board.name, self._board.access.place
        board = name if place in (None, name) else f"{name} (at {place})"
        return JournalEntry(path, steps, board, place, self._system())

    def _new_path(self) -> str:
        """Names sort in the order of the changes."""
        numbers = (posixpath.basename(entry.path).partition("-")[0] for entry in self.outstanding.entries)
        last = max(map(int, filter(str.isdecimal, numbers)), default=0)
        return f"{self._board.workdir}/journal/{last + 1:03d}-{secrets.token_hex(4)}"

    def _script(self, script: str, entry: JournalEntry, *arguments: str) -> str:
        return self._board.script(script, self._board.workdir, posixpath.basename(entry.path), *arguments)

    def _write(self, entry: JournalEntry) -> None:
        board = self._board
        if entry.outlasts_reboot and not self._is_shared:
            done = board.run(self._script("journal.sh", entry, entry.command), timeout=120, check=False)
            if done.status == 0:
                entry.path, entry.is_on_disk = done.stdout.removesuffix("\n"), True
                return
            self.outstanding.warning = (
                f"{entry.board} has no disk with room for its journal, so only this run can undo a journalled"
                " change after a reboot. Set the option 'workdir' to a folder on a disk"
            )
        board.run(self._script("tune.sh", entry, *entry.steps[0]))
        entry.path, entry.is_on_disk = f"{board.workdir}/journal/{posixpath.basename(entry.path)}", False

    @contextmanager
    def _undoing(self, entry: JournalEntry) -> Iterator[None]:
        def leave() -> None:
            # The entry stays on a board that is out of reach, for whoever reaches it next.
            was_open, entry.is_open = entry.is_open, False
            if was_open and not self._board.access.is_lost:
                self._undo(entry)

        entry.is_open = True
        self.outstanding.entries.append(entry)
        try:
            yield
        except BaseException:
            with suppress(BoardFault):
                leave()
            raise
        leave()

    def _undo(self, entry: JournalEntry) -> None:
        board = self._board
        # A reboot that nobody saw may have taken the script away.
        script = f"[ -s {shlex.quote(board.scripts)}/untune.sh ] || exit 0; echo started"
        try:
            done = board.run(
                f"{script}; {board.script('untune.sh', entry.path)} >&2", timeout=_UNDO_SECONDS, check=False
            )
        except CommandTimeout:
            entry.failure = f"it did not end within {_UNDO_SECONDS} s"
            raise UndoFailed(entry.message) from None
        if done.status != 0:
            entry.failure = Reply(done.status, b"", done.stderr.encode()).complaint
            raise UndoFailed(entry.message)
        # A survey after a power cycle may have seen to it meanwhile.
        if done.stdout and entry in self.outstanding.entries:
            self.outstanding.entries.remove(entry)


class UndoFailed(BoardFault):
    """The board was asked to undo a change, and could not."""
