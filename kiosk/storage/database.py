"""A SQLite file in WAL mode, shared by threads and processes."""

import json
import logging
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

import sqlalchemy as sa

from kiosk.errors import UserError
from kiosk.storage.schema import REVISION

log = logging.getLogger(__name__)

Cache = TypeVar("Cache")

LOCK_PATIENCE = 10.0


class StorageError(UserError):
    """The database is full, locked, read-only or damaged."""


def opened_or_anew(open_cache: Callable[[Path], Cache], path: Path) -> Cache:
    """For a database whose contents can be made again. A damaged one is deleted."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        return open_cache(path)
    except StorageError as error:
        log.warning("Making a cache anew: %s", error)
        for file in path.parent.glob(f"{path.name}*"):
            file.unlink(missing_ok=True)
        return open_cache(path)


class Database:
    def __init__(self, path: Path, durable: bool = True) -> None:
        self.path = path
        self._engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(path)),
            connect_args={"timeout": LOCK_PATIENCE, "isolation_level": None},
            json_serializer=partial(json.dumps, ensure_ascii=False, default=str),
        )

        @sa.event.listens_for(self._engine, "connect")
        def configure(connection: sqlite3.Connection, _: object) -> None:
            connection.execute("PRAGMA journal_mode=WAL")
            connection.execute(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
            connection.execute("PRAGMA foreign_keys=ON")

    def read(self) -> AbstractContextManager[sa.Connection]:
        """One consistent snapshot."""
        return self._transaction("BEGIN")

    def write(self) -> AbstractContextManager[sa.Connection]:
        """All or nothing. The lock is taken first, so what is read inside stays true."""
        return self._transaction("BEGIN IMMEDIATE")

    def close(self) -> None:
        self._engine.dispose()

    def damage(self) -> str | None:
        """Also takes the write lock, which shows a file that is read-only or held."""
        with self.write():
            pass
        with self.read() as connection:
            found: str = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar_one()
        return None if found == "ok" else found

    def migrate(self) -> None:
        with self.read() as connection:
            found = None
            if sa.inspect(connection).has_table("alembic_version"):
                found = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        if found == REVISION:
            return  # without paying for Alembic's import
        if found and found > REVISION:
            raise StorageError(f"{self.path} was written by a newer Greengrocer. Upgrade to open it.")

        from alembic.command import upgrade
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", "kiosk.storage:migrations")
        with self.write() as config.attributes["connection"]:
            if found:
                self._keep_copy(found)
            upgrade(config, "head")

    def _keep_copy(self, revision: str) -> None:
        """For going back to the release before. An earlier copy stays, as another process may have migrated since."""
        copy = self.path.with_name(f"{self.path.stem}-{revision}{self.path.suffix}")
        if not copy.exists():
            (draft := copy.with_suffix(".draft")).touch(mode=0o600)
            try:
                with closing(sqlite3.connect(self.path)) as source, closing(sqlite3.connect(draft)) as target:
                    source.backup(target)
            except sqlite3.Error as error:
                draft.unlink()
                raise StorageError(f"{self.path} was not upgraded, as it could not be copied first: {error}") from None
            draft.replace(copy)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except sa.exc.DBAPIError as error:
            raise StorageError(f"{self.path}: {error.orig}") from error
