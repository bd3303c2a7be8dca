"""Loads made by stress and stress-ng."""

from typing import ClassVar

from pydantic import model_validator
from typing_extensions import Self

from hilbench.errors import InputError
from hilbench.measurement.measurement import Check
from hilbench.workloads.base import Load
from hilbench.workloads.outcome import JobOutcome, Window
from hilbench.workloads.plan import Job
from hilbench.workloads.settings import Count, Size, amount, whole
from hilbench.workloads.site import Site
from hilbench.workloads.snapshot import Snapshot

_MIB = 2**20
_SHORTEST_FAIR_SPAN = 1.0  # in less, a load that shares its CPUs may well show no whole tick of CPU time


class Stress(Load):
    """A load that keeps the CPUs, the memory or the disk busy, with the program `stress`."""

    tool: ClassVar[str] = "stress"

    cpu: Count = 0
    """How many workers spin on a CPU."""
    io: Count = 0
    """How many workers call `sync`."""
    vm: Count = 0
    """How many workers write to memory."""
    vm_bytes: Size = "256 MiB"
    """How much memory each `vm` worker uses."""
    hdd: Count = 0
    """How many workers write files."""
    hdd_bytes: Size = "256 MiB"
    """How much each `hdd` worker writes."""
    directory: str | None = None
    """Where the disk workers write, and so what they wear. By default the target's `scratch`, or /tmp."""

    @model_validator(mode="after")
    def _is_a_load(self) -> Self:
        if not any(self._workers().values()):
            raise InputError("it has no workers and would load nothing; set cpu, io, vm or hdd")
        if self.directory is not None and (not self.directory.startswith("/") or "\n" in self.directory):
            raise InputError(f"directory must be an absolute path, not {self.directory!r}")
        return self

    def fitted(self, board: Site) -> Self:
        """Returns a copy with at most one spinning worker for each CPU of `board`, and half of its memory.

        Files count as memory, since the folder may be a tmpfs. The record shows what was used.
        """
        wanted = self.vm * amount(self.vm_bytes, "B") + self.hdd * amount(self.hdd_bytes, "B")
        scale = board.memory / 2 / wanted if wanted else 1
        changes: dict[str, object] = {"cpu": min(self.cpu, len(board.cpus))}
        if scale < 1:
            for name, size in (("vm_bytes", self.vm_bytes), ("hdd_bytes", self.hdd_bytes)):
                changes[name] = f"{_round_figure(amount(size, 'B') * scale / _MIB)} MiB"
        return self.model_copy(update=changes)

    def job(self, board: Site) -> Job:
        argv = [board.tool(self.tool).path]
        for kind, count in self._workers().items():
            if count:
                argv += [f"--{kind}", str(count)]
        for kind, count, size in (("vm", self.vm, self.vm_bytes), ("hdd", self.hdd, self.hdd_bytes)):
            if count:
                argv += [f"--{kind}-bytes", str(self._size_argument(whole(size, "B"), count))]
        return Job(
            self.tool,
            [*argv, *self._extra_arguments()],
            background=True,
            scratch=(self.directory or str(board.options.get("scratch", "/tmp"))) if self.hdd else None,
            ready_processes=1 + sum(self._workers().values()),
        )

    def verify(self, job: JobOutcome, window: Window) -> list[Check]:
        problem = self._problem(job, window)
        if problem is not None:
            return [Check(name="load at work", passed=False, detail=f"the load {job.job.name} {problem}")]
        used = _cpu_seconds(job, window.after) - _cpu_seconds(job, window.before)
        detail = f"{sum(self._workers().values())} workers of {job.job.name} used {used:.2f} s of CPU"
        return [Check(name="load at work", passed=True, detail=detail)]

    def _problem(self, job: JobOutcome, window: Window) -> str | None:
        # Only the watch can tell a worker that a debugger holds from one that is traced and gets on.
        suspended = "T" if window.threads else "Tt"
        for snapshot in window.snapshots:
            if any(process.state in suspended for process in job.processes(snapshot)):
                return "was suspended during the measurement"
        if _was_woken(job, window):
            return "was suspended for part of the measurement"
        wanted, alive = sum(self._workers().values()), {process.id for process in job.processes(window.after)}
        first = job.processes(window.before)
        # stress-ng's workers may have children of their own, which come and go.
        died = sum(process.parent == job.session and process.id not in alive for process in first)
        if lost := max(died, 1 + wanted - sum(process.id in alive for process in first)):
            return f"lost workers: {lost} of {wanted} died part-way ({job.last_words()})"
        idle = _cpu_seconds(job, window.after) <= _cpu_seconds(job, window.before)
        if idle and (self.cpu or self.vm) and window.seconds >= _SHORTEST_FAIR_SPAN:
            return "got no CPU time during the measurement; leave it a CPU"
        return None

    def _workers(self) -> dict[str, int]:
        return {"cpu": self.cpu, "io": self.io, "vm": self.vm, "hdd": self.hdd}

    def _size_argument(self, each: int, workers: int) -> int:
        return each

    def _extra_arguments(self) -> list[str]:
        return []


class StressNg(Stress):
    """A load that runs stress-ng. It takes the settings of `Stress`, and any other stressor."""

    tool: ClassVar[str] = "stress-ng"

    stressors: dict[str, Count] = {}
    """How many workers each further stressor has, as in `{"switch": 2}`."""

    def _workers(self) -> dict[str, int]:
        return super()._workers() | self.stressors

    def _size_argument(self, each: int, workers: int) -> int:
        """stress-ng shares a size out among its workers."""
        return each * workers

    def _extra_arguments(self) -> list[str]:
        # Left alone, it stops after a day, and carries on in silence when a worker fails or is killed.
        return ["--timeout", "0", "--abort", "--oomable"]


def _round_figure(most: float) -> int:
    """1, 2, 3, 4, 6, 8, 12, ... A new kernel shifts the memory a little, which should not change the load."""
    number = max(1, int(most))
    dropped = max(number.bit_length() - 2, 0)
    return number >> dropped << dropped


def _was_woken(job: JobOutcome, window: Window) -> bool:
    """The first process only waits for its workers. Stopping and resuming any of them wakes it twice."""
    first, last = (
        next((process for process in job.processes(snapshot) if process.id == job.session), None)
        for snapshot in (window.before, window.after)
    )
    if first is None or last is None or first.state != "S" or not (first.threads and last.threads):
        return False
    return last.threads[0].voluntary_switches - first.threads[0].voluntary_switches >= 2


def _cpu_seconds(job: JobOutcome, snapshot: Snapshot) -> float:
    return sum(process.user + process.system + process.reaped for process in job.processes(snapshot))
