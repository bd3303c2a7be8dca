"""Reboots that a test asks for. The board comes back on the same system, and tuned as it was."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from hilbench.board.recognition import differences
from hilbench.board.shell import BoardShell
from hilbench.board.tuning import Tuner
from hilbench.errors import BoardFault, InvalidMeasurement
from hilbench.link.protocol import READ_BOOT_ID
from hilbench.target.connection import Connection
from hilbench.target.links import is_active
from hilbench.target.models import BoardModel
from hilbench.target.options import Options
from hilbench.target.systems import System
from hilbench.workloads.boot.trace import BootTrace, SwitchFault


class RebootableBoard(BoardShell, Protocol):
    settings: Options
    tuner: Tuner
    booted_as: str | None

    @property
    def connection(self) -> Connection: ...

    @property
    def model(self) -> BoardModel: ...

    @property
    def target(self) -> Any: ...

    def remember_boot(self, word: str) -> None: ...


@contextmanager
def rebooting(board: RebootableBoard, trace: BootTrace, *, power: bool) -> Iterator[None]:
    """The block runs straight after the login."""
    connection, system = board.connection, _system(board)
    require_may_reboot(board)
    if power and connection.target_drivers.power is None:
        raise InvalidMeasurement(
            f"{board.name} has no power switch; add a labgrid power driver to its target, or give"
            " power=False to use the board's own `reboot`"
        )
    old_boot = board.run(READ_BOOT_ID).stdout
    shells = connection.target_drivers.shells
    trace.login_prompt = shells[0].login_prompt if shells else None
    with connection.power_watch.tracing(trace), connection.not_awaiting_services():
        _restart(board, system, trace, power=power)
    trace.answered = time.monotonic()
    if trace.was_switched_again:
        trace.remarks.append("the strategy switched on more than once, and boot times count from the first")
    trace.console_failed = power and bool(shells) and not is_active(shells[0])
    new_boot = board.link.query(READ_BOOT_ID, 60).stdout.decode()
    if new_boot == old_boot:
        raise SwitchFault(f"{board.name} ran on through the power cycle; is it on another outlet?")
    try:
        yield
    except InvalidMeasurement:
        connection.mark_for_recovery()
        raise
    connection.await_services()
    connection.reactivate_drivers()
    _set_up_after_boot(board, system)
    if board.fingerprint.boot_id != new_boot.strip():
        raise BoardFault(f"{board.name} rebooted again by itself; see its console log")


def follow_power_cycle(board: RebootableBoard) -> None:
    """After the test has cycled the power itself, through labgrid's strategy or its power driver."""
    board.connection.log_in_after_power_cycle()
    _set_up_after_boot(board, _system(board))


def require_may_reboot(board: RebootableBoard) -> None:
    if not board.settings.may_reboot:
        raise InvalidMeasurement(f"{board.name} would have to be rebooted; allow it with --hil-reboot")


def _system(board: RebootableBoard) -> System | None:
    return board.settings.systems.get(board.fingerprint.os or "")


def _restart(board: RebootableBoard, system: System | None, trace: BootTrace, *, power: bool) -> None:
    connection = board.connection
    if not power:
        trace.remarks.append("boot times count from the command `reboot`, so they include the shutdown")
    try:
        if system is not None and system.uboot is not None:
            trace.remarks.append("boot times include the typing of this system's commands into U-Boot")
            connection.boot_through_uboot(system.uboot, board.model, by_command=not power)
        elif power:
            connection.power_cycle()
        else:
            connection.reboot()
    except BoardFault as fault:
        if connection.is_powered() is False:
            raise SwitchFault(f"{board.name} has no power: {fault}") from fault
        raise


def _set_up_after_boot(board: RebootableBoard, system: System | None) -> None:
    """All that the host knew of the last boot is out of date."""
    old_boot, booted_as = board.fingerprint.boot_id, board.booted_as
    board.survey()
    if board.fingerprint.boot_id == old_boot:
        return
    if system is not None:
        _require_system(board, system)
        if booted_as is not None:
            board.remember_boot(booted_as)
    board.tuner.pause()
    board.tuner.resume()


def _require_system(board: RebootableBoard, system: System) -> None:
    name = board.fingerprint.os
    board.fingerprint = board.fingerprint.model_copy(update={"os": None})
    for command in system.after_boot:
        board.run(command, timeout=600)
        board.survey()
    if wrong := list(differences(board, system.expect, Path(board.target.env.config.base))):
        board.connection.mark_for_recovery()
        raise InvalidMeasurement(
            f"{board.name} did not come back on the system {name}: {'; '.join(wrong)}. A system that is"
            " chosen in U-Boot comes back only through board.reboot()"
        )
    board.fingerprint = board.fingerprint.model_copy(update={"os": name})
