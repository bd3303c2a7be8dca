"""Locks between all runs on this host, with a queue.

Each request is a file that its owner keeps locked, so it counts no longer than its owner lives.
"""

import fcntl
import json
import os
import secrets
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path

from hilbench.lab.ownership.conflicts import LockRequest, Unavailable

FOLDER_VARIABLE = "HILBENCH_LOCKS"
_HELD, _AWAITED = ".held", ".awaited"
# A waiter that has not asked for this long is stopped, and must not hold up the queue.
_SILENCE = 5


def folder() -> Path:
    """The same for every user, whatever their TMPDIR."""
    if named := os.environ.get(FOLDER_VARIABLE):
        return Path(named)
    system = Path("/run/lock")
    is_for_all = system.is_dir() and system.stat().st_mode & stat.S_IWOTH
    return (system if is_for_all else Path("/tmp")) / "hilbench-locks"


def requests(*, awaited_only: bool = False) -> list[LockRequest]:
    try:
        names = [entry.name for entry in os.scandir(folder())]
    except OSError:
        return []
    endings = _AWAITED if awaited_only else (_HELD, _AWAITED)
    return [request for name in names if name.endswith(endings) and (request := _read(folder() / name))]


class HostLock:
    def __init__(self, request: LockRequest, lender: str = "") -> None:
        """What `lender` holds is free for this lock alone."""
        self.request = request
        self._lender = lender
        self._path = folder() / f"{secrets.token_hex(8)}{_AWAITED}"
        self._file: int | None = None

    def attempt(self) -> bool:
        """Takes all of its keys, or keeps its turn in the queue."""
        if self.request.is_held:
            return True
        try:
            with _alone() as is_alone:
                if is_alone:
                    self._publish(
                        replace(self.request, is_held=True, since=time.time()) if self._is_next() else None
                    )
        except OSError as error:
            raise Unavailable(
                f"cannot lock {self.request.title} in {folder()}: {error.strerror}; make room there, or"
                f" name a folder that all of this host's users can write in {FOLDER_VARIABLE}"
            ) from None
        return self.request.is_held

    def is_intact(self) -> bool:
        """False once something has deleted its file."""
        return self._file is not None and os.fstat(self._file).st_nlink > 0

    def release(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            with suppress(OSError):
                self._path.unlink()
            os.close(file)

    def _is_next(self) -> bool:
        others = [request for request in requests() if request.owner != self.request.owner]
        taken = {key for request in others if request.is_held for key in request.keys}
        # One that could not go now anyway does not stand in the way.
        ahead = (
            request for request in others if request.turn < self.request.turn and not request.keys & taken
        )
        theirs = {key for each in others if each.is_held and each.owner != self._lender for key in each.keys}
        return not self.request.keys & theirs.union(*(request.keys for request in ahead))

    def _publish(self, held: LockRequest | None) -> None:
        if held is None and self._file is not None and self.is_intact():
            os.utime(self._file)
            return
        self.release()
        request = held or self.request
        self._path = self._path.with_suffix(_HELD if held else _AWAITED)
        self._file = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644)
        fcntl.flock(self._file, fcntl.LOCK_EX)
        os.fchmod(self._file, 0o644)
        with os.fdopen(self._file, "w", closefd=False) as stream:
            json.dump(asdict(request), stream, default=sorted)
        self.request = request


@contextmanager
def _alone() -> Iterator[bool]:
    """Keeps others from deciding at the same moment. It never blocks: they may have been stopped."""
    with suppress(FileExistsError):
        folder().mkdir(parents=True)
        folder().chmod(0o777)  # not sticky, so that anyone may clear a dead run's file away
    guard = os.open(folder(), os.O_RDONLY | os.O_DIRECTORY)
    try:
        is_alone = False
        for _ in range(50):
            if is_alone := _try_lock(guard, fcntl.LOCK_EX):
                _sweep()
                break
            time.sleep(0.01)
        yield is_alone
    finally:
        os.close(guard)


def _sweep() -> None:
    for path in folder().iterdir():
        if path.suffix in (_HELD, _AWAITED):
            with suppress(OSError), _opened(path) as file:
                if _try_lock(file, fcntl.LOCK_SH):
                    path.unlink()


def _read(path: Path) -> LockRequest | None:
    with suppress(OSError, ValueError, TypeError, KeyError), _opened(path) as file:
        if _try_lock(file, fcntl.LOCK_SH):
            return None
        fields = json.loads(os.read(file, 1 << 16))
        request = LockRequest(**{**fields, "keys": frozenset(fields["keys"])})
        if request.is_held or time.time() - os.fstat(file).st_mtime < _SILENCE:
            return request
    return None


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    file = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        yield file
    finally:
        os.close(file)


def _try_lock(file: int, kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
