"""Brings a board to one of its systems, and proves that it runs."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

from hilbench.board.board import Board
from hilbench.board.reboot import require_may_reboot
from hilbench.board.recognition import differences
from hilbench.board.switching import way_back
from hilbench.board.switching.candidate import candidate_crash, is_answering
from hilbench.board.switching.install import install
from hilbench.errors import (
    BoardFault,
    CommandFailed,
    HilbenchError,
    InputError,
    InvalidMeasurement,
    SoftwareCrash,
)
from hilbench.link.text_blocks import checksum
from hilbench.target.systems import System

_TRIES = 2


class Switcher:
    def __init__(self, board: Board, base: Path) -> None:
        """`base` is the folder of the place file."""
        self._board = board
        self._connection = board.connection
        self._base = base
        self._systems = board.settings.systems
        self._installed: set[str] = set()
        self._proven: tuple[str, str] | None = None
        self._failures: Counter[str] = Counter()
        self._last_failure: dict[str, tuple[type[InvalidMeasurement], str]] = {}

    def reach(self, name: str) -> None:
        """Raises InvalidMeasurement unless the board ends up on that system.

        It is a SoftwareCrash for a candidate that does not boot, or that has crashed since the last test.
        """
        system = self._systems[name]
        was_running = self._proven is not None and not self._connection.is_lost
        if was_running and (crash := candidate_crash(self._board)):
            raise SoftwareCrash(f"before this test, {crash}")
        # A candidate gets one try: each would cost two boots.
        if self._failures[name] >= (1 if system.fallback else _TRIES):
            kind, message = self._last_failure[name]
            raise kind(message)
        self._label(None)
        try:
            self._reach(name, system)
        except (InvalidMeasurement, CommandFailed, InputError) as error:
            self._proven = None
            self._failures[name] += 1
            kind = SoftwareCrash if isinstance(error, SoftwareCrash) else InvalidMeasurement
            is_refused = isinstance(error, way_back.SwitchRefused)
            outcome = ". The switch was not begun." if is_refused else self._fall_back(system)
            message = f"cannot run the system {name}: {error}{outcome}"
            self._last_failure[name] = kind, message
            raise kind(message) from None
        self._failures[name] = 0

    def _reach(self, name: str, system: System, *, is_fallback: bool = False) -> None:
        afresh = is_fallback
        if system.install and name not in self._installed:
            require_may_reboot(self._board)
            way_back.check(self._board, name, before_install=True)
            install(self._board, self._base, system)
            self._connection.sync()
            self._installed.add(name)
            afresh = True
        if afresh or not self._is_running(name, system):
            require_may_reboot(self._board)
            if not is_fallback:
                way_back.check(self._board, name)
            self._boot(name, system)
        board = self._board
        thorough = self._proven != (name, board.fingerprint.boot_id)
        wrong = list(differences(board, system.expect, self._base if thorough else None))
        if thorough and not system.expect.names_a_build:
            # A candidate's files stay on the disk, so only its kernel's own marks show that it runs.
            running = (other for other in self._fitting() if other in self._installed)
            marked = (
                o for o in running if self._systems[o].expect.release or self._systems[o].expect.build_id
            )
            wrong += [f"it is the build of {other}" for other in marked]
        if wrong:
            # A kernel that panics as it starts may reset the board, which then boots its default one.
            kind = SoftwareCrash if system.is_candidate else InvalidMeasurement
            raise kind(f"{board.name} runs something else: {'; '.join(wrong)}")
        self._proven = (name, board.fingerprint.boot_id)
        self._label(name)

    def _is_running(self, name: str, system: System) -> bool:
        may_reboot = self._board.settings.may_reboot
        # A board that is not up yet would boot its default system first, for nothing.
        if system.uboot is not None and may_reboot and self._connection.needs_boot:
            return False
        self._board.prepare()
        if self._board.booted_as is not None:
            fits = not any(differences(self._board, system.expect, None))
            return fits and self._board.booted_as == _stamp(name, system)
        # Someone else booted it. Yesterday's candidate would look just like the system that it was made from.
        may_be_a_candidate = any(each.install for each in self._systems.values())
        if system.after_boot or (may_reboot and may_be_a_candidate and not system.expect.names_a_build):
            return False
        fitting = self._fitting()
        return fitting == [name] or (name in fitting and system.uboot is None and system.commands is None)

    def _fitting(self) -> list[str]:
        """The systems whose descriptions fit the board, less any candidate that is not installed yet."""
        return [
            name
            for name, system in self._systems.items()
            if (not system.install or name in self._installed)
            and not any(differences(self._board, system.expect, self._base))
        ]

    def _boot(self, name: str, system: System) -> None:
        board, self._proven = self._board, None
        if system.uboot is None:
            board.prepare()
            for command in system.commands or ():
                board.run(command, timeout=600)
        elif self._connection.target_drivers.power is None:
            self._connection.bring_up()  # a board that was dead before is not the new system's fault
        has_started = system.uboot is None
        try:
            if system.uboot is None:
                self._connection.reboot()
            else:
                self._connection.boot_through_uboot(system.uboot, board.model)
            has_started = True
            board.prepare()
            if system.after_boot:
                board.remember_boot("unfinished")
                for command in system.after_boot:
                    board.run(command, timeout=600)
                board.prepare()
            board.remember_boot(_stamp(name, system))
        except BoardFault as fault:
            # A fault of the power switch or of U-Boot has their error as its cause. Silence has none.
            has_started = has_started or fault.__cause__ is None
            if system.is_candidate and has_started and self._has_died():
                raise SoftwareCrash(f"the candidate did not boot: {fault}") from None
            raise

    def _has_died(self) -> bool:
        """Rather than lost its power, or answered in a way that the place file does not allow."""
        self._connection.idle()  # raises if the board has become someone else's
        return not is_answering(self._connection) and self._connection.is_powered() is not False

    def _fall_back(self, system: System) -> str:
        if system.fallback is None:
            return ""
        with suppress(HilbenchError):
            self._reach(system.fallback, self._systems[system.fallback], is_fallback=True)
            return f". The board is back on {system.fallback}."
        return f". The board did not come back on {system.fallback} either, and needs attention."

    def _label(self, name: str | None) -> None:
        self._board.fingerprint = self._board.fingerprint.model_copy(update={"os": name})


def _stamp(name: str, system: System) -> str:
    """It changes with the description, so that an edited system is booted again."""
    return checksum(f"{name} {system.model_dump_json()}".encode())
