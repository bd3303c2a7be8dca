"""Kernel tracing for the length of a measurement, so that a spike can be explained."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from hilbench.board.board import Board
from hilbench.workloads.base import TRACE_SWITCH

# The rt-tests programs look for it under debugfs, and would mount that themselves and leave it.
_DEBUGFS = "/sys/kernel/debug"
_FOLDER = TRACE_SWITCH.rpartition("/")[0]
_CLOCK = f"{_FOLDER}/trace_clock"
# Without one of these, its time would be blamed on whatever ran before.
_NEEDED = (
    *("sched/sched_switch", "sched/sched_wakeup"),
    *(f"irq/{kind}_{end}" for kind in ("irq_handler", "softirq") for end in ("entry", "exit")),
)
_HELPFUL = (
    *("timer/hrtimer_start", "timer/hrtimer_expire_entry", "timer/hrtimer_expire_exit"),
    *("ipi/ipi_entry", "ipi/ipi_exit"),
)
REAL_TIME_POLICIES = {"1": "FIFO", "2": "RR"}


def can_trace(board: Board) -> bool:
    with _debugfs(board):
        return bool(_switches(board))


@contextmanager
def tracing(board: Board) -> Iterator[bool]:
    """Gives whether the kernel traces. Each change is journalled, read back and undone."""
    with _debugfs(board), ExitStack() as stack:
        if not (old := _switches(board)):
            yield False
            return
        # The switch is journalled even if it is on: the tool turns it off at the spike.
        undo = [f"echo {value} >{path}" for path, value in reversed(old.items())]
        start = [f"echo 1 >{path} && grep -qx 1 {path}" for path in old]
        # On the monotonic clock, a timer's expiry has its place among the events.
        clocks = board.run(f"cat {_CLOCK}", check=False).stdout
        if "mono" in clocks.split() and (clock := re.search(r"\[([\w-]+)\]", clocks)):
            undo.append(f"echo {clock[1]} >{_CLOCK}")
            start.insert(0, f"echo mono >{_CLOCK}")
        stack.enter_context(board.journalled(undo=" && ".join(undo), until_reboot=True))
        # An earlier spike must not be taken for this run's.
        yield _holds(board, " && ".join([f": >{_FOLDER}/trace", *start]))


def frozen_trace(board: Board, lines: int) -> bytes | None:
    """Each CPU's last lines. None if the tool did not stop the trace: they would be of a later time."""
    tails = f'for f in {_FOLDER}/per_cpu/cpu*/trace; do tail -n {lines} "$f"; done'
    reply = board.link.query(f"grep -qx 0 {TRACE_SWITCH} && {tails}", 600)
    return reply.stdout if reply.status == 0 else None


def real_time_policies(board: Board) -> dict[tuple[int, int], str]:
    """`FIFO` or `RR`, by each real-time thread's id and priority."""
    script = r"cat /proc/[0-9]*/task/*/stat 2>/dev/null | sed 's/ (.*) / /' | cut -d ' ' -f 1,39,40"
    rows = re.findall(r"^(\d+) (\d+) ([12])$", board.run(script, check=False).stdout, re.MULTILINE)
    return {(int(thread), int(priority)): REAL_TIME_POLICIES[policy] for thread, priority, policy in rows}


@contextmanager
def _debugfs(board: Board) -> Iterator[None]:
    with ExitStack() as stack:
        if not _holds(board, f"[ -e {TRACE_SWITCH} ] || grep -q ' {_DEBUGFS} ' /proc/mounts"):
            undo = f"! grep -q ' {_DEBUGFS} ' /proc/mounts || umount {_DEBUGFS}"
            stack.enter_context(board.journalled(undo=undo, until_reboot=True))
            _holds(board, f"mount -t debugfs debugfs {_DEBUGFS}")
        yield


def _switches(board: Board) -> dict[str, str]:
    """What each one holds now. Empty if this login cannot trace."""
    needed, helpful = ([f"{_FOLDER}/events/{e}/enable" for e in events] for events in (_NEEDED, _HELPFUL))
    files = " ".join([*needed, *helpful, TRACE_SWITCH])
    listing = board.run(f"[ -w {TRACE_SWITCH} ] && grep -sH '^[01]$' {files}", check=False).stdout
    found = dict(line.partition(":")[::2] for line in listing.splitlines())
    return found if found.keys() >= {*needed, TRACE_SWITCH} else {}


def _holds(board: Board, condition: str) -> bool:
    return board.run(condition, check=False).status == 0
