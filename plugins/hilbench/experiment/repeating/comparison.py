"""`board.compare`, from its arguments to its record."""

import secrets
from collections.abc import Sequence
from contextlib import suppress

from hilbench.board.board import Board
from hilbench.board.requests import ComparisonRequest
from hilbench.budget.change import KnownChange, describe
from hilbench.errors import HilbenchError, InputError, InvalidMeasurement
from hilbench.experiment.listener import Listener, RawOutput
from hilbench.experiment.policy import Policy
from hilbench.experiment.repeating.parts import (
    Collecting,
    PartPolicy,
    Parts,
    parse_argument,
    parse_limits,
    require_side,
)
from hilbench.experiment.repeating.pooling import one_of_each_kind, pool
from hilbench.experiment.repeating.turns import FEWEST_ROUNDS, Turns
from hilbench.measurement.measurement import Measurement, Rounds
from hilbench.measurement.metrics import all_metrics
from hilbench.measurement.names import parse_metric
from hilbench.measurement.quantity import Dimension
from hilbench.measurement.record import Record

_MOST_IN_NOTE = 3
_STEADY = {"name": "board", "os": "system", "kernel": "kernel", "tuning": "tuning", "tools": "software"}
_ENDINGS = {"only": "", "early": ", until it was decided", "last": ", until time was up"}


def compare(
    board: Board, request: ComparisonRequest, policy: Policy, listener: Listener, collecting: Collecting
) -> Record:
    """The candidate's record, over all of its rounds, with the base's inside it."""
    __tracebackhide__ = True
    sides = {"base": request.base, "candidate": request.candidate}
    for side, given in sides.items():
        require_side(f"the {side}", given)
    turns = _turns(request, policy)
    parts = Parts(board, request.load, PartPolicy(policy, request.name, turns.limits), listener, collecting)
    records: dict[str, list[Record]] = {side: [] for side in sides}
    system = board.fingerprint.os

    def measure(side: str, count: int) -> Measurement:
        __tracebackhide__ = True
        records[side].append(parts.measure(f"Round {count}, {side}", sides[side]))
        _require_same_board(side, records[side])
        if side == "candidate" and records[side][-1].board.os == records["base"][0].board.os != system:
            raise InvalidMeasurement(
                f"the candidate ran on {records['base'][0].board.os}, to which the base had switched; call"
                " board.switch_system in both sides, or choose one system for both with hil_systems"
            )
        return records[side][-1].measurement

    rounds = turns.take(measure)
    base, candidate = (_pooled(records[side]) for side in sides)
    every = [record for side in records.values() for record in side]
    length = {"rounds": request.rounds, "time_limit": turns.time_limit}
    record = candidate.model_copy(
        update={
            "name": request.name,
            "started": min(each.started for each in every),
            "board": candidate.board.model_copy(update={"virtual": any(e.board.virtual for e in every)}),
            "settings": {**candidate.settings, "compare": length},
            "base": base,
            "measurement": _together(base.measurement, candidate.measurement, rounds),
        }
    )
    listener.recorded(record, RawOutput())
    return record


def _turns(request: ComparisonRequest, policy: Policy) -> Turns:
    rounds = request.rounds
    if not isinstance(rounds, int) or rounds < FEWEST_ROUNDS:
        raise InputError(f"rounds is {rounds!r}; give {FEWEST_ROUNDS} or more, as one round shows no noise")
    if request.time_limit is None:
        if request.until:
            raise InputError("until needs a time limit, as in time_limit='10 min', or it might never end")
        return Turns(rounds)
    seconds = parse_argument("time_limit", request.time_limit, Dimension.TIME).to("s")
    example = "until='change(latency.mean) < 5 %'"
    if request.until:
        limits = parse_limits(request.until, "until")
        if stray := next((limit for limit in limits if not limit.metric.changed), None):
            raise InputError(f"until: rounds decide only a change, not {str(stray)!r}; write {example}")
        return Turns(rounds, seconds, limits)
    entry = policy.entry(request.name)
    written, in_force = (entry.limits, entry.limits_in_force) if entry else ((), [])
    limits = [limit for limit in dict.fromkeys((*written, *in_force)) if limit.metric.changed]
    if not limits:
        raise InputError(f"time_limit has no limit to decide; pass {example}, or put one in budgets.yaml")
    return Turns(rounds, seconds, limits, waived=[limit for limit in limits if limit not in in_force])


def _require_same_board(side: str, records: Sequence[Record]) -> None:
    """What one side leaves behind, such as its system, would turn the other side into a copy of it."""
    first, last = (each.board.model_dump(include=set(_STEADY)) for each in (records[0], records[-1]))
    for field, word in _STEADY.items():
        if first[field] != last[field]:
            raise InvalidMeasurement(
                f"the {side}'s {word} was {first[field] or 'none'} in round 1, but {last[field] or 'none'} in"
                f" round {len(records)}; let each side set up all that the other one changes"
            )


def _pooled(records: Sequence[Record]) -> Record:
    def total(field: str) -> float | None:
        seconds = [getattr(record, field) for record in records]
        return None if None in seconds else round(sum(seconds), 2)

    return records[-1].model_copy(
        update={
            "id": secrets.token_hex(16),
            "started": records[0].started,
            "seconds": total("seconds"),
            "measured_seconds": total("measured_seconds"),
            "windows": (),
            "measurement": pool([record.measurement for record in records]),
        }
    )


def _together(base: Measurement, candidate: Measurement, rounds: Rounds) -> Measurement:
    """What could not be observed or proven on either side holds for the comparison."""
    of_base = one_of_each_kind([*base.notes, *candidate.notes])
    notes = [*candidate.notes, *(f"base: {note}" for note in of_base if note not in candidate.notes)]
    return candidate.replace(
        rounds=rounds,
        notes=(_headline(candidate, rounds), *notes),
        unproven=base.unproven or candidate.unproven,
    ).with_checks(*base.unobserved)


def _headline(candidate: Measurement, rounds: Rounds) -> str:
    changes: list[str] = []
    for name in all_metrics(candidate):
        metric = parse_metric(name)
        if "[" not in name and metric.statistic in ("mean", None) and len(changes) < _MOST_IN_NOTE:
            with suppress(HilbenchError):
                changes.append(f"{name} {describe(KnownChange.of(rounds, metric).interval)}")
    compared = f"compared in {len(rounds.base)} rounds{_ENDINGS[rounds.look]}"
    return f"{compared}: {', '.join(changes)}" if changes else compared
