"""The record of figures that a test measured itself."""

import secrets
from collections.abc import Iterable, Mapping
from datetime import datetime, timezone

from hilbench.board.board import Board
from hilbench.errors import InputError
from hilbench.experiment.listener import Listener, RawOutput
from hilbench.experiment.policy import Policy
from hilbench.measurement.measurement import Check, Measurement
from hilbench.measurement.own.figures import Given, gather, vetted
from hilbench.measurement.quantity import Quantity, parse_unit
from hilbench.measurement.record import RECORDED, RECORDING, Record

_TOOL = "own figures"
_MOST_NAMED = 8


def record_figures(
    board: Board,
    figures: Mapping[str, object],
    units: Mapping[str, str],
    name: str | None,
    policy: Policy,
    listener: Listener,
) -> Record:
    """Raises InvalidMeasurement, after telling the listener, unless every figure can be used."""
    policy.needs(name)  # it learns the name, for its warnings about the budget file
    record = Record(
        id=secrets.token_hex(16),
        name=name,
        started=datetime.now(timezone.utc),
        board=board.fingerprint.model_copy(update={"tuning": board.tuner.in_effect}),
        workload=RECORDING,
        defaults=(),
        measurement=_measurement(figures, units),
    )
    listener.recorded(record, RawOutput())
    record.measurement.require_valid()
    return record


def _measurement(figures: Mapping[str, object], units: Mapping[str, str]) -> Measurement:
    if not isinstance(figures, Mapping) or not all(isinstance(name, str) for name in figures):
        raise InputError(
            f"board.record takes figures by name, as in {{'power.mean': '3.2 W'}}, not {figures!r:.60}"
        )
    if strays := units.keys() - figures.keys():
        raise InputError(f"board.record has a unit for {min(strays)}, but no such figure")
    given = {name: _given(figure) for name, figure in figures.items()}
    found = vetted(gather(_TOOL, given, {name: parse_unit(unit) for name, unit in units.items()}))
    problems = [*found.unavailable.values()] if figures else ["board.record was given no figure"]
    named = ", ".join([*figures][:_MOST_NAMED]) + (", ..." if len(figures) > _MOST_NAMED else "")
    checks = (Check(name="usable figures", passed=False, detail=problem) for problem in problems)
    return found.with_checks(*checks).with_notes(f"{RECORDED}: {named}")


def _given(figure: object) -> Given:
    if isinstance(figure, Iterable) and not isinstance(figure, str | bytes | Mapping | Quantity):
        return Given(list(figure), is_list=True)
    return Given([figure])
