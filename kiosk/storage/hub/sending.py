"""Sends a scale's ledger to the hub, each entry exactly once.

Entries go in their order, and the hub passes over a UUID that it has. So it holds a beginning of this ledger, and is
asked where that ends. Nothing rests on a clock or on a note of what was sent, which a restored or cloned scale, or a
restored hub, would have wrong.
"""

from bisect import bisect_left

import sqlalchemy as sa

from kiosk.errors import say
from kiosk.storage.alerts import AlertKind
from kiosk.storage.hub.change_log import raise_translated_alert, summarise
from kiosk.storage.hub.comparing import note_start
from kiosk.storage.hub.connection import add_new_rows, as_stored
from kiosk.storage.ledger.head import last_entry
from kiosk.storage.schema import ledger
from kiosk.storage.store import Store

ENTRIES_A_BATCH = 2000


class Sender:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._sent: int | None = None  # only a guess, which saves the search
        self.head: str | None = None  # the UUID of the last entry that the hub has
        self.is_behind = False
        self.refused: dict[str, str] = {}  # each cause, by the entry's UUID

    def send(self, hub: sa.Connection) -> int:
        """One batch. Returns how many entries were new to the hub."""
        note_start(hub, self._store)
        if self._sent is None or not self._has_arrived(hub, self._sent):
            with self._store.database.read() as connection:
                entries = range(1, last_entry(connection).entry + 1)
            self._sent = bisect_left(entries, True, key=lambda entry: not self._has_arrived(hub, entry))
        query = sa.select(*as_stored(ledger)).where(ledger.c.id > self._sent).order_by(ledger.c.id)
        with self._store.database.read() as connection:
            rows = [row._asdict() for row in connection.execute(query.limit(ENTRIES_A_BATCH))]
        ids = [self._sent, *(row.pop("id") for row in rows)]
        added = add_new_rows(hub, ledger, rows)
        if added.refused:
            self.refused |= added.refused
            raise_translated_alert(self._store, AlertKind.CHANGE_REFUSED, self.refusal, "ledger")
        self._sent, self.is_behind, self.head = ids[-1], len(rows) == ENTRIES_A_BATCH, self._uuid_at(ids[-1])
        return added.count

    @property
    def refusal(self) -> str:
        """Name the entries that the hub has refused. They stay in this ledger, and later ones go on."""
        lines = [
            say("The hub refused the ledger entry {uuid}: {cause}.", uuid=uuid, cause=cause)
            for uuid, cause in self.refused.items()
        ]
        return summarise(lines)

    def has_written(self, uuid: str) -> bool:
        with self._store.database.read() as connection:
            return _holds(connection, uuid)

    def _has_arrived(self, hub: sa.Connection, entry: int) -> bool:
        return (uuid := self._uuid_at(entry)) is None or uuid in self.refused or _holds(hub, uuid)

    def _uuid_at(self, entry: int) -> str | None:
        query = sa.select(ledger.c.uuid).where(ledger.c.id <= entry).order_by(ledger.c.id.desc()).limit(1)
        with self._store.database.read() as connection:
            uuid: str | None = connection.scalar(query)
        return uuid


def _holds(connection: sa.Connection, uuid: str) -> bool:
    return connection.scalar(sa.select(ledger.c.id).where(ledger.c.uuid == uuid)) is not None
