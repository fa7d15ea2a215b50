"""Compares a scale's ledger with the hub's copy, which shows entries that were cut here after they were sent.

A store that was restored from a backup also lacks some. So each new instance of a store notes, at its first sync, where
the hub's entries of this scale ended. Only those that arrived afterwards must be here.
"""

from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from kiosk.storage.schema import bookmarks, ledger
from kiosk.storage.store import Store

ENTRIES_A_QUERY = 2000
_BOOKMARK = "hub entries before "


@dataclass
class Comparison:
    only_at_hub: int = 0  # entries from before a restore
    removed: int = 0
    first_removed: int = 0  # the number that it had here
    first_altered: int | None = None


def note_start(hub: sa.Connection, store: Store) -> None:
    if _start(store) is None:
        last = hub.scalar(sa.select(sa.func.max(ledger.c.id)).where(ledger.c.scale == store.scale_id))
        row = {"job": _BOOKMARK + store.origin.instance, "entry": last or 0}
        with store.database.write() as connection:
            connection.execute(sqlite.insert(bookmarks).on_conflict_do_nothing(), row)


def forget_start(connection: sa.Connection) -> None:
    """Accept that the entries which the hub has by now may be missing here."""
    connection.execute(bookmarks.delete().where(bookmarks.c.job.startswith(_BOOKMARK)))


def compare_ledgers(hub: sa.Connection, store: Store) -> Comparison:
    start = _start(store)
    comparison = Comparison()
    query = sa.select(*ledger.c["id", "uuid", "hash"]).where(ledger.c.scale == store.scale_id).order_by(ledger.c.id)
    last_found = 0
    with hub.execute(query, execution_options={"yield_per": ENTRIES_A_QUERY}) as entries:
        for batch in entries.partitions():
            same = sa.select(*ledger.c["id", "uuid", "hash"]).where(ledger.c.uuid.in_([entry.uuid for entry in batch]))
            with store.database.read() as connection:
                here = {row.uuid: row for row in connection.execute(same)}
            for entry in batch:
                if own := here.get(entry.uuid):
                    last_found = own.id
                    if own.hash != entry.hash and comparison.first_altered is None:
                        comparison.first_altered = own.id
                elif start is None or entry.id <= start:
                    comparison.only_at_hub += 1
                else:
                    comparison.removed += 1
                    comparison.first_removed = comparison.first_removed or last_found + 1
    return comparison


def _start(store: Store) -> int | None:
    query = sa.select(bookmarks.c.entry).where(bookmarks.c.job == _BOOKMARK + store.origin.instance)
    with store.database.read() as connection:
        start: int | None = connection.scalar(query)
    return start
