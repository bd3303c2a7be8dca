"""Kernel tracing for the length of a measurement, so that a spike can be explained."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from hilbench.board.board import Board

# The rt-tests programs look for it under debugfs, and would mount that themselves and leave it.
_DEBUGFS = "/sys/kernel/debug"
_FOLDER = f"{_DEBUGFS}/tracing"
_SWITCH = f"{_FOLDER}/tracing_on"
_EVENTS = (
    *("sched/sched_switch", "sched/sched_wakeup", "timer/hrtimer_expire_entry", "timer/hrtimer_expire_exit"),
    *(f"irq/{kind}_{end}" for kind in ("irq_handler", "softirq") for end in ("entry", "exit")),
)
_LINES = 2000


@contextmanager
def tracing(board: Board) -> Iterator[bool]:
    """Gives whether the kernel traces. Each change is journalled, read back and undone."""
    with ExitStack() as stack:
        if not _holds(board, f"[ -e {_SWITCH} ] || grep -q ' {_DEBUGFS} ' /proc/mounts"):
            undo = f"! grep -q ' {_DEBUGFS} ' /proc/mounts || umount {_DEBUGFS}"
            stack.enter_context(board.journalled(undo=undo, until_reboot=True))
            _holds(board, f"mount -t debugfs debugfs {_DEBUGFS}")
        files = " ".join([*(f"{_FOLDER}/events/{event}/enable" for event in _EVENTS), _SWITCH])
        listing = board.run(f"grep -sH '^[01]$' {files}", check=False).stdout
        old = dict(line.partition(":")[::2] for line in listing.splitlines())
        if _SWITCH not in old or not _holds(board, f"[ -w {_SWITCH} ]"):
            yield False
            return
        # The switch is journalled even if it is on: the tool turns it off at the spike.
        undo = " && ".join(f"echo {value} >{path}" for path, value in reversed(old.items()))
        stack.enter_context(board.journalled(undo=undo, until_reboot=True))
        yield _holds(board, " && ".join(f"echo 1 >{path} && grep -qx 1 {path}" for path in old))


def frozen_trace(board: Board) -> bytes | None:
    """The last lines before the tool stopped the trace. None if it did not: they would be of a later time."""
    reply = board.link.query(f"grep -qx 0 {_SWITCH} && tail -n {_LINES} {_FOLDER}/trace", 300)
    return reply.stdout if reply.status == 0 else None


def _holds(board: Board, condition: str) -> bool:
    return board.run(condition, check=False).status == 0
