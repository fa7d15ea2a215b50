"""Tells a thread that polls whether it need look, for a fiftieth of the cost of looking."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from kiosk.storage.store import Store

AT_LEAST_EVERY = 5  # seconds, on the wall clock's round figures, where prices begin and end


@contextmanager
def watch_database(store: Store) -> Iterator[Callable[[], bool]]:
    """Gives a test that is true at first, after anyone has written to the database, and every few seconds."""
    with closing(sqlite3.connect(store.database.path)) as connection:
        seen = None

        def has_news() -> bool:
            nonlocal seen
            (version,) = connection.execute("PRAGMA data_version").fetchone()
            before, seen = seen, (version, time.time() // AT_LEAST_EVERY)
            return seen != before

        yield has_news
