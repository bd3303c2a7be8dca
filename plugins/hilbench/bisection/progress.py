"""What a bisection has measured so far, and where the checkout was. It lies in git's own folder."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from hilbench.bisection.exchange import HeldBoard, Sample
from hilbench.errors import InputError


class Progress(BaseModel):
    command: str = ""
    """A digest of the ends, the build and the tests. Runs serve only the same command."""
    board: HeldBoard | None = None
    runs: dict[str, list[tuple[Sample, ...] | str]] = {}
    """By commit: each run's figures, or why the commit gives none."""
    home: str | None = None
    """What was checked out before, while something else may be."""
    visited: list[str] = []
    """Commits at which a killed bisection may have left the checkout."""
    is_build_stale: bool = False

    @classmethod
    def load(cls, folder: Path) -> "Progress":
        path = folder / "progress.json"
        try:
            return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()
        except ValidationError:
            raise InputError(f"{path} is damaged; delete it, and check which commit is checked out") from None

    def save(self, folder: Path) -> None:
        path, draft = folder / "progress.json", folder / "progress.tmp"
        if self.runs or self.home or self.is_build_stale:
            draft.write_text(self.model_dump_json(), encoding="utf-8")
            draft.replace(path)
        else:
            path.unlink(missing_ok=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(exist_ok=True)
    handle = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError("another `hilbench bisect` is using this checkout; wait for it") from None
        yield
    finally:
        with suppress(OSError):
            folder.rmdir()
        os.close(handle)
