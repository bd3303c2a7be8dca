"""The finished windows that a board keeps until a host has saved them."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import JsonValue, ValidationError

from hilbench import workloads
from hilbench.board import scripts
from hilbench.board.board import Board
from hilbench.budget.limit import Limit
from hilbench.errors import BoardFault, InputError, InvalidMeasurement
from hilbench.experiment.maxima import parse_maximum
from hilbench.experiment.window_reader import WindowReader
from hilbench.link import transfer
from hilbench.measurement.model import Model
from hilbench.measurement.record import Record
from hilbench.supervisor.chain import Chain, Part
from hilbench.supervisor.run import tidy
from hilbench.workloads.base import Load, Workload
from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.settings import Settings

_MANIFEST = "manifest.json"
_BATCH = 20


class _Job(Model):
    name: str
    argv: list[str]
    background: bool
    env: dict[str, str]
    keeps_placement: bool = True
    wakes_every: float | None = None


class _Setup(Model):
    """A workload or a load, and its jobs."""

    kind: str
    settings: dict[str, JsonValue]
    jobs: list[_Job]
    count: int = 1
    seconds: float = 0
    open_ended: bool = False
    lead_in: float = 0
    cpus: list[int] = []


class _Manifest(Model):
    """All that it takes to read the windows without the test."""

    test: str
    blank: Record
    parts: list[_Setup]
    loads: list[_Setup]
    maxima: list[str]


def make(
    board: Board,
    test: str,
    blank: Record,
    chain: Chain,
    loads: Sequence[tuple[Load, Job]],
    maxima: Sequence[Limit],
) -> tuple[str, int]:
    """The folder for this run's windows, and how many folders of other runs wait on the board."""
    parts = [
        _setup(part.workload, part.plan.jobs, count=part.count, **_fields_of(part.plan))
        for part in chain.parts
    ]
    manifest = _Manifest(
        test=test,
        blank=blank,
        parts=parts,
        loads=[_setup(load, [job]) for load, job in loads],
        maxima=list(map(str, maxima)),
    )
    found = folders(board, blank.id)
    folder = next(folder for folder in found if folder.endswith(blank.id))
    reply = board.link.query(scripts.writing({f"{folder}/{_MANIFEST}": manifest.model_dump_json()}), 60)
    if reply.status != 0:
        discard(board, folder)
        raise BoardFault(f"cannot write to {folder} on {board.name} ({reply.complaint}); is the disk full?")
    return folder, len(found) - 1


def folders(board: Board, *new: str) -> list[str]:
    reply = board.link.query(board.script("checkpoints.sh", board.workdir, *new), 60)
    if reply.status != 0:
        raise BoardFault(f"cannot keep windows on {board.name} ({reply.complaint}); is the disk full?")
    return reply.stdout.decode(errors="surrogateescape").splitlines()


def discard(board: Board, folder: str, *, unless_it_has: int | None = None) -> bool:
    """Returns whether the board could be asked."""
    guard = "" if unless_it_has is None else f"[ -s {shlex.quote(folder)}/window.{unless_it_has} ] || "
    return tidy(board, f"{guard}rm -rf -- {shlex.quote(folder)}")


def discard_spent(board: Board) -> None:
    """Those of this host's own runs, unless the board went on without it."""
    for folder, missing in list(board.spent_folders.items()):
        if discard(board, folder, unless_it_has=missing):
            del board.spent_folders[folder]


def read(board: Board, folder: str) -> tuple[str, Record]:
    """The test's name, and the record of the windows. Raises InputError if they cannot be read at all."""
    try:
        text = transfer.fetch(board.link, board.scripts, folder, [_MANIFEST]).get(_MANIFEST, b"")
        manifest = _Manifest.model_validate_json(text)
        if not manifest.blank.id.isalnum() or not manifest.parts:  # the id names a folder on the host
            raise InputError(f"its {_MANIFEST} is damaged")
    except ValidationError:
        raise InputError(f"its {_MANIFEST} is damaged, or of another version of hilbench") from None
    chain = Chain(tuple(Part(_settings(Workload, part), _plan(part), part.count) for part in manifest.parts))
    loads = [(_settings(Load, load), _jobs(load)[0]) for load in manifest.loads]
    maxima = list(map(parse_maximum, manifest.maxima))
    reader = WindowReader(board, manifest.blank, chain, loads, maxima)
    ending = ""
    for packed in _windows(board, folder, chain.count):
        try:
            reader.read_packed(packed)
        except InvalidMeasurement as error:
            ending = f"; the next one is invalid: {error}"
        if reader.broken:
            ending = "; the last one broke a maximum"
        if ending:
            break
    done = reader.done
    failure = None if done == chain.count and not ending else unfinished(done, chain.count) + ending
    return manifest.test, reader.record((), (), failure)


def unfinished(done: int, count: int) -> str:
    return f"the run was cut short: {done} of its {count} windows were finished"


def _windows(board: Board, folder: str, count: int) -> Iterator[bytes]:
    for first in range(1, count + 1, _BATCH):
        names = [f"window.{number}" for number in range(first, min(first + _BATCH, count + 1))]
        files = transfer.fetch(board.link, board.scripts, folder, names)
        for name in names:
            if name not in files:
                return
            yield files[name]


def _fields_of(plan: Plan) -> dict[str, object]:
    return {name: getattr(plan, name) for name in ("seconds", "open_ended", "lead_in", "cpus")}


def _setup(settings: Settings, jobs: Sequence[Job], **fields: Any) -> _Setup:
    plain = [
        _Job(
            name=job.name,
            argv=list(map(str, job.argv)),
            background=job.background,
            env=dict(job.env),
            keeps_placement=job.keeps_placement,
            wakes_every=job.wakes_every,
        )
        for job in jobs
    ]
    return _Setup(
        kind=type(settings).__name__, settings=settings.model_dump(mode="json"), jobs=plain, **fields
    )


def _plan(setup: _Setup) -> Plan:
    return Plan(
        _jobs(setup), setup.seconds, open_ended=setup.open_ended, lead_in=setup.lead_in, cpus=setup.cpus
    )


def _jobs(setup: _Setup) -> list[Job]:
    return [Job(**job.model_dump()) for job in setup.jobs]


def _settings(base: type, setup: _Setup) -> Any:
    """Nothing is imported by a name that comes from a board."""
    kind = getattr(workloads, setup.kind, None)
    if not isinstance(kind, type) or not issubclass(kind, base):
        raise InputError(f"{setup.kind} is not one of hilbench's own workloads or loads")
    return kind(**setup.settings)
