"""Tell a polling thread whether the database may have changed, for a fiftieth of the cost of querying it."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from kiosk.storage.store import Store

# Prices and markdowns begin and end with no write, at round times. So this is counted on the wall clock.
MAX_QUIET_SECONDS = 5


@contextmanager
def watch_database(store: Store) -> Iterator[Callable[[], bool]]:
    """Yield a function that returns True at its first call, after any write to the database, and every few seconds."""
    with closing(sqlite3.connect(store.paths.database)) as connection:
        last_state = None

        def may_have_changed() -> bool:
            nonlocal last_state
            (data_version,) = connection.execute("PRAGMA data_version").fetchone()
            state = (data_version, time.time() // MAX_QUIET_SECONDS)
            has_changed = state != last_state
            last_state = state
            return has_changed

        yield may_have_changed
