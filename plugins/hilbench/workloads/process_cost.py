"""The cost of a command, or of a process that is already running, with all its descendants."""

import math
import re
from functools import partial
from typing import ClassVar

from pydantic import Field, model_validator
from typing_extensions import Self

from hilbench.errors import InputError, InvalidMeasurement, SoftwareCrash
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.quantity import Quantity
from hilbench.payloads import payload
from hilbench.workloads.base import Interim, Needs, Workload
from hilbench.workloads.cost.census import Census, read_census
from hilbench.workloads.formats import read_output
from hilbench.workloads.formats.perf import scaling_notes
from hilbench.workloads.formats.perf_report import read_report
from hilbench.workloads.outcome import JobOutcome, Outcome
from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.settings import Duration, Positive, amount, whole
from hilbench.workloads.site import Site
from hilbench.workloads.snapshot import NAME_LENGTH, Process, Snapshot
from hilbench.workloads.usage import FAULTS, NEED_EVERY_PROCESS, percent, process_usage, without

_PID_FILE = "../command.pid"  # the jobs' directories lie side by side
_LIVING = r"^([0-9]+) \((.*)\) [^ZX] ([0-9]+) "
_SNAPSHOTS = 60
_COUNTERS = ("task_clock", "context_switches", "cpu_migrations", "page_faults")
_HARDWARE_COUNTERS = ("cycles", "instructions", "branches", "branch_misses")


class ProcessCost(Workload):
    """Measures the CPU time and memory of processes. Give one of `command`, `pid` and `name`."""

    tool: ClassVar[str] = "process"

    duration: Duration
    """The length of the window, in whole seconds."""
    command: str | tuple[str, ...] | None = Field(None, min_length=1)
    """Shell text or a list of arguments. It is started before the window and stopped after it."""
    pid: Positive | None = None
    """Measures the running process with this id."""
    name: str | None = Field(None, min_length=1)
    """Measures every running process with this name."""
    warm_up: Duration = "0.5 s"
    """How long a command runs before the window opens."""
    children_may_end: bool = False
    """Children that were there at the start may end, as those of a shell loop do."""
    perf: bool = True
    """Also counts events with `perf stat`, if the board has perf."""

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        if [self.command, self.pid, self.name].count(None) != 2:
            raise InputError("say what to measure with exactly one of command, pid and name")
        whole(self.duration, "s")
        return self

    def plan(self, board: Site, needs: Needs) -> Plan:
        seconds = whole(self.duration, "s")
        script = f"{board.workdir}/family.sh"
        board.put(payload("cost/family.sh"), script)
        roots, watch = ([], []) if self.command else self._find(board)
        subjects = [str(seconds), *(map(str, roots) if roots else [_PID_FILE])]
        jobs = [self._command_job()] if self.command else []
        jobs.append(Job("census", ["sh", script, "census", *subjects]))
        if self.perf and board.has_tool("perf"):
            jobs.append(
                Job("perf", ["sh", script, "perf", *subjects], any_status=True, keeps_placement=False)
            )
        return Plan(
            jobs,
            seconds,
            warm_up=amount(self.warm_up, "s") if self.command else 0,
            watch=watch,
            snapshot_every=math.ceil(seconds / _SNAPSHOTS),
        )

    def evaluate(self, outcome: Outcome) -> Measurement:
        usage, census = self._usage(outcome), read_census(outcome.jobs["census"].text())
        unseen = census.members - {process.id for process in self._members(outcome, outcome.window.after)}
        usage = _with_census(usage, census, complete=not unseen)
        return self._with_perf(usage, outcome.jobs.get("perf"))

    def interim(self) -> Interim:
        return Interim(self._usage, self.evaluate)

    def _members(self, outcome: Outcome, snapshot: Snapshot) -> list[Process]:
        if self.command:
            return outcome.jobs["command"].processes(snapshot)
        return [process for process in snapshot.processes if process.id in outcome.plan.watch]

    def _usage(self, outcome: Outcome) -> Measurement:
        """As far as the snapshots tell."""
        window, members = outcome.window, partial(self._members, outcome)
        present = {str(process.id) for process in members(window.before)}
        if dead := [
            root for root in outcome.jobs["census"].job.argv[4:] if root not in {*present, _PID_FILE}
        ]:
            raise SoftwareCrash(f"process {dead[0]} died before the window opened")
        return process_usage(window, members, tool=self.tool, children_may_end=self.children_may_end)

    def _command_job(self) -> Job:
        # What it prints could fill the board's memory; its errors are kept to explain a death.
        start = f"echo $$ >{_PID_FILE}; exec >/dev/null"
        if isinstance(self.command, str):
            argv = ["sh", "-c", f"{start}; {self.command}"]
        else:
            argv = ["sh", "-c", f'{start} "$@"', "sh", *(self.command or ())]
        return Job(
            "command",
            argv,
            background=True,
            ready=f"test -s {_PID_FILE}",
            under_test=True,
            keeps_placement=False,
        )

    def _find(self, board: Site) -> tuple[list[int], list[int]]:
        """The processes asked for, and the same with their descendants."""
        listing = board.run(f"grep -hsoE '{_LIVING}' /proc/[0-9]*/stat", check=False).stdout
        table = [(int(pid), name, int(parent)) for pid, name, parent in re.findall(f"(?m){_LIVING}", listing)]
        wanted = self.name and self.name.encode()[:NAME_LENGTH].decode(errors="backslashreplace")
        matches = {pid: parent for pid, name, parent in table if pid == self.pid or name == wanted}
        if not matches:
            subject = f"named {self.name!r}" if self.name else f"with the id {self.pid}"
            raise InvalidMeasurement(f"no process {subject} is running on {board.name}; start it first")
        family = set(matches)
        while children := {pid for pid, _, parent in table if parent in family} - family:
            family |= children
        return sorted(pid for pid, parent in matches.items() if parent not in family), sorted(family)

    def _with_perf(self, usage: Measurement, job: JobOutcome | None) -> Measurement:
        names = [f"perf.{name}" for name in (*_COUNTERS, *_HARDWARE_COUNTERS)]
        if job is None:
            return without(usage, names, "the board has no perf" if self.perf else "perf is switched off")
        try:
            counted = read_output("perf", job.files.get("stdout", b""))
        except InvalidMeasurement as error:
            cause = job.last_words() if job.status else error
            return without(usage, names, f"perf gave no counts: {cause}")
        if job.status or counted.faults:
            return without(usage, names, f"perf failed: {job.last_words()}")
        values = usage.values | {n: value for n, value in counted.values.items() if n.startswith("perf.")}
        unavailable = {
            **dict.fromkeys(names, "perf did not count it"),
            **{name: reason for name, reason in counted.unavailable.items() if name.startswith("perf.")},
            **usage.unavailable,
        }
        # perf follows even the children that nobody waits for.
        if (cpu := counted.values.get("cpu")) and cpu.value >= values.get("cpu", cpu).value:
            values["cpu"] = percent(cpu.value, 100)
        missing = {name: reason for name, reason in unavailable.items() if name not in values}
        notes = scaling_notes(read_report(job.text().splitlines(keepends=True)))
        return usage.replace(values=values, unavailable=missing).with_notes(*notes)


def _with_census(usage: Measurement, census: Census, *, complete: bool) -> Measurement:
    if census.children_ended or not complete:
        reason = "children came or went within the window, and /proc keeps only their CPU time and faults"
        usage = without(usage, NEED_EVERY_PROCESS, reason)
    if census.discarding:
        reason = (
            f"{census.discarding[0]} ignores SIGCHLD, so /proc forgets its children when they end; "
            "use perf's figures, or limit each process"
        )
        return without(usage, ("cpu", *FAULTS, *NEED_EVERY_PROCESS), reason)
    if "cpu" not in usage.values or min(census.minor_faults, census.major_faults) < 0:
        return without(usage, FAULTS, "a child ended that no measured process waited for")
    values = usage.values | {
        "cpu": max(usage.values["cpu"], percent(census.cpu_time, census.seconds), key=lambda q: q.value),
        "faults.minor": Quantity(value=census.minor_faults),
        "faults.major": Quantity(value=census.major_faults),
    }
    return usage.replace(
        values=values, unavailable={n: why for n, why in usage.unavailable.items() if n not in values}
    )
