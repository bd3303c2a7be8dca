"""Faults that spoil a measurement for a while and leave no trace, dealt to a virtual board from the host."""

import os
import signal
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

POLICY = "root/sys/devices/system/cpu/cpufreq/policy0"


def begin(fault, lab, is_the_tool):
    """Returns the thread that must live for the fault to last, if any, and the function that ends it.

    Returns None if it is too early, or too late. `is_the_tool` tests a command line.
    """
    with suppress(OSError, StopIteration, IndexError):
        processes = _descendants(lab.pid)
        tool = next(pid for pid in processes if is_the_tool(_command_line(pid)))
        if fault == "freeze_tool":
            return tool, _freeze(tool)
        if fault == "freeze_load":
            board = _namespace(tool)
            workers = [pid for pid in processes if _name(pid) == "stress" and _namespace(pid) == board]
            return None, _freeze(workers[-1])
        if fault == "hang_node":
            os.kill(tool, signal.SIGUSR1)
            return tool, lambda: None
        if fault == "retune":
            return None, _retune(tool)
        thread = max(int(task.name) for task in Path(f"/proc/{tool}/task").iterdir())
        # The tool would undo it, as long as the thread has not taken its place.
        if thread != tool and os.sched_getscheduler(thread) == os.SCHED_FIFO and _is_pinned(thread):
            return thread, _move(thread) if fault == "move" else _demote(thread)
    return None


def _freeze(pid):
    os.kill(pid, signal.SIGSTOP)
    return lambda: os.kill(pid, signal.SIGCONT)


def _move(thread):
    cpus = os.sched_getaffinity(thread)
    os.sched_setaffinity(thread, os.sched_getaffinity(0) - cpus)
    return lambda: os.sched_setaffinity(thread, cpus)


def _demote(thread):
    priority = os.sched_getparam(thread)
    os.sched_setscheduler(thread, os.SCHED_OTHER, os.sched_param(0))
    return lambda: os.sched_setscheduler(thread, os.SCHED_FIFO, priority)


def _retune(tool):
    policy = Path(f"/proc/{tool}/{POLICY}")
    assert (policy / "scaling_driver").read_text() == "hilbench-virtual\n", "this is the host's own cpufreq"
    # It stays open, since the tool may have ended by the time that it is put back.
    governor = (policy / "scaling_governor").open("r+b", buffering=0)

    def write(name):
        governor.truncate(0)
        os.pwrite(governor.fileno(), name, 0)

    def put_back():
        with governor:
            if os.pread(governor.fileno(), 99, 0) == b"powersave\n":
                write(b"performance\n")

    write(b"powersave\n")
    return put_back


def _descendants(ancestor):
    """Only these are ever touched."""
    children = defaultdict(list)
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            children[int(stat.read_bytes().rpartition(b")")[2].split()[1])].append(int(stat.parent.name))
    found = [ancestor]
    for pid in found:
        found += children[pid]
    return sorted(found)


def _command_line(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text(errors="replace").replace("\0", " ")
    return ""


def _name(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/comm").read_text().strip()
    return ""


def _namespace(pid):
    return Path(f"/proc/{pid}/ns/pid").readlink()


def _is_pinned(thread):
    return len(os.sched_getaffinity(thread)) == 1
