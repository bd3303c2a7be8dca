"""The latency and rate of a board's storage. Unless told otherwise, it writes only to a new file."""

import re
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field, StrictBool, model_validator
from typing_extensions import Self

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.measurement.measurement import Check, Measurement
from hilbench.measurement.quantity import parse_quantity
from hilbench.workloads.base import Needs, Workload
from hilbench.workloads.disk.mounts import Location, locate
from hilbench.workloads.formats import Hints, read_output
from hilbench.workloads.formats.json_document import find_json
from hilbench.workloads.outcome import JobOutcome, Outcome
from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.settings import Duration, Positive, Size, whole
from hilbench.workloads.site import Site

_USUAL_SIZE = "64 MiB"
_SLOWEST_LAYOUT = 4 * 2**20
"""Bytes a second. fio writes its own file once before it measures."""
_OLDEST = (3, 1)
_STORAGE = "HILBENCH_STORAGE"
"""The job's environment says what the plan found there."""
_REMEDIES = {
    "No space left": "free some space there, or lower size",
    "does not support direct": "set direct=False, or a block_size that is a multiple of the device's",
    "Invalid argument": "set direct=False, or a block_size that is a multiple of the device's",
    "refusing extend": "the file is smaller than size; lower size, or leave it out",
    "not loadable": "this fio lacks libaio; set depth=1",
    "Permission denied": "log in as a user who may use it",
}


def _absolute(path: str) -> str:
    if not path.startswith("/") or "\n" in path:
        raise InputError(f"{path!r} must be a full path on the board, such as /data")
    return path


BoardPath = Annotated[str, AfterValidator(_absolute)]


class Fio(Workload):
    """Measures the latency and the rate of storage, with fio. Give `folder` or `path`."""

    tool: ClassVar[str] = "fio"

    folder: BoardPath | None = None
    """A folder on the board. fio makes a new file there, which is removed afterwards."""
    path: BoardPath | None = None
    """A file or a block device that exists. It is only read, unless `overwrite` is set."""
    overwrite: StrictBool = False
    """Allows writing to `path`, which destroys its data."""
    pattern: Literal["read", "write", "randread", "randwrite", "readwrite", "randrw"] = "randread"
    """Whether requests read, write or do both, in order or at random."""
    duration: Duration = "10 s"
    """How long fio runs, in whole seconds."""
    block_size: Size = "4 KiB"
    """The size of each request."""
    size: Size | None = None
    """How much of the storage is used. By default, 64 MiB in a `folder`, or all of a `path`."""
    depth: int = Field(1, strict=True, ge=1, le=4096)
    """Requests that each job keeps in flight."""
    jobs: int = Field(1, strict=True, ge=1, le=256)
    """How many threads send requests. Their figures are added up."""
    direct: StrictBool = True
    """Bypasses the page cache."""
    fsync: Positive | None = None
    """Calls fsync after this many writes, and gives `sync.latency`."""
    in_memory: StrictBool = False
    """Accepts a file system that is no disk, such as tmpfs."""

    @property
    def writes(self) -> bool:
        return self.pattern not in ("read", "randread")

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        if (self.folder is None) == (self.path is None):
            raise InputError(
                "give either folder, for a new file on the disk to measure, or the path of one that exists"
            )
        if self.path and self.writes and not self.overwrite:
            raise InputError(
                f"{self.pattern} would destroy the data of {self.path}; give a folder instead,"
                " or set overwrite=True"
            )
        if self.fsync and not self.writes:
            raise InputError(f"fsync follows writes, and {self.pattern} makes none")
        if self.depth > 1 and not self.direct:
            raise InputError(
                "Linux queues only direct requests; set depth=1 and raise jobs, or set direct=True"
            )
        whole(self.duration, "s")
        if (self.size or self.folder) and whole(self.size or _USUAL_SIZE, "B") < whole(self.block_size, "B"):
            raise InputError("size must hold at least one block; raise it, or lower block_size")
        return self

    def plan(self, board: Site, needs: Needs) -> Plan:
        where, tool = self._locate(board), board.tool(self.tool)
        version = re.search(r"(\d+)\.(\d+)", tool.version)
        if version and (int(version[1]), int(version[2])) < _OLDEST:
            raise InvalidMeasurement(
                f"{board.name} has {tool.version}; Fio needs 3.1 or later, as in the bundle"
            )
        seconds, size = whole(self.duration, "s"), whole(self.size or _USUAL_SIZE, "B")
        options: dict[str, object] = {
            "output-format": "json+",
            "name": "hilbench",
            "rw": self.pattern,
            "bs": whole(self.block_size, "B"),
            "ioengine": "libaio" if self.depth > 1 else "psync",
            "iodepth": self.depth,
            "numjobs": self.jobs,
            "direct": int(self.direct),
            "fsync": self.fsync or 0,
            "runtime": seconds,
            **dict.fromkeys(("time_based", "thread", "group_reporting", "lat_percentiles"), 1),
            "clat_percentiles": 0,
        }
        if self.folder or self.size:
            options["size"] = size
        if self.folder:
            options["filename"] = "data"
        else:
            # fio takes a colon for the start of another file's name.
            options |= {"filename": where.path.replace(":", r"\:"), "allow_file_create": 0}
        guard = ["--readonly"] if self.path and not self.writes else []
        job = Job(
            self.tool,
            [tool.path, *guard, *(f"--{name}={value}" for name, value in options.items())],
            env={_STORAGE: where.storage},
            scratch=where.path if self.folder else None,
        )
        layout = size // _SLOWEST_LAYOUT if self.folder else 0
        return Plan([job], seconds + layout // 3, open_ended=True, distribution=True)

    def evaluate(self, outcome: Outcome) -> Measurement:
        job = outcome.jobs[self.tool]
        text = job.text("stderr") + job.text()
        measurement = read_output(self.tool, text.encode(), Hints(duration=parse_quantity(self.duration)))
        notes = [f"the storage is {job.job.env[_STORAGE]}"]
        if not self.direct:
            notes.append("direct is off, so the page cache may have answered instead of the disk")
        return measurement.with_notes(*notes).with_checks(*self._queued(job))

    def explain(self, job: JobOutcome) -> str | None:
        said = [line for line in (job.text("stderr") + job.text()).splitlines() if line.startswith("fio")]
        for sign, remedy in _REMEDIES.items():
            if line := next((line for line in said if sign in line), None):
                return f"{line}; {remedy}"
        return " / ".join(said[:2]) or None

    def _locate(self, board: Site) -> Location:
        given = self.folder or self.path or ""
        where = locate(board, given)
        subject = f"{given} on {board.name}"
        if where.kind not in (("folder",) if self.folder else ("file", "device")):
            raise InvalidMeasurement(
                f"{subject} is not {'a folder' if self.folder else 'a file or a block device'};"
                " give a folder as folder, and a file or a block device as path"
            )
        if where.is_in_memory and not self.in_memory:
            raise InvalidMeasurement(
                f"{subject} is in memory ({where.storage}), so no disk would be measured;"
                " name a place on the disk, or set in_memory=True"
            )
        if self.path and self.writes and where.holds:
            raise InvalidMeasurement(
                f"{subject} holds {where.holds}, which writing would destroy;"
                " take it out of use, or give a folder on it"
            )
        if self.path and re.search(r"[$\\]", where.path):
            raise InvalidMeasurement(f"fio would take the $ or \\ in {subject} for something else; rename it")
        return where

    def _queued(self, job: JobOutcome) -> list[Check]:
        """fio lowers the depth without a word, as for a file with fewer blocks."""
        if self.depth == 1:
            return []
        levels = find_json(job.text().splitlines(keepends=True))["jobs"][0]["iodepth_level"]
        reached = max((int(level.lstrip(">=")) for level, share in levels.items() if share), default=0)
        passed = reached > min(self.depth, 64) // 2
        detail = f"fio kept {reached} or more requests in flight"
        fault = f"fio kept fewer than {2 * reached} requests in flight, not {self.depth}; raise size or fsync"
        return [Check(name="depth", passed=passed, detail=detail if passed else fault)]
