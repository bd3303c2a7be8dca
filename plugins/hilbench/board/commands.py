"""Runs one command on a board, and kills it with all that it started if it takes too long."""

import secrets
import shlex
import signal
from collections.abc import Sequence
from contextlib import suppress

from hilbench.board.shell import BoardShell
from hilbench.errors import BoardFault, CommandFailed, SoftwareCrash
from hilbench.link.output_limit import TooMuchOutput, oversized_reply
from hilbench.link.protocol import CommandTimeout, LinkLost
from hilbench.workloads.site import Completed

CRASH_STATUSES = {
    128 + signal.Signals[f"SIG{name}"] for name in ("SEGV", "ABRT", "BUS", "ILL", "FPE", "TRAP")
}


class CommandCrashed(CommandFailed, SoftwareCrash):
    """Its status is that of a program that crashed."""


def run(board: BoardShell, command: str | Sequence[str], *, timeout: float, check: bool) -> Completed:
    text = command if isinstance(command, str) else shlex.join(map(str, command))
    mark = secrets.token_hex(8)
    try:
        reply = board.link.run(f"HILBENCH_RUN={mark} sh -c {shlex.quote(text)}", timeout)
    except (CommandTimeout, TooMuchOutput, KeyboardInterrupt) as error:
        with suppress(BoardFault):
            board.link.run(
                f". {shlex.quote(board.scripts)}/common.sh; kill_all marked HILBENCH_RUN={mark}", 5
            )
        if isinstance(error, CommandTimeout):
            raise CommandTimeout(f"`{text}` on {board.name} gave {error}; raise its timeout") from None
        if isinstance(error, TooMuchOutput):
            raise oversized_reply(f"`{text}` on {board.name}") from None
        raise
    except LinkLost as error:
        raise LinkLost(f"{board.name} was lost during `{text}`: {error}") from None
    if check and reply.status != 0:
        raise (CommandCrashed if reply.status in CRASH_STATUSES else CommandFailed)(
            f"`{text}` on {board.name} exited with status {reply.status}: {reply.complaint}"
        )
    stdout, stderr = (data.decode(errors="backslashreplace") for data in (reply.stdout, reply.stderr))
    return Completed(reply.status, stdout, stderr)
