"""The files that a supervisor wrote for a run, or for one window of it."""

from collections.abc import Mapping, Sequence

from hilbench.board.board import Board
from hilbench.errors import BoardFault
from hilbench.supervisor.run_log import parse_log
from hilbench.workloads.outcome import JobOutcome
from hilbench.workloads.plan import Job


class Transcript:
    def __init__(self, board: Board, jobs: Sequence[Job], files: Mapping[str, bytes]) -> None:
        self.board = board
        self.jobs = jobs
        self.files = files
        try:
            self.log = parse_log(files.get("log", b""), files.get("snapshots", b""), len(jobs))
        except (ValueError, IndexError):
            raise BoardFault(f"the run's log on {board.name} is damaged; is {board.workdir} full?") from None

    def outcomes(self) -> list[JobOutcome]:
        return [
            JobOutcome(job, entry.session, entry.status, entry.seconds, self._files_of(number))
            for number, (job, entry) in enumerate(zip(self.jobs, self.log.jobs, strict=True))
        ]

    def text(self, name: str) -> str | None:
        """One of the supervisor's files, if it wrote it."""
        return self.files[name].decode(errors="backslashreplace") if name in self.files else None

    def job_output(self) -> dict[str, bytes]:
        """Each file that is not empty, by a title."""
        return {
            f"{job.name} {name}": data
            for number, job in enumerate(self.jobs)
            for name, data in self._files_of(number).items()
            if data
        }

    def _files_of(self, number: int) -> dict[str, bytes]:
        prefix = f"{number}/"
        return {
            name.removeprefix(prefix): data for name, data in self.files.items() if name.startswith(prefix)
        }
