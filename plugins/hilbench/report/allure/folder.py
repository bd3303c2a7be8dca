"""A run locks its folder of Allure results, so that no other run wipes it and no report reads half of it."""

import fcntl
import itertools
import os
import shutil
from pathlib import Path

RESULTS = "allure-results"


class FolderLock:
    """A lock on the folder itself, which ends with its process."""

    def __init__(self, folder: Path, *, alone: bool) -> None:
        """Raises BlockingIOError if the folder is taken."""
        self.folder = folder
        self._descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(self._descriptor, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise
        except OSError:
            pass  # some network file systems cannot lock a folder

    def close(self) -> None:
        os.close(self._descriptor)


def take_empty(reports: Path) -> FolderLock:
    """The usual folder, or while another run has that, the next with a number."""
    for count in itertools.count(1):
        folder = reports / (RESULTS if count == 1 else f"{RESULTS}-{count}")
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FolderLock(folder, alone=True)
            break
        except BlockingIOError:
            continue
    empty(folder)
    summary_of(folder).unlink(missing_ok=True)
    return lock


def summary_of(results: Path) -> Path:
    return results.with_name(f"summary{results.name.removeprefix(RESULTS)}.md")


def empty(folder: Path) -> None:
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
