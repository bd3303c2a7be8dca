"""Opens the packed windows of one run, in their order."""

from collections.abc import Mapping, Sequence

from hilbench.board.board import Board
from hilbench.link.output_limit import OversizedFiles, oversized_files
from hilbench.supervisor.transcript import Transcript
from hilbench.supervisor.window_stream import unpack
from hilbench.workloads.plan import Job

_KERNEL_LOG_BYTES = 1 << 18
_UNKEPT = (
    "the board could not keep a copy of each window, so `hilbench collect` would lack some; is its disk full?"
)


class PackedWindows:
    def __init__(self, board: Board) -> None:
        self.latest: Transcript | None = None
        self.kernel_log = b""
        """The end of what all of them have."""
        self.notes: list[str] = []
        self._board = board

    def open(self, packed: bytes, jobs: Sequence[Job]) -> Transcript:
        try:
            files = unpack(packed)
        except OversizedFiles as error:
            raise oversized_files(error.sizes, [job.name for job in jobs]) from None
        if self.latest is not None:
            files |= _opened_with(self.latest.files, files)
        self.latest = Transcript(self._board, jobs, files)
        self.kernel_log = (self.kernel_log + files.get("kernel.log", b""))[-_KERNEL_LOG_BYTES:]
        if "unkept" in self.latest.log.remarks:
            self.notes = [_UNKEPT]
        return self.latest


def _opened_with(earlier: Mapping[str, bytes], files: Mapping[str, bytes]) -> dict[str, bytes]:
    """One window's last readings are the next one's first. That shortens the gap, and watches over it."""
    heading, _, snapshots = files.get("snapshots", b"").partition(b"\n")
    last_snapshot = earlier["snapshots"].rpartition(b" snapshot after\n")[2]
    last_health = earlier["health"].split(b"\nend\n")[-2]
    return {
        "snapshots": heading + b"\n" + last_snapshot + snapshots,
        "health": last_health + b"\nend\n" + files.get("health", b""),
        "times.before": earlier.get("times.after", b""),
    }
