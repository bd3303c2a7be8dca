"""The checks that every run must pass, whatever its workload."""

import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from hilbench.board.board import Board
from hilbench.board.commands import CRASH_STATUSES
from hilbench.errors import BoardFault, InvalidMeasurement, SoftwareCrash
from hilbench.experiment import health
from hilbench.measurement.measurement import Check, Unobserved
from hilbench.measurement.record import Fingerprint
from hilbench.supervisor.run_log import RunLog, parse_health
from hilbench.supervisor.transcript import Transcript
from hilbench.supervisor.watch import Watch
from hilbench.workloads.outcome import JobOutcome, Window
from hilbench.workloads.plan import Job, Plan

FULL_LENGTH = "full length"
_CLOCK_STEP = 0.02  # /proc/uptime counts hundredths, and is read twice


def require_complete(
    run: Transcript, explain: Callable[[JobOutcome], str | None], loads: Sequence[str]
) -> list[Check]:
    """Raises InvalidMeasurement unless every job started, lived and ended as planned."""
    board, log = run.board, run.log
    outcomes = run.outcomes()
    for outcome, entry in zip(outcomes, log.jobs, strict=True):
        if entry.overdue:
            raise (SoftwareCrash if outcome.job.under_test else InvalidMeasurement)(
                f"{outcome.job.name} on {board.name} was still running after {entry.seconds:.0f} s"
                f" and was killed: {outcome.last_words()}"
            )
    if "tied" in log.remarks and log.ending in ("abort", None):
        raise BoardFault(_ended_with_login(board))
    if log.culprit is not None:
        job, status = run.jobs[log.culprit], outcomes[log.culprit].status
        is_crash = job.under_test or (status in CRASH_STATUSES and job.name not in loads)
        error = SoftwareCrash if is_crash else InvalidMeasurement
        raise error(_blame(run, log.culprit, explain, loads))
    if log.ending != "complete" or not log.done:
        raise BoardFault(_why_it_ended(run))
    if log.survivors:
        raise BoardFault(f"a process of the measurement on {board.name} cannot be killed; is a device stuck?")
    background = [job.name for job in run.jobs if job.background]
    checks = [Check(name="same boot", passed=True, detail=f"{board.name} stayed in boot {log.boot_id}")]
    if background:
        detail = f"{', '.join(background)} on {board.name}: ready before the window, alive after it"
        checks.append(Check(name="background jobs", passed=True, detail=detail))
    return checks


def board_health(
    run: Transcript, window: Window, watch: Watch | None, tuned: Mapping[str, str]
) -> tuple[Fingerprint, list[Check | Unobserved], list[str]]:
    """For a complete run: the board as it was in the window, and the checks and notes on it."""
    board, log, kernel_log = run.board, run.log, run.text("kernel.log")
    readings = parse_health(run.text("health") or "")
    readings[1:1] = [readings[0] | {path: text} for path, text in (watch.values if watch else ())]
    checks = health.checks(
        readings,
        kernel_log,
        log_advice=board.kernel_log_advice,
        throttled_by=log.remarks.get("throttled"),
        zone=board.cpu_zone,
        tuned=tuned,
    )
    ours = {process.id for snapshot in window.snapshots for process in snapshot.processes}
    times = (run.text("times.before") or "", run.text("times.after") or "")
    notes = [
        *board.tuner.notes,
        *health.kernel_notes(kernel_log),
        *health.governor_notes(readings, tuned),
        *health.other_process_notes(*times, window.seconds, {*ours, log.supervisor}),
    ]
    if "cooled" in log.remarks:
        notes.append(f"waited {log.remarks['cooled']} s for the board to cool")
    if "unpinned" in log.remarks:
        notes.append("hilbench's own processes may have run on a measured CPU; install taskset on the board")
    seen = {**health.conditions(readings), "tuning": dict(tuned), "tools": tool_versions(board, run.jobs)}
    return board.fingerprint.model_copy(update=seen), checks, notes


def tool_versions(board: Board, jobs: Sequence[Job]) -> dict[str, str]:
    words = {str(word) for job in jobs for word in job.argv}
    asked = {name: tool.version for name, tool in board.tools.items() if tool.path in words and tool.version}
    return asked | {name: version for job in reversed(jobs) for name, version in job.versions.items()}


def window_length(plan: Plan, outcomes: Sequence[JobOutcome], seconds: float) -> list[Check]:
    """Tools exit with status 0 when they are stopped, so only the clock tells."""
    if plan.open_ended:
        return []
    measuring = [outcome for outcome in outcomes if not outcome.job.background]
    longest = max(measuring, key=lambda outcome: outcome.seconds, default=None)
    name, lasted = ("the window", seconds) if longest is None else (longest.job.name, longest.seconds)
    passed = lasted + _CLOCK_STEP >= plan.seconds
    detail = f"{name} ran for {lasted:.2f} s of {plan.seconds:g} s"
    if not passed:
        detail = f"the run was cut short: {detail}; something stopped it early"
    return [Check(name=FULL_LENGTH, passed=passed, detail=detail)]


def _blame(
    run: Transcript, number: int, explain: Callable[[JobOutcome], str | None], loads: Sequence[str]
) -> str:
    board, culprit = run.board, run.outcomes()[number]
    is_load = culprit.job.name in loads
    cause = (None if is_load else explain(culprit)) or culprit.last_words()
    if "SCHED_FIFO" in cause:
        cause = ". ".join(filter(None, (cause.rstrip(".") + board.privilege_advice, board.virtual_advice)))
    if oom := health.oom_kill(run.text("kernel.log") or ""):
        cause += f"; the board ran out of memory ({oom})"
    subject = f"the load {culprit.job.name}" if is_load else culprit.job.name
    return f"{subject} on {board.name} {_mishap(run.log, number, culprit)}: {cause}"


def _why_it_ended(run: Transcript) -> str:
    board, log = run.board, run.log
    if log.ending == "hot":
        degrees = int(log.remarks.get("heat", 0)) / 1000
        state = f"{degrees:g} °C" if degrees else "it is throttled"
        return (
            f"{board.name} did not cool down within {board.cool_timeout} s ({state});"
            " cool it, or raise the option 'cool_timeout'"
        )
    why = {"abort": "was ended by another run on the same board", "deadline": "missed its deadline"}
    errors = (run.text("errors") or "").strip()[-300:]
    unknown = f"broke off: its supervisor was killed, or {board.workdir} is full. {errors}".strip()
    return f"the measurement on {board.name} {why.get(log.ending or '', unknown)}"


def _ended_with_login(board: Board) -> str:
    return (
        f"the measurement on {board.name} ended with its login, because logind has KillUserProcesses=yes"
        f" and only root can start a job outside the login{board.privilege_advice}"
    )


def _mishap(log: RunLog, number: int, outcome: JobOutcome) -> str:
    if log.ending == "unready":
        return f"failed to start: it was not ready within {outcome.job.ready_timeout} s"
    how = _ending(outcome.status)
    if log.ending == "failed":
        return f"failed after {outcome.seconds:.1f} s ({how})"
    ended, opened = log.jobs[number].ended, log.opened
    if opened is None or ended is None:
        return f"failed to start ({how})"
    return f"died {max(ended - opened, 0):.1f} s into the measurement ({how})"


def _ending(status: int | None) -> str:
    if status is not None and status > 128:
        with suppress(ValueError):
            return f"killed by {signal.Signals(status - 128).name}"
    return "not found" if status == 127 else f"exit status {status}"
