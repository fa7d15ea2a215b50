"""SQLite files whose content can be computed again: the feature cache and the photo index.

SQLite does not notice damage inside a value, and meets other damage only when a query reaches it. So every row has a
checksum, and all work on a cache goes through `open_or_rebuild`, which starts again with an empty file on damage.
"""

import logging
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from kiosk.storage.disk import spare_bytes

log = logging.getLogger(__name__)

Result = TypeVar("Result")

LOCK_TIMEOUT = 10.0  # seconds
MIN_SPARE_BYTES = 64 * 10**6  # about one write to a cache, which must not take the room that is kept for the ledger

# Every other error of SQLite's is taken for damage.
_UNWRITABLE_CODES = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_PERM,
)


class DamagedCacheError(Exception):
    """A cache does not hold what was written to it."""


class UnwritableCacheError(Exception):
    """A cache's file is locked, or its disk is full or failing."""


class CacheDatabase:
    """One thread's connection to a cache. Its errors are DamagedCacheError and UnwritableCacheError."""

    def __init__(self, path: Path | None) -> None:
        """Open the file, or an empty database in memory if `path` is None."""
        with _cache_errors():
            self._connection = sqlite3.connect(path or ":memory:", LOCK_TIMEOUT, isolation_level=None)

    @classmethod
    def copy_to_memory(cls, path: Path) -> "CacheDatabase":
        """Return a copy of the file in memory. It is empty if the file cannot be read."""
        database = cls(None)
        # Immutable, as a plain reader needs room on the disk too.
        uri = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
        with _cache_errors(), suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True)) as source:
            source.backup(database._connection)
        return database

    def read(self) -> AbstractContextManager[sqlite3.Connection]:
        """Begin a transaction that sees one snapshot."""
        return self._transaction("BEGIN")

    def write(self) -> AbstractContextManager[sqlite3.Connection]:
        """Begin a transaction that holds the write lock."""
        return self._transaction("PRAGMA journal_mode=WAL", "PRAGMA synchronous=NORMAL", "BEGIN IMMEDIATE")

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _transaction(self, *opening_statements: str) -> Iterator[sqlite3.Connection]:
        with _cache_errors(), self._connection:  # which commits or rolls back
            for statement in opening_statements:
                self._connection.execute(statement).close()
            yield self._connection


def open_or_rebuild(path: Path, work: Callable[[CacheDatabase], Result]) -> Result:
    """Call `work` with the cache at `path`, and again with an empty one if that proves damaged.

    If the file cannot be written, `work` gets a copy in memory, and what it adds is not kept.
    """

    def attempt(database: CacheDatabase) -> Result:
        with closing(database):
            return work(database)

    if has_room_for_cache(path):
        with suppress(UnwritableCacheError):
            try:
                return attempt(CacheDatabase(path))
            except DamagedCacheError as error:
                log.warning("%s is damaged or out of date, and is made again: %s", path, error)
                _delete_database(path)
            with suppress(DamagedCacheError):
                return attempt(CacheDatabase(path))
    with suppress(DamagedCacheError, UnwritableCacheError):
        return attempt(CacheDatabase.copy_to_memory(path))
    return attempt(CacheDatabase(None))


def has_room_for_cache(path: Path) -> bool:
    """Make the folder of a store's cache file, and return whether the disk has room to write it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return spare_bytes(path.parent) >= MIN_SPARE_BYTES


def row_checksum(*values: object) -> int:
    """Return the CRC-32 of a row's values, whatever types damage has given them."""
    crc = 0
    for value in values:
        data = value if isinstance(value, bytes | memoryview) else repr(value).encode()
        crc = zlib.crc32(data, crc)
    return crc


def with_checksum(*values: object) -> tuple[object, ...]:
    """Return a row to insert: the values, and then their checksum."""
    return *values, row_checksum(*values)


def verify_row(row: Sequence[Any]) -> tuple[Any, ...]:
    """Return a row's values without the last one, which must be their checksum."""
    *values, checksum = row
    if row_checksum(*values) != checksum:
        raise DamagedCacheError("a row's checksum is wrong")
    return tuple(values)


def fetch_verified(connection: sqlite3.Connection, query: str, *parameters: object) -> list[tuple[Any, ...]]:
    """Run a query whose last column is the checksum, and return its verified rows without that column."""
    return [verify_row(row) for row in connection.execute(query, parameters).fetchall()]


@contextmanager
def _cache_errors() -> Iterator[None]:
    """Turn SQLite's errors into DamagedCacheError or UnwritableCacheError."""
    try:
        yield
    except sqlite3.Error as error:
        primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if primary_code in _UNWRITABLE_CODES:
            raise UnwritableCacheError(str(error)) from error
        raise DamagedCacheError(str(error)) from error
    except (UnicodeDecodeError, MemoryError) as error:  # a damaged name in SQLite's message, or a value's length
        raise DamagedCacheError(repr(error)) from error


def _delete_database(path: Path) -> None:
    with suppress(OSError):  # then the next attempt fails too, and the work is done in memory
        for suffix in ("-wal", "-shm", ""):
            path.with_name(path.name + suffix).unlink(missing_ok=True)
