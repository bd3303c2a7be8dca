"""Reads the lines of /proc that the supervisor logs for a snapshot."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from hilbench.workloads.snapshot import Core, Process, Snapshot, Thread
from hilbench.workloads.thread_span import parse_cpus

_TICKS_PER_SECOND = 100  # USER_HZ: the same on every architecture that boards have
POLICIES = {0: "other", 1: "fifo", 2: "rr", 3: "batch", 5: "idle", 6: "deadline"}
_LINE = re.compile(r"/proc/(\d+)(?:/task/(\d+))?/(stat|status|environ|io):(.*)")
_INTERFACE = re.compile(r"/proc/net/dev: *([^ :]+): *(\d+) ")
_STAT = re.compile(r"\d+ \((.*)\) (\S)((?: -?\d+){38,}) ?")


class _Stat:
    def __init__(self, match: re.Match[str]) -> None:
        self.name, self.state = match[1], match[2]
        self._numbers = match[3].split()

    def field(self, number: int) -> int:
        """Numbered as in proc(5)."""
        return int(self._numbers[number - 4])

    def seconds(self, *numbers: int) -> float:
        return sum(map(self.field, numbers)) / _TICKS_PER_SECOND


def parse_snapshot(noted: float, lines: Iterable[str], sessions: Mapping[int, int]) -> Snapshot:
    """`sessions` gives each job's session by the job's number: a process that left it still belongs to it."""
    uptime, cores = noted, {}
    processes: dict[int, _Stat] = {}
    threads: defaultdict[int, dict[int, _Stat]] = defaultdict(dict)
    statuses: defaultdict[int, dict[str, str]] = defaultdict(dict)
    jobs: dict[int, int] = {}
    read: dict[int, int] = {}
    received: dict[str, int] = {}
    for line in lines:
        if line.startswith("/proc/uptime:"):
            uptime = float(line.partition(":")[2].split()[0])
        elif line.startswith("/proc/stat:cpu"):
            number, *ticks = map(int, line.removeprefix("/proc/stat:cpu").split())
            cores[number] = _core(ticks)
        elif match := _INTERFACE.match(line):
            received[match[1]] = int(match[2])
        elif match := _LINE.fullmatch(line):
            pid, task, kind, text = int(match[1]), match[2], match[3], match[4]
            if kind == "environ":
                jobs[pid] = int(text.rpartition(".")[2])
            elif kind == "io":
                read[pid] = int(text.rpartition(" ")[2])
            elif kind == "status":
                key, _, value = text.partition(":")
                statuses[int(task)][key] = value.strip()
            elif stat := _STAT.fullmatch(text):
                (threads[pid] if task else processes)[int(task or pid)] = _Stat(stat)
    return Snapshot(
        uptime,
        cores,
        tuple(
            _process(pid, stat, sessions.get(jobs.get(pid, -1), stat.field(6)), threads[pid], statuses, read)
            for pid, stat in processes.items()
            if stat.state not in "ZX"
        ),
        received,
    )


def _core(ticks: list[int]) -> Core:
    user, nice, system, idle, iowait, irq, softirq, steal = (count / _TICKS_PER_SECOND for count in ticks[:8])
    return Core(user + nice, system, idle, iowait, irq, softirq, steal)


def _process(
    pid: int,
    stat: _Stat,
    session: int,
    threads: Mapping[int, _Stat],
    statuses: Mapping[int, Mapping[str, str]],
    read: Mapping[int, int],
) -> Process:
    def memory(key: str) -> int:
        return int(statuses[pid].get(key, "0").split()[0]) * 1024

    return Process(
        id=pid,
        name=stat.name,
        state=stat.state,
        parent=stat.field(4),
        session=session,
        started=stat.seconds(22),
        user=stat.seconds(14),
        system=stat.seconds(15),
        reaped=stat.seconds(16, 17),
        minor_faults=stat.field(10),
        major_faults=stat.field(12),
        rss=memory("VmRSS"),
        rss_peak=memory("VmHWM"),
        # A thread without a status ended between the two reads.
        threads=tuple(_thread(tid, threads[tid], statuses[tid]) for tid in sorted(threads) if statuses[tid]),
        bytes_read=read.get(pid),
    )


def _thread(tid: int, stat: _Stat, status: Mapping[str, str]) -> Thread:
    return Thread(
        id=tid,
        name=stat.name,
        state=stat.state,
        user=stat.seconds(14),
        system=stat.seconds(15),
        policy=POLICIES.get(stat.field(41), "unknown"),
        priority=stat.field(40),
        cpus=parse_cpus(status.get("Cpus_allowed_list", "")),
        voluntary_switches=int(status.get("voluntary_ctxt_switches", 0)),
        forced_switches=int(status.get("nonvoluntary_ctxt_switches", 0)),
    )
