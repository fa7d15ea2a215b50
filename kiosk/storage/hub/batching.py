"""Splits a long write to the store into short transactions, so that no sale waits for the write lock."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from kiosk.storage.store import Store

TARGET_TIME = 0.04  # seconds that a transaction should take
PAUSE = 0.03  # a writer that has just begun to wait tries again at least every 25 ms
FIRST_SIZE = 20
MAX_SIZE = 400


class Batches:
    """`size` is how many rows the next transaction should handle. It follows how long the last one took."""

    def __init__(self, store: Store, pauses: bool = True) -> None:
        self.size = FIRST_SIZE
        self._pauses = pauses
        self._store = store
        self._next_write = 0.0

    def pause(self) -> None:
        """Wait until other writers have had their turn."""
        if self._pauses:
            time.sleep(max(0, self._next_write - time.monotonic()))

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        self.pause()
        with self._store.database.write() as connection:
            began = time.monotonic()
            yield connection
            taken = time.monotonic() - began  # without the commit, whose time does not depend on the size
        self._next_write = time.monotonic() + max(PAUSE, taken)
        if taken > TARGET_TIME:
            self.size = max(1, int(self.size * TARGET_TIME / taken))
        else:
            self.size = min(MAX_SIZE, self.size + self.size // 2 + 1)
