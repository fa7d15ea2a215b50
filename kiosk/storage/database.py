"""A store's SQLite file, in WAL mode and shared by threads and processes.

All access goes through `Database.read` and `Database.write`, which turn SQLite's errors into a StorageError that names
the file and the remedy.
"""

import json
import logging
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Protocol

import sqlalchemy as sa

from kiosk.errors import UserError
from kiosk.messages import _, join_messages
from kiosk.storage.hash_chain import read_head, select_head, write_head
from kiosk.storage.paths import StorePaths
from kiosk.storage.schema import CHECKED_SQLITE_TYPES, COPY_INDEXES, REVISION, UnreadableValueError
from kiosk.storage.upgrade import read_revision, refuse_unsupported_revision, upgrade_schema
from models.files import PRIVATE, atomic_write

log = logging.getLogger(__name__)

LOCK_TIMEOUT = 10.0  # seconds
MAX_IDLE_WAL_BYTES = 16 * 2**20  # the write-ahead log grows during a long read, and is then cut back to this
# A damaged header or table definition gives the plain SQLITE_ERROR: "unsupported file format", "no such column".
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_ERROR)
_PRIMARY_CODE_MASK = 0xFF  # of SQLite's extended error codes

to_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


class StorageError(UserError):
    """The database is full, locked, read-only or damaged."""


class DamagedDatabaseError(StorageError):
    """The database holds a value that cannot be read."""

    def __init__(self, path: Path) -> None:
        super().__init__(with_restore_advice(_("{file} is damaged.", file=path)))


class NoStoreDataError(StorageError):
    """The file is a database, but lacks what every store's has."""

    def __init__(self, path: Path) -> None:
        super().__init__(with_restore_advice(_("{file} does not hold a store's data.", file=path)))


class ReadableDatabase(Protocol):
    """A store's database or a hub, for queries that run on either."""

    def read(self) -> AbstractContextManager[sa.Connection]: ...


class Database:
    """A pool of connections to one SQLite file. It opens the file only when it is first used."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(path)),
            connect_args={"timeout": LOCK_TIMEOUT, "isolation_level": None},
            json_serializer=to_json,
            json_deserializer=_from_json,
        )
        self._engine.dialect.colspecs = {**self._engine.dialect.colspecs, **CHECKED_SQLITE_TYPES}
        sa.event.listen(self._engine, "connect", _configure_connection)

    def read(self) -> AbstractContextManager[sa.Connection]:
        """Open a transaction that sees one consistent snapshot."""
        return self._transaction("BEGIN")

    def write(self) -> AbstractContextManager[sa.Connection]:
        """Open a transaction that is saved whole or not at all. It locks first, so what it reads stays true."""
        return self._transaction("PRAGMA journal_mode=WAL", "BEGIN IMMEDIATE")

    def close(self) -> None:
        self._engine.dispose()

    def find_damage(self) -> str | None:
        """Return SQLite's description of the first damage in the file, or None.

        Raises StorageError if the file is read-only, or another process holds its write lock.
        """
        with self.write():
            pass
        # Only `integrity_check` compares a table with its indexes, and it would take too long for the ledger.
        checks = ["quick_check(1)", *(f"integrity_check({table.name})" for table in COPY_INDEXES)]
        with self.read() as connection:
            for check in checks:
                findings: Sequence[str] = connection.exec_driver_sql(f"PRAGMA {check}").scalars().all()
                if findings[0] != "ok":
                    return findings[0]
        return None

    def checkpoint(self) -> bool:
        """Move all that is in the write-ahead log into the file. Return False if a reader or writer is in the way.

        A short log is safer, as SQLite silently drops the rest of a log from the first damaged byte on.
        """
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(self.path, timeout=0)) as connection:
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")  # the slow part, which keeps no sale waiting
            is_busy, _log_pages, _moved_pages = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            return not is_busy
        return False

    def needs_upgrade(self) -> bool:
        """Return whether to call `migrate`. A file that is too old, too new or no store's is refused untouched."""
        with self.read() as connection:
            revision = read_revision(connection)
        if not (isinstance(revision, str) and revision.isdecimal()):
            raise NoStoreDataError(self.path)
        if revision > REVISION:
            raise StorageError(_("{file} was written by a newer Greengrocer. Upgrade to open it.", file=self.path))
        refuse_unsupported_revision(revision, self.path)
        return revision < REVISION

    def migrate(self) -> None:
        """Create or upgrade the tables. An upgrade first saves a copy, for going back to the release before."""
        folder = self.path.parent
        with self.write() as connection:
            revision = read_revision(connection)
            if revision == REVISION:
                return  # another process was quicker
            if revision:
                log.info("Upgrading %s", self.path)
                self._save_before_upgrade(StorePaths(folder).database_before_upgrade(revision))
            upgrade_schema(connection)
            if not read_head(folder):
                write_head(folder, select_head(connection))

    def copy_to(self, file: Path) -> None:
        """Copy the database as it is at one moment, while others may go on writing."""
        try:
            with closing(sqlite3.connect(self.path)) as source, closing(sqlite3.connect(file)) as target:
                target.execute("PRAGMA journal_mode=OFF")
                source.backup(target)
        except sqlite3.Error as error:
            raise StorageError(_("{file} could not be copied: {cause}", file=self.path, cause=str(error))) from None

    def _save_before_upgrade(self, file: Path) -> None:
        try:
            with atomic_write(file, PRIVATE) as temp:
                self.copy_to(temp)
        except (StorageError, OSError) as error:
            message = _("Nothing was upgraded, as no copy could be made first. {cause}", cause=str(error))
            raise StorageError(message) from None

    @contextmanager
    def _transaction(self, *opening_statements: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                for statement in opening_statements:
                    connection.exec_driver_sql(statement).close()
                yield connection
        except sa.exc.DBAPIError as error:
            raise self._to_storage_error(error.orig) from error
        except (UnreadableValueError, UnicodeDecodeError) as error:  # SQLite's message may quote damaged bytes
            raise DamagedDatabaseError(self.path) from error

    def _to_storage_error(self, error: BaseException | None) -> StorageError:
        # Python's own error for stored text that is not UTF-8 has no code.
        if isinstance(error, sqlite3.OperationalError) and not hasattr(error, "sqlite_errorcode"):
            return DamagedDatabaseError(self.path)
        code = getattr(error, "sqlite_errorcode", 0) & _PRIMARY_CODE_MASK
        cause = f"{self.path}: {error}"
        if code in _DAMAGE_CODES:
            return StorageError(with_restore_advice(f"{cause}."))
        if code == sqlite3.SQLITE_IOERR:  # also when there is no room for the log's index
            return StorageError(_("{cause}. The disk is full or failing.", cause=cause))
        return StorageError(cause)


def with_restore_advice(cause: str) -> str:
    """Return a message about a damaged database, followed by the remedy."""
    advice = _("`greengrocer restore FILE --replace` puts a backup in its place, and keeps what is here.")
    return join_messages(" ", [cause, advice])


def has_content(file: Path) -> bool:
    """Return whether a file exists and is not empty.

    Ask this before opening a database: SQLite creates a missing one, and deletes the log beside an empty one.
    """
    return file.is_file() and file.stat().st_size > 0


def _configure_connection(connection: sqlite3.Connection, _pool_record: object) -> None:
    connection.execute(f"PRAGMA journal_size_limit={MAX_IDLE_WAL_BYTES}")
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA foreign_keys=ON")


def _from_json(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError as error:
        raise UnreadableValueError(text) from error
