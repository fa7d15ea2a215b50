"""A SQLite file whose content can be made again: the feature cache and the photo index.

SQLite does not notice damage inside a value, and meets other damage only when a query reaches it. So rows carry
checksums, and all work on a cache goes through `use_cache`, which starts again with an empty file if it meets damage.
"""

import logging
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa

from kiosk.storage.disk import spare_bytes

log = logging.getLogger(__name__)

Result = TypeVar("Result")

LOCK_TIMEOUT = 10.0
MIN_SPARE_BYTES = 64 * 10**6  # about one write to a cache, which must not take the room that is kept for the ledger

# Every other error of SQLite's is taken for damage.
_UNWRITABLE = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_PERM,
)


class DamagedCache(Exception):
    """A cache does not hold what was written to it."""


class UnwritableCache(Exception):
    """A cache's file is locked, or its disk is full or failing."""


class Blob(sa.TypeDecorator[bytes]):
    """A column of bytes that are read as they are. LargeBinary would convert a value whose type was damaged."""

    impl = sa.LargeBinary
    cache_ok = True

    def result_processor(self, dialect: sa.Dialect, coltype: Any) -> None:
        return None


class CacheDatabase:
    def __init__(self, path: Path | None, copy_of: Path | None = None) -> None:
        """Without a path it is kept in memory, where it may start as a copy of a file."""

        def connect() -> sqlite3.Connection:
            connection = sqlite3.connect(path or ":memory:", LOCK_TIMEOUT, isolation_level=None)
            if copy_of:
                # Immutable, as a plain reader needs room on the disk too.
                source_uri = f"{copy_of.absolute().as_uri()}?mode=ro&immutable=1"
                with suppress(sqlite3.Error), closing(sqlite3.connect(source_uri, uri=True)) as source:
                    source.backup(connection)
            return connection

        self._engine = sa.create_engine("sqlite://", creator=connect, poolclass=sa.StaticPool)

    def read(self) -> AbstractContextManager[sa.Connection]:
        return self._transaction("BEGIN")

    def write(self) -> AbstractContextManager[sa.Connection]:
        return self._transaction("PRAGMA journal_mode=WAL", "PRAGMA synchronous=NORMAL", "BEGIN IMMEDIATE")

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, *beginning: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                for statement in beginning:
                    connection.exec_driver_sql(statement).close()
                yield connection
        except sa.exc.DBAPIError as error:
            if getattr(error.orig, "sqlite_errorcode", 0) & 0xFF in _UNWRITABLE:
                raise UnwritableCache(str(error.orig)) from error
            raise DamagedCache(str(error.orig)) from error
        except (UnicodeDecodeError, MemoryError) as error:  # from SQLite's message about a name, or a value's length
            raise DamagedCache(repr(error)) from error


def use_cache(path: Path, work: Callable[[CacheDatabase], Result]) -> Result:
    """Call `work` with the cache at `path`, and again with an empty one if that proves damaged.

    If the file cannot be written, `work` gets a copy in memory, and what it adds is not kept.
    """

    def attempt(database: CacheDatabase) -> Result:
        with closing(database):
            return work(database)

    if has_room_for_cache(path):
        with suppress(UnwritableCache):
            try:
                return attempt(CacheDatabase(path))
            except DamagedCache as error:
                log.warning("%s is damaged or out of date, and is made again: %s", path, error)
                _delete(path)
            with suppress(DamagedCache):
                return attempt(CacheDatabase(path))
    with suppress(DamagedCache, UnwritableCache):
        return attempt(CacheDatabase(None, copy_of=path))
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
        crc = zlib.crc32(value if isinstance(value, bytes | memoryview) else repr(value).encode(), crc)
    return crc


def checked(row: sa.Row[*tuple[Any, ...]]) -> tuple[Any, ...]:
    """Return a row's values without the last, which must be their checksum."""
    *values, checksum = row
    if row_checksum(*values) != checksum:
        raise DamagedCache("a row's checksum is wrong")
    return tuple(values)


def _delete(path: Path) -> None:
    with suppress(OSError):  # then the next attempt fails too, and the work is done in memory
        for ending in "-wal", "-shm", "":
            path.with_name(path.name + ending).unlink(missing_ok=True)
