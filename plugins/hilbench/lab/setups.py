"""What modules have set up on their boards. It lasts from test to test, while the board stays as it is."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from hilbench.board.board import Board
from hilbench.errors import BoardFault, HilbenchError, InputError, InvalidMeasurement, SoftwareCrash
from hilbench.lab.ownership.conflicts import LockLost
from hilbench.link.protocol import LinkLost

SetupFunction = Callable[[Board], object]


@dataclass
class _Applied:
    """All that is set up on one board."""

    board: Board
    module: str
    functions: Sequence[SetupFunction]
    boot_id: str
    values: list[object] = field(default_factory=list)
    undoing: ExitStack = field(default_factory=ExitStack)
    was_lost: bool = False

    @property
    def is_stale(self) -> bool:
        return self.was_lost or self.board.fingerprint.boot_id != self.boot_id

    def __str__(self) -> str:
        return f"the set-up {', '.join(each.__name__ for each in self.functions)} on {self.board.name}"


class Setups:
    def __init__(self) -> None:
        self.is_running = False
        """A set-up's own code is."""
        self.warnings: list[str] = []
        self._applied: dict[str, _Applied] = {}
        self._failures: list[tuple[str, InvalidMeasurement]] = []
        """Of undoing, each with its module."""

    def __contains__(self, name: str) -> bool:
        return name in self._applied

    def apply(self, board: Board, module: str, functions: Sequence[SetupFunction]) -> list[object]:
        """Leaves the board with just these set up, and returns what they gave. Raises InvalidMeasurement."""
        old = self._applied.get(board.name)
        if old and not old.is_stale and (old.module, old.functions) == (module, functions):
            return old.values
        self.end(board.name)
        if not functions:
            return []
        new = self._applied[board.name] = _Applied(board, module, functions, board.fingerprint.boot_id)
        try:
            for function in functions:
                new.values.append(self._enter(new, function))
        except BaseException:
            self.end(board.name)
            raise
        new.boot_id = board.fingerprint.boot_id  # a set-up may reboot the board
        return new.values

    def renew(self, board: Board) -> None:
        """After a reboot within a test."""
        if not self.is_running and (applied := self._applied.get(board.name)) and applied.is_stale:
            self.apply(board, applied.module, applied.functions)

    @contextmanager
    def suspended(self, name: str) -> Iterator[None]:
        """Undoes the board's set-ups, and makes them again after the block."""
        applied = self._applied.get(name)
        self.end(name)
        yield
        if applied is not None:
            self.apply(applied.board, applied.module, applied.functions)

    def note_loss(self, name: str) -> None:
        """Its services may have gone with the link, even if it comes back in the same boot."""
        if name in self._applied:
            self._applied[name].was_lost = True

    def end(self, name: str) -> None:
        """A failure is kept for `end_module`, since the present test may have nothing to do with it."""
        if (applied := self._applied.pop(name, None)) is None:
            return
        try:
            with self._running():
                applied.undoing.close()
        except Exception as error:  # the user's code
            message = f"{applied} was not undone: {_cause(error)}"
            # After a reboot, there may be nothing left to stop.
            if applied.board.access.is_lost or isinstance(error, LockLost | LinkLost):
                self.warnings.append(message)
            elif not applied.is_stale:
                self._failures.append((applied.module, InvalidMeasurement(message)))

    def end_module(self, module: str) -> None:
        """Raises InvalidMeasurement if any of its set-ups could not be undone."""
        for name in [name for name, applied in self._applied.items() if applied.module == module]:
            self.end(name)
        failures = [failure for owner, failure in self._failures if owner == module]
        self._failures = [each for each in self._failures if each[0] != module]
        if failures:
            raise InvalidMeasurement("\n".join(map(str, failures)))

    def _enter(self, applied: _Applied, function: SetupFunction) -> object:
        board, tunings = applied.board, applied.board.tuner.depth
        subject = f"the set-up {function.__name__} on {board.name}"
        try:
            with self._running():
                if not inspect.isgeneratorfunction(function):
                    return function(board)
                value = applied.undoing.enter_context(contextmanager(function)(board))
        except Exception as error:  # the user's code
            kind = next(
                (each for each in (SoftwareCrash, BoardFault) if isinstance(error, each)), InvalidMeasurement
            )
            raise kind(f"{subject} failed: {_cause(error)}") from error
        if board.tuner.depth > tunings:
            raise InputError(
                f"{subject} tunes the board; write `pytestmark = pytest.mark.hil_tune(...)` instead"
            )
        return value

    @contextmanager
    def _running(self) -> Iterator[None]:
        was_running, self.is_running = self.is_running, True
        try:
            yield
        finally:
            self.is_running = was_running


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, HilbenchError) else repr(error)
