"""Built packages, kept on the host for boards that have forgotten them."""

import fcntl
import gzip
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from hilbench.cache import cache_folder

_KEPT = 50
_KEPT_PARTS = 500


class CachedBuild:
    """A cache that cannot be read or written costs a build, and nothing else."""

    def __init__(self, key: str, *, is_part: bool = False) -> None:
        """The parts of workspaces are many, so they are counted apart."""
        self._file = cache_folder() / ("ros2/parts" if is_part else "ros2") / f"{key}.tar.gz"
        self._kept = _KEPT_PARTS if is_part else _KEPT

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Parallel runs wait here, so that one builds and the others find its result."""
        with ExitStack() as stack:
            with suppress(OSError):
                self._file.parent.mkdir(parents=True, exist_ok=True)
                fcntl.flock(stack.enter_context(self._file.with_suffix(".lock").open("w")), fcntl.LOCK_EX)
            yield

    def restore(self, archive: Path) -> bool:
        try:
            with gzip.open(self._file) as packed, archive.open("wb") as plain:
                shutil.copyfileobj(packed, plain)
        except (OSError, EOFError, zlib.error):
            return False
        with suppress(OSError):
            self._file.touch()
        return archive.stat().st_size > 0

    def store(self, archive: Path) -> None:
        draft = self._file.with_suffix(".part")
        with suppress(OSError):
            with archive.open("rb") as plain, gzip.open(draft, "wb", compresslevel=1) as packed:
                shutil.copyfileobj(plain, packed)
            draft.replace(self._file)
            builds = sorted(self._file.parent.glob("*.tar.gz"), key=lambda file: file.stat().st_mtime)
            for unused in builds[: -self._kept]:
                unused.unlink()
