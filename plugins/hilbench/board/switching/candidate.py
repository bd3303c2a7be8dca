"""Whether a candidate system crashed while it was in use. That is its own fault, not the lab's."""

from collections.abc import Sequence

from hilbench.board.board import Board
from hilbench.errors import BoardFault, SoftwareCrash
from hilbench.link.protocol import READ_BOOT_ID
from hilbench.measurement.check_names import OOPS, TAINTED_BY_OOPS
from hilbench.measurement.record import Record
from hilbench.target.connection import Connection

_PATIENCE = 10


def candidate_crash(board: Board, records: Sequence[Record] = ()) -> SoftwareCrash | None:
    """After a crash, the next test boots the board again. `records` are those of the present test."""
    name = board.fingerprint.os
    system = board.settings.systems.get(name or "")
    if system is None or not system.is_candidate:
        return None
    checks = (check for record in records if record.board.os == name for check in record.measurement.checks)
    has_oopsed = any(check.name == OOPS and not check.passed for check in checks)
    mishap = "had an oops" if has_oopsed else _mishap(board)
    if mishap is None:
        return None
    board.connection.mark_for_recovery()
    return SoftwareCrash(f"the candidate system {name} {mishap} on {board.name}; see its console log")


def is_answering(connection: Connection) -> bool:
    return _boot_and_taint(connection) is not None


def _mishap(board: Board) -> str | None:
    connection = board.connection
    if connection.was_power_cycled:
        return None
    state = _boot_and_taint(connection)
    if state is None:
        return None if connection.is_powered() is False else "hung or rebooted"
    boot_id, _, taint = state.partition("\n")
    if boot_id != board.fingerprint.boot_id:
        return "rebooted"
    return "had an oops" if taint.isdigit() and int(taint) & TAINTED_BY_OOPS else None


def _boot_and_taint(connection: Connection) -> str | None:
    """None for a board that does not answer. A link that only dropped is made again."""
    if connection.is_lost:
        return None
    command = f"{READ_BOOT_ID}; cat /proc/sys/kernel/tainted"
    try:
        try:
            reply = connection.link.query(command, _PATIENCE)
        except BoardFault:
            connection.relink(_PATIENCE)
            reply = connection.link.query(command, _PATIENCE)
    except BoardFault:
        return None
    return reply.stdout.decode(errors="replace").strip()
