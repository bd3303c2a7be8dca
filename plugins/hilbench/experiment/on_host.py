"""One measurement that the host carries out itself, with no job on the board."""

import secrets
import time
from datetime import datetime, timezone

from hilbench.board.board import Board
from hilbench.board.requests import MeasurementRequest
from hilbench.errors import InputError, InvalidMeasurement
from hilbench.experiment.listener import Listener, RawOutput
from hilbench.experiment.monitoring import Monitors
from hilbench.experiment.policy import Policy
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.record import Record
from hilbench.measurement.samples import require_samples
from hilbench.workloads.base import HostWorkload, default_settings


def conduct_on_host(
    board: Board, workload: HostWorkload, request: MeasurementRequest, policy: Policy, listener: Listener
) -> Record:
    """Raises InvalidMeasurement, after telling the listener, unless the measurement can be trusted."""
    kind = type(workload).__name__
    for argument, given in (
        ("load", request.loads),
        ("window", request.window),
        ("stop_on", request.stop_on),
    ):
        if given:
            raise InputError(f"{kind} runs no job on the board, so it takes no {argument}; leave that out")
    policy.approve(workload.plan(board, policy.needs(request.name)), request.name)
    started, clock = datetime.now(timezone.utc), time.monotonic()
    before, failure = board.fingerprint, None
    monitors = Monitors()
    try:
        with monitors.watching(board):
            measurement = require_samples(workload.conduct(board))
        measurement = monitors.applied_to(measurement)
    except InvalidMeasurement as error:
        measurement, failure = Measurement(tool=workload.tool).with_failure(str(error)), error
    record = Record(
        id=secrets.token_hex(16),
        name=request.name,
        started=started,
        board=before if measurement.faults else board.fingerprint,
        workload=kind,
        settings=workload.model_dump(mode="json"),
        defaults=default_settings(workload, ()),
        seconds=round(time.monotonic() - clock, 2),
        measurement=measurement,
    )
    listener.recorded(record, RawOutput())
    listener.concluded(record)
    if failure is not None:
        raise failure
    measurement.require_valid()
    return record
