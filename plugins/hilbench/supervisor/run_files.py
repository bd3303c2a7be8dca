"""Writes a plan out as the files that the supervisor reads."""

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence

from hilbench.errors import InputError
from hilbench.link.output_limit import most_bytes
from hilbench.supervisor.chain import Chain
from hilbench.workloads.plan import Job, Plan

_NAME = re.compile(r"[A-Za-z0-9][\w-]*", re.ASCII)
_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_RESTORE_CPUS = '[ ! -e allowed ] || { read -r cpus <allowed && taskset -p "$cpus" $$ >/dev/null; } || exit\n'
_GAUGE_READINGS = 120
_MASK_BITS = 32  # start.sh looks for a spare CPU among the first of them


def job_deadline(plan: Plan) -> float:
    """Seconds after which a measuring job is killed."""
    return plan.seconds * (3 if plan.open_ended else 1.05) + 30


def run_deadline(plan: Plan, jobs: Sequence[Job]) -> float:
    """Seconds after which a whole run ends itself, whatever became of the host."""
    return sum(job.ready_timeout for job in jobs if job.background) + plan.warm_up + job_deadline(plan) + 5


def check_jobs(jobs: Sequence[Job]) -> None:
    names = [job.name for job in jobs]
    for job in jobs:
        if not _NAME.fullmatch(job.name) or names.count(job.name) > 1:
            raise InputError(f"the job name {job.name!r} must be unique, and only letters, digits, - and _")
        if isinstance(job.argv, str) or not job.argv:
            raise InputError(f"job {job.name} needs its command as a list of arguments, not {job.argv!r}")
        if job.on is not None and not job.background:
            raise InputError(f"job {job.name} is on a peer, so it must be a background job")
        for variable in job.env:
            if not _VARIABLE.fullmatch(variable):
                raise InputError(f"{variable!r} is not a name for an environment variable")


def command_line(job: Job) -> str:
    return shlex.join([*(f"{name}={value}" for name, value in job.env.items()), *map(str, job.argv)])


def job_files(jobs: Sequence[Job], *, background: bool = True) -> list[str]:
    """What the jobs write, from the run's folder."""
    return [
        f"{number}/{name}"
        for number, job in enumerate(jobs)
        for name in ("stdout", "stderr", *job.outputs)
        if background or not job.background
    ]


def most_output(jobs: Sequence[Job]) -> int:
    """Bytes that the host takes from a run, or from one window of it."""
    return most_bytes() + sum(job.extra_output for job in jobs)


def run_files(
    run_id: str,
    plan: Plan,
    jobs: Sequence[Job],
    deadline: float,
    others: Mapping[str, object],
    *,
    held: bool,
    chain: Chain | None,
) -> dict[str, str]:
    """A held window has no length: the host closes it. `others` are further variables for the supervisor."""

    def numbers(*, background: bool) -> str:
        return " ".join(str(number) for number, job in enumerate(jobs) if job.background == background)

    # Late enough for a tool to have set its threads up, and well before a short run's end.
    early = min(2.0, plan.seconds / (4 if plan.open_ended else 2))
    cut_every = plan.seconds / chain.count if chain and chain.is_continuous else 0
    # A window's ends are snapshots too.
    snapshot_every = 0 if 0 < cut_every <= (plan.snapshot_every or 0) else plan.snapshot_every or 0
    variables: dict[str, object] = {
        **others,
        "run": run_id,
        "most_output": most_output(jobs),
        "windows": 0 if chain is None else chain.count,
        "shortest": 0 if chain is None or held else int(chain.parts[-1].plan.seconds / (1 + plan.open_ended)),
        "cut_every": _milliseconds(cut_every),
        **_output_variables(jobs, is_continuous=cut_every > 0),
        "background": numbers(background=True),
        "measuring": numbers(background=False),
        "any_status": " ".join(str(number) for number, job in enumerate(jobs) if job.any_status),
        "watch": "" if held else " ".join(str(int(pid)) for pid in plan.watch),
        "warm_up": 0 if held else _milliseconds(plan.warm_up),
        "length": -1 if held else _milliseconds(plan.seconds),
        "first_snapshot": _milliseconds(snapshot_every or (0 if held else early)),
        "snapshot_every": _milliseconds(snapshot_every),
        "gauge_every": f"{plan.seconds / _GAUGE_READINGS:.2f}",
        "job_deadline": _milliseconds(job_deadline(plan)),
        "deadline": _milliseconds(deadline),
    }
    files = {}
    scratch = []
    for number, job in enumerate(jobs):
        variables[f"notable_{number}"] = job.notable
        variables[f"signal_{number}"] = job.stop_signal
        variables[f"processes_{number}"] = job.ready_processes
        variables[f"patience_{number}"] = _milliseconds(job.ready_timeout)
        exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in job.env.items())
        enter = f"cd ./{number}"
        if job.scratch is not None:
            scratch.append(f"{job.scratch}/hilbench-{run_id}.{number}")
            complaint = shlex.quote(f"{job.scratch} must be a folder that this login can write to")
            enter = f"cd {shlex.quote(scratch[-1])} 2>/dev/null || ! echo {complaint} >&2"
        files[f"{number}.sh"] = (
            f"{'' if job.auxiliary else _RESTORE_CPUS}true >{number}.placed\n{enter} || exit\n"
            f"export HILBENCH_JOB={run_id}.{number}\n{exports}"
            f"{_later_windows(job, chain)}exec {shlex.join(map(str, job.argv))}\n"
        )
        if job.ready is not None:
            files[f"{number}.ready"] = exports + job.ready + "\n"
    files["measured.mask"] = f"{sum(1 << cpu for cpu in set(plan.cpus) if cpu < _MASK_BITS)}\n"
    files["scratch"] = "".join(f"{directory}\n" for directory in scratch)
    files["plan"] = "".join(f"{name}={shlex.quote(str(value))}\n" for name, value in variables.items())
    return files


def _output_variables(jobs: Sequence[Job], *, is_continuous: bool) -> dict[str, str]:
    """What becomes of the jobs' files at the end of each window."""
    files: dict[str, list[str]] = {"streams": [], "progress": [], "logs": []}
    for number, job in enumerate(jobs):
        if is_continuous:
            files["streams"] += [f"{number}/{name}" for name in job.streams]
            files["progress"] += [f"{number}/{name}" for name in job.progress]
        if is_continuous or job.background:
            logs = (posixpath.normpath(f"{number}/{name}") for name in job.logs if name not in job.streams)
            files["logs"] += [path for path in logs if path not in files["logs"]]
    sent = [path for paths in files.values() for path in paths if path[0].isdigit()]
    files["window_files"] = sent if is_continuous else ["reading", *job_files(jobs, background=False)]
    return {variable: " ".join(names) for variable, names in files.items()}


def _later_windows(job: Job, chain: Chain | None) -> str:
    """Shell text that starts the job as the chain's later parts have it."""
    lines, before = [], 0
    for part in chain.parts if chain else ():
        for own in part.plan.jobs:
            if before and own.name == job.name:
                lines.append(
                    f'[ "$HILBENCH_WINDOW" -le {before} ] || exec {shlex.join(map(str, own.argv))}\n'
                )
        before += part.count
    return "".join(reversed(lines))


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
