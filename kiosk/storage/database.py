"""A SQLite file in WAL mode, shared by threads and processes."""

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
from kiosk.storage.ledger.hash_chain import read_head, select_head, write_head
from kiosk.storage.schema import COPY_INDEXES, REVISION, UnreadableValueError
from kiosk.storage.upgrade import read_revision, refuse_unsupported_revision, upgrade_schema
from models.files import PRIVATE, atomic_write

log = logging.getLogger(__name__)

LOCK_TIMEOUT = 10.0
LARGEST_IDLE_LOG = 16 * 2**20  # bytes; the write-ahead log grows during a long read
RESTORE_ADVICE = _("`greengrocer restore FILE --replace` puts a backup in its place, and keeps what is here.")
# A damaged header or table definition gives the plain error: "unsupported file format", "no such column".
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_ERROR)
to_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


class StorageError(UserError):
    """The database is full, locked, read-only or damaged."""


class DamagedDatabaseError(StorageError):
    def __init__(self, path: Path) -> None:
        super().__init__(with_restore_advice(_("{file} is damaged.", file=path)))


def with_restore_advice(cause: str) -> str:
    return join_messages(" ", [cause, RESTORE_ADVICE])


def _from_json(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError as error:
        raise UnreadableValueError(text) from error


class ReadableDatabase(Protocol):
    """A scale's database, or a hub."""

    def read(self) -> AbstractContextManager[sa.Connection]: ...


def has_content(file: Path) -> bool:
    """Ask this before opening a database: SQLite creates a missing one, and deletes the log beside an empty one."""
    return file.is_file() and file.stat().st_size > 0


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(path)),
            connect_args={"timeout": LOCK_TIMEOUT, "isolation_level": None},
            json_serializer=to_json,
            json_deserializer=_from_json,
        )

        @sa.event.listens_for(self._engine, "connect")
        def configure(connection: sqlite3.Connection, _: object) -> None:
            connection.execute(f"PRAGMA journal_size_limit={LARGEST_IDLE_LOG}")
            connection.execute("PRAGMA synchronous=FULL")
            connection.execute("PRAGMA foreign_keys=ON")

    def read(self) -> AbstractContextManager[sa.Connection]:
        """One consistent snapshot."""
        return self._transaction("BEGIN")

    def write(self) -> AbstractContextManager[sa.Connection]:
        """All or nothing. The lock is taken first, so what is read inside stays true."""
        return self._transaction("PRAGMA journal_mode=WAL", "BEGIN IMMEDIATE")

    def close(self) -> None:
        self._engine.dispose()

    def find_damage(self) -> str | None:
        """Also takes the write lock, which shows a file that is read-only or held."""
        with self.write():
            pass
        # Only `integrity_check` compares a table with its indexes, and it would take too long for the ledger.
        checks = ["quick_check(1)", *(f"integrity_check({table.name})" for table in COPY_INDEXES)]
        with self.read() as connection:
            for check in checks:
                found: Sequence[str] = connection.exec_driver_sql(f"PRAGMA {check}").scalars().all()
                if found[0] != "ok":
                    return found[0]
        return None

    def checkpoint(self) -> bool:
        """Move all that is in the write-ahead log into the file. Return False if a reader or writer is in the way.

        SQLite silently drops the rest of a log from the first damaged byte on.
        """
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(self.path, timeout=0)) as connection:
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")  # the slow part, which keeps no sale waiting
            is_busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            return not is_busy
        return False

    def needs_upgrade(self) -> bool:
        """Return whether it needs migrating. One that is newer, or is no store's, is refused and left as it is."""
        with self.read() as connection:
            found = read_revision(connection)
        if not (isinstance(found, str) and found.isdecimal()):
            raise StorageError(with_restore_advice(_("{file} does not hold a store's data.", file=self.path)))
        if found > REVISION:
            raise StorageError(f"{self.path} was written by a newer Greengrocer. Upgrade to open it.")
        refuse_unsupported_revision(found, self.path)
        return found < REVISION

    def migrate(self) -> None:
        """The old one is kept, for going back to the release before."""
        with self.write() as connection:
            if (found := read_revision(connection)) == REVISION:
                return  # another process was quicker
            if found:
                log.info("Upgrading %s", self.path)
                try:
                    with atomic_write(self.path.with_stem(f"{self.path.stem}-{found}"), PRIVATE) as draft:
                        self.copy_to(draft)
                except (StorageError, OSError) as error:
                    raise StorageError(f"Nothing was upgraded, as no copy could be made first. {error}") from None
            upgrade_schema(connection)
            if not read_head(self.path.parent):
                write_head(self.path.parent, select_head(connection))

    def copy_to(self, file: Path) -> None:
        """As it is at one moment. Others may go on writing."""
        try:
            with closing(sqlite3.connect(self.path)) as source, closing(sqlite3.connect(file)) as target:
                target.execute("PRAGMA journal_mode=OFF")
                source.backup(target)
        except sqlite3.Error as error:
            raise StorageError(f"{self.path} could not be copied: {error}") from None

    @contextmanager
    def _transaction(self, *beginning: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                for statement in beginning:
                    connection.exec_driver_sql(statement).close()
                yield connection
        except sa.exc.DBAPIError as error:
            # Python's own error for stored text that is not UTF-8 has no code.
            if isinstance(error.orig, sqlite3.OperationalError) and not hasattr(error.orig, "sqlite_errorcode"):
                raise DamagedDatabaseError(self.path) from error
            code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF  # without the extended code
            message = f"{self.path}: {error.orig}"
            if code in _DAMAGE_CODES:
                message = with_restore_advice(f"{message}.")
            elif code == sqlite3.SQLITE_IOERR:  # also when there is no room for the log's index
                message += ". The disk is full or failing."
            raise StorageError(message) from error
        except (UnreadableValueError, UnicodeDecodeError) as error:  # SQLite's message may quote damaged bytes
            raise DamagedDatabaseError(self.path) from error
