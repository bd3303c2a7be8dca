"""The finished windows that a board keeps until a host has saved them."""

import itertools
import shlex
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import JsonValue, ValidationError

from hilbench import workloads
from hilbench.board import scripts
from hilbench.board.board import Board
from hilbench.errors import BoardFault, InputError, InvalidMeasurement
from hilbench.experiment.maxima import parse_maximum
from hilbench.experiment.windows.continuous_reader import ContinuousReader
from hilbench.experiment.windows.reader import PlannedRun, RunReader
from hilbench.experiment.windows.window_reader import WindowReader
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
    under_test: bool = False
    streams: list[str] = []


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
    watch: list[int] = []


class _Manifest(Model):
    """All that it takes to read the windows without the test."""

    test: str
    blank: Record
    parts: list[_Setup]
    loads: list[_Setup]
    maxima: list[str]
    is_continuous: bool = False


def reader_of(run: PlannedRun) -> RunReader:
    return ContinuousReader(run) if run.chain.is_continuous else WindowReader(run)


def make(run: PlannedRun, test: str) -> tuple[str, int]:
    """The folder for this run's windows, and how many folders of other runs wait on the board."""
    board, blank, chain = run.board, run.blank, run.chain

    def is_own(job: Job) -> bool:
        return job.on in (None, board)

    parts = [
        _setup(part.workload, filter(is_own, part.plan.jobs), count=part.count, **_fields_of(part.plan))
        for part in chain.parts
    ]
    manifest = _Manifest(
        test=test,
        blank=blank,
        parts=parts,
        loads=[_setup(load, [job]) for load, job in run.loads if is_own(job)],
        maxima=list(map(str, run.maxima)),
        is_continuous=chain.is_continuous,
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
    parts = tuple(Part(_settings(Workload, part), _plan(part), part.count) for part in manifest.parts)
    chain = Chain(parts, is_continuous=manifest.is_continuous)
    loads = [(_settings(Load, load), _jobs(load)[0]) for load in manifest.loads]
    maxima = list(map(parse_maximum, manifest.maxima))
    reader = reader_of(PlannedRun(board, manifest.blank, chain, loads, maxima))
    ending = ""
    for packed in _windows(board, folder):
        try:
            reader.read_packed(packed)
            if isinstance(reader, ContinuousReader):
                reader.read_without_ending()
        except InvalidMeasurement as error:
            ending = f"; the next one is invalid: {error}"
        if reader.broken:
            ending = "; the last one broke a maximum"
        if ending or reader.has_all:
            break
    done, is_whole = reader.done, reader.has_all and not ending
    failure = None if is_whole else unfinished(done, max(chain.count, done)) + ending
    return manifest.test, reader.record((), (), failure)


def unfinished(done: int, count: int) -> str:
    return f"the run was cut short: {done} of its {count} windows were finished"


def _windows(board: Board, folder: str) -> Iterator[bytes]:
    for first in itertools.count(1, _BATCH):
        names = [f"window.{number}" for number in range(first, first + _BATCH)]
        files = transfer.fetch(board.link, board.scripts, folder, names)
        for name in names:
            if name not in files:
                return
            yield files[name]


def _fields_of(plan: Plan) -> dict[str, object]:
    return {name: getattr(plan, name) for name in ("seconds", "open_ended", "lead_in", "cpus", "watch")}


def _setup(settings: Settings, jobs: Iterable[Job], **fields: Any) -> _Setup:
    plain = [
        _Job(
            name=job.name,
            argv=list(map(str, job.argv)),
            background=job.background,
            env=dict(job.env),
            keeps_placement=job.keeps_placement,
            wakes_every=job.wakes_every,
            under_test=job.under_test,
            streams=list(job.streams),
        )
        for job in jobs
    ]
    return _Setup(
        kind=type(settings).__name__, settings=settings.model_dump(mode="json"), jobs=plain, **fields
    )


def _plan(setup: _Setup) -> Plan:
    return Plan(_jobs(setup), **setup.model_dump(exclude={"kind", "settings", "jobs", "count"}))


def _jobs(setup: _Setup) -> list[Job]:
    return [Job(**job.model_dump()) for job in setup.jobs]


def _settings(base: type, setup: _Setup) -> Any:
    """Nothing is imported by a name that comes from a board."""
    kind = getattr(workloads, setup.kind, None)
    if not isinstance(kind, type) or not issubclass(kind, base):
        raise InputError(f"{setup.kind} is not one of hilbench's own workloads or loads")
    return kind(**setup.settings)
