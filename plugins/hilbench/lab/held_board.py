"""A board that is used only while it is held, and by one measurement at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import wraps
from typing import Any

from labgrid.driver import ShellDriver

from hilbench.board.machine import Machine
from hilbench.board.result import Result
from hilbench.board.tuning import Tuner, Tuning
from hilbench.errors import BoardFault
from hilbench.experiment.board import Board
from hilbench.target.connection import Connection
from hilbench.target.models import BoardModel


class HeldConnection(Connection):
    """It never logs in to a board that has become someone else's, or touches its power."""

    def __init__(self, require_hold: Callable[[], None], *arguments: Any) -> None:
        super().__init__(*arguments)
        self.loss: str | None = None
        """How the board was last lost, until someone clears it."""
        self._require_hold = require_hold

    def bring_up(self) -> None:
        self._require_hold()
        super().bring_up()

    def boot_through_uboot(self, entry: str | Sequence[str], model: BoardModel) -> None:
        self._require_hold()
        super().boot_through_uboot(entry, model)

    def reboot(self) -> None:
        self._require_hold()
        super().reboot()

    def await_restart(self) -> None:
        self._require_hold()
        super().await_restart()

    def relink(self, patience: float) -> None:
        self._require_hold()
        try:
            super().relink(patience)
        except BoardFault as fault:
            self.loss = str(fault)
            raise

    def condemn(self) -> None:
        self.loss = self.loss or f"{self._name} rebooted or stopped answering during a test"
        super().condemn()

    def idle(self) -> None:
        self._require_hold()
        super().idle()

    def call_it(self, name: str) -> None:
        """In faults, which must tell a person which board of a pool to look at."""
        self._name = name

    def leave_running(self) -> None:
        """A strategy's first move is a power cycle, and the board may be in the middle of a paused test."""
        with suppress(BoardFault):
            if self._link is None and not self._condemned and self.is_powered() is not False:
                self._follows_strategy = False

    def disconnect(self) -> None:
        """It types nothing on the console: labgrid's steps belong to the main thread."""
        if self._link is not None and not isinstance(self._driver, ShellDriver):
            with suppress(BoardFault):
                self._link.close()
        self._discard()

    @property
    def is_connected(self) -> bool:
        return self._link is not None


class PausingTuner(Tuner):
    """It can take its tunings back while another test borrows the board, and make them again."""

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._tunings: list[tuple[Tuning, ExitStack]] = []
        self._other_changes = 0

    @property
    def can_pause(self) -> bool:
        return not self._other_changes

    @contextmanager
    def applied(self, tuning: Tuning) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(super().applied(tuning))
            self._tunings.append((tuning, stack))
            try:
                yield
            finally:
                self._tunings.pop()

    @contextmanager
    def journalled(self, undo: str, *, until_reboot: bool) -> Iterator[None]:
        with super().journalled(undo, until_reboot=until_reboot):
            self._other_changes += 1
            try:
                yield
            finally:
                self._other_changes -= 1

    def pause(self) -> None:
        for _, stack in reversed(self._tunings):
            stack.close()

    def resume(self) -> None:
        for tuning, stack in self._tunings:
            stack.enter_context(super().applied(tuning))


class HeldBoard(Board):
    connection: HeldConnection
    tuner: PausingTuner

    def __init__(self, exclusively: Callable[[], AbstractContextManager[None]], *arguments: Any) -> None:
        super().__init__(*arguments)
        self.tuner = PausingTuner(self)
        self.has_measured = False
        self._exclusively = exclusively

    @wraps(Board.measure)
    def measure(self, *arguments: Any, **settings: Any) -> Result:
        __tracebackhide__ = True
        with ExitStack() as stack:
            with self._reporting_failure():
                stack.enter_context(self._exclusively())
            result = super().measure(*arguments, **settings)
            with self._reporting_failure():
                stack.close()
        self.has_measured = True
        return result

    def __repr__(self) -> str:
        return f"<Board {self.name}>"
