"""A history's SQLite file: refused unless it is ours and intact, and changed only in whole transactions."""

import json
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from hilbench.errors import InputError
from hilbench.history import schema
from hilbench.text import unescaped

LOCK_PATIENCE = 120.0
_PLAIN_UP_TO = 2048
_ELSEWHERE = "move it away, or name another file with --hil-history"


class HistoryError(InputError):
    """A history that cannot be read or written. The file is as it was."""


class _CheckStamp:
    """A note beside the file of how it stood when it was last known to be intact.

    While nothing else has touched the file, that spares the check of every page, which grows with it.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._note = path.with_name(f".{path.name}.checked")

    def state(self) -> str:
        try:
            status = self._path.stat()
        except OSError:
            return ""
        return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"

    def matches(self, state: str) -> bool:
        try:
            # Two changes within one tick of the file system's clock would look like one.
            is_later = self._note.stat().st_mtime_ns > self._path.stat().st_ctime_ns
            return is_later and self._note.read_bytes() == state.encode()
        except OSError:
            return False

    def renew(self, state: str) -> None:
        """If this fails, the next reader only checks more."""
        with suppress(OSError):
            for _ in range(10):
                if self.state() != state or self.matches(state):
                    return
                self._note.write_text(state)
                if not self.matches(state):
                    time.sleep(0.002)


class Database:
    """It keeps SQLite's rollback journal, not WAL, so that between writes a copy of the one file is whole."""

    def __init__(self, path: Path, *, create: bool = False, check: bool = True, upgrade: bool = True) -> None:
        """Without `upgrade`, an older file stays as it is, and a temporary copy is brought up to date."""
        self.path = path
        self._stamp = _CheckStamp(path)
        self._intact_state: str | None = None
        """The file's state when it was last known to be intact."""
        with self._explaining():
            self._require_file(create)
            self.connection = self._connect("mode=rwc" if create else "mode=rw")
            try:
                self._prepare(check, upgrade)
            except BaseException:
                self.connection.close()
                raise

    def close(self) -> None:
        self.connection.close()
        if self._intact_state:
            self._stamp.renew(self._intact_state)

    def rows(self, query: str, *parameters: object) -> list[Any]:
        with self._explaining():
            return self.connection.execute(query, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._explaining():
            self.connection.execute("BEGIN IMMEDIATE")
            try:
                self._refuse_others(self.connection)  # a newer hilbench may have upgraded it meanwhile
                state = self._stamp.state()
                is_intact = state == self._intact_state or self._stamp.matches(state)
                yield self.connection
                self.connection.execute("COMMIT")
            except BaseException:
                with suppress(sqlite3.Error):  # SQLite may have rolled back by itself
                    self.connection.execute("ROLLBACK")
                raise
            self._intact_state = self._stamp.state() if is_intact else None

    def document(self, stored: str | bytes) -> dict[str, Any]:
        try:
            return dict(json.loads(self.unpack(stored)))
        except json.JSONDecodeError as error:
            raise self.damaged(error) from None

    def unpack(self, stored: str | bytes) -> str:
        try:
            return stored if isinstance(stored, str) else zlib.decompress(stored).decode()
        except (zlib.error, TypeError, ValueError) as error:
            raise self.damaged(error) from None

    def damaged(self, cause: object) -> HistoryError:
        return self._refusal(f"is damaged ({' '.join(str(cause).split())[:200]})", "restore a copy, ")

    def _refusal(self, problem: str, remedy: str = "") -> HistoryError:
        return HistoryError(f"{self.path} {problem} and was left untouched; {remedy}{_ELSEWHERE}")

    def _require_file(self, create: bool) -> None:
        if self.path.is_file():
            # An ordinary connection would replay the journal of a file that is not ours to change.
            with (
                suppress(sqlite3.Error, UnicodeDecodeError),
                closing(self._connect("mode=ro&immutable=1")) as glance,
            ):
                self._refuse_others(glance)
            if self.path.stat().st_size == 1:  # which SQLite takes for an empty file
                raise self._refusal("is not a hilbench history")
        elif self.path.exists():
            raise HistoryError(f"{self.path} is not a file; name one, such as {self.path / 'history.db'}")
        elif create:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        else:
            raise HistoryError(
                f"there is no history at {self.path}; run board tests first, or name one with --hil-history"
            )

    def _connect(self, mode: str) -> sqlite3.Connection:
        uri = f"{self.path.absolute().as_uri()}?{mode}"
        return sqlite3.connect(uri, uri=True, timeout=LOCK_PATIENCE, isolation_level=None)

    def _prepare(self, check: bool, upgrade: bool) -> None:
        self.connection.execute("BEGIN")  # no writer gets between the checks
        self._refuse_others(self.connection)
        if missing := schema.missing_columns(self.connection):
            raise self.damaged(f"it lacks {missing[0]}")
        state = self._stamp.state()
        if check and not self._stamp.matches(state):
            (finding,) = self.connection.execute("PRAGMA integrity_check(1)").fetchone()
            if finding != "ok":
                raise self.damaged(finding)
        self._intact_state = state if check else None
        is_old = schema.version_of(self.connection) < len(schema.MIGRATIONS)
        self.connection.execute("COMMIT")
        if is_old and not upgrade:
            with closing(self.connection) as original:
                self.connection = sqlite3.connect("", isolation_level=None)
                original.backup(self.connection)
        if is_old:
            with self.transaction() as connection:
                schema.migrate(connection, len(schema.MIGRATIONS))
        self.connection.execute("PRAGMA foreign_keys = ON")
        self.connection.row_factory = sqlite3.Row
        self.connection.create_function("unescaped", 1, unescaped)

    def _refuse_others(self, connection: sqlite3.Connection) -> None:
        owner, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if owner != schema.APPLICATION_ID and (owner or version or tables):
            raise self._refusal("is another program's database, not a hilbench history,")
        if version > len(schema.MIGRATIONS):
            versions = f"schema version {version}; this one reads up to {len(schema.MIGRATIONS)}"
            raise self._refusal(f"was written by a newer hilbench ({versions})", "upgrade hilbench, ")
        if owner and version < 1:
            raise self.damaged(f"its schema version is {version}")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            raise HistoryError(
                f"cannot use the history {self.path}: {error}; check its disk's free space and permissions,"
                " and that no other program holds it, or name another file with --hil-history"
            ) from None
        except UnicodeDecodeError as error:  # SQLite's message quotes the damage
            raise self.damaged(error.object.decode(errors="replace")) from None
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:  # a mistake of ours, not the file's
                raise
            if "not a database" in str(error):
                raise self._refusal("is damaged or not a hilbench history (it is no SQLite file)") from None
            raise self.damaged(error) from None


def pack(document: str) -> str | bytes:
    """Histograms make records large, and CI carries the file from job to job."""
    return document if len(document) <= _PLAIN_UP_TO else zlib.compress(document.encode())


def stamp(moment: datetime) -> str:
    """Text that sorts as time does."""
    return moment.astimezone(timezone.utc).isoformat(timespec="microseconds")


def insert(connection: sqlite3.Connection, table: str, row: dict[str, Any], *unique: str) -> tuple[int, bool]:
    """The id of the row with these unique columns, and whether it had to be added."""
    same = " AND ".join(f"{column} = :{column}" for column in unique)
    if found := connection.execute(f"SELECT id FROM {table} WHERE {same}", row).fetchone():
        return found[0], False
    values = ", ".join(f":{column}" for column in row)
    cursor = connection.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({values})", row)
    return cursor.lastrowid or 0, True
