"""The host's own copy of each long run's record so far. It stays if the run does not get to its end."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from hilbench.errors import InputError
from hilbench.measurement.model import Model
from hilbench.measurement.record import Record

_FILE = "record.json"


class SavedRecord(Model):
    test: str
    record: Record


def checkpoint_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "hilbench", "windows")


class HostCheckpoint:
    """One run's. Whoever has it open holds a lock, which tells a live run from a dead one."""

    def __init__(self, run_id: str) -> None:
        """Raises BlockingIOError while another process has it open."""
        self.path = checkpoint_folder() / run_id / _FILE
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = os.open(self.path.parent, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            self.close()
            raise

    def save(self, saved: SavedRecord) -> None:
        """A crash or a full disk leaves the earlier version whole."""
        part = self.path.with_suffix(".part")
        with part.open("w", encoding="utf-8") as file:
            file.write(saved.model_dump_json())
            file.flush()
            os.fsync(file.fileno())
        part.replace(self.path)

    def load(self) -> SavedRecord | None:
        try:
            return SavedRecord.model_validate_json(self.path.read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError:
            raise InputError(f"{self.path} is damaged, or of another version of hilbench") from None

    def windows(self) -> int:
        """How many it holds that can be read."""
        with suppress(InputError):
            if saved := self.load():
                return len(saved.record.windows)
        return 0

    def remove(self) -> None:
        shutil.rmtree(self.path.parent, ignore_errors=True)

    def close(self) -> None:
        os.close(self._lock)


def abandoned() -> Iterator[HostCheckpoint]:
    """The copies that no live run holds, the oldest first. Each is open until the next is asked for."""
    for folder in sorted(checkpoint_folder().glob("*/"), key=_age):
        with suppress(BlockingIOError, FileExistsError):
            copy = HostCheckpoint(folder.name)
            try:
                yield copy
            finally:
                copy.close()


def _age(folder: Path) -> float:
    with suppress(FileNotFoundError):
        return folder.stat().st_mtime
    return 0
