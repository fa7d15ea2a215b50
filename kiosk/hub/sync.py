"""Syncs a store with its hub.

`HubSync.step` is one round, which a running kiosk repeats: sales go up, changes go both ways, and the store reports
its alerts and status. Photos and models have jobs of their own, in file_sync.py. Commands use `sync_all` and `synced`.
"""

import time
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial

import sqlalchemy as sa

from kiosk.catalog.sellable import describe_problems, find_label_problem
from kiosk.errors import UserError
from kiosk.hub.audit import save_baseline
from kiosk.hub.change_sync import ChangeSync, SyncProblems, summarise
from kiosk.hub.connection import Hub, HubError, HubUnreachableError, insert_new_rows, raw_columns
from kiosk.hub.file_sync import ModelSync, PhotoSync
from kiosk.hub.members import exchange_alerts, read_heartbeat, write_heartbeat
from kiosk.messages import _
from kiosk.storage.alerts import AlertKind, LatchedAlert, raise_alert
from kiosk.storage.catalog import read_products
from kiosk.storage.changes import changes_fingerprint
from kiosk.storage.hash_chain import select_head
from kiosk.storage.schema import ledger, prices, products
from kiosk.storage.store import Store

ENTRY_BATCH_SIZE = 2000
FOREIGN_HEAD_TTL = 24 * 3600.0  # seconds within which two foreign ledger heads mean a duplicate id

Warn = Callable[[str], object]


class ChangeRefusedError(UserError):
    """The hub has refused a change that was made here, and it was undone."""


class EntryRefusedError(HubError):
    """The hub has refused an entry of the ledger. All else was synced."""


@dataclass
class SyncTotals:
    """What a sync has moved. The fields are the JSON keys of the `sync` command."""

    entries_sent: int = 0
    changes_sent: int = 0
    changes_received: int = 0
    files_sent: int = 0
    files_received: int = 0


class LedgerSync:
    """Sends a scale's ledger to the hub, each entry exactly once.

    Entries go in their order, and the hub skips a UUID that it has. So it holds a prefix of this ledger, whose end a
    binary search finds. Nothing rests on a clock or on a stored cursor, which a restored or cloned scale, or a restored
    hub, would have wrong.
    """

    def __init__(self, store: Store) -> None:
        self.head: str | None = None  # the UUID of the last entry that the hub has
        self.is_behind = False
        self.refused: dict[str, str] = {}  # the cause, by the entry's UUID; later entries are sent all the same
        self._store = store
        self._last_sent_id: int | None = None  # only a guess, which saves the search

    def send(self, hub: sa.Connection) -> int:
        """Send one batch, and return how many of its entries were new to the hub."""
        save_baseline(hub, self._store)
        last_id = self._find_last_sent(hub)
        query = sa.select(*raw_columns(ledger)).where(ledger.c.id > last_id).order_by(ledger.c.id)
        with self._store.database.read() as connection:
            rows = [row._asdict() for row in connection.execute(query.limit(ENTRY_BATCH_SIZE))]
        for row in rows:
            last_id = row.pop("id")  # the hub numbers its entries itself

        result = insert_new_rows(hub, ledger, rows)
        if result.refused:
            self.refused |= result.refused
            raise_alert(self._store, AlertKind.CHANGE_REFUSED, self.describe_refused(), subject="ledger")
        self._last_sent_id = last_id
        self.is_behind = len(rows) == ENTRY_BATCH_SIZE
        self.head = self._read_uuid(last_id)
        return result.inserted

    def describe_refused(self) -> str:
        sentences = [
            _("The hub refused the ledger entry {uuid}: {cause}.", uuid=uuid, cause=cause)
            for uuid, cause in self.refused.items()
        ]
        return summarise(sentences)

    def _find_last_sent(self, hub: sa.Connection) -> int:
        """Return the id of the last entry that need not be sent, or 0."""
        if self._last_sent_id is not None and self._is_sent(hub, self._last_sent_id):
            return self._last_sent_id
        with self._store.database.read() as connection:
            entry_ids = range(1, select_head(connection).entry + 1)
        return bisect_left(entry_ids, True, key=lambda entry_id: not self._is_sent(hub, entry_id))

    def _is_sent(self, hub: sa.Connection, entry_id: int) -> bool:
        uuid = self._read_uuid(entry_id)
        return uuid is None or uuid in self.refused or _has_entry(hub, uuid)

    def _read_uuid(self, entry_id: int) -> str | None:
        """Return the UUID of this entry or, if it is missing, of the one before it."""
        query = sa.select(ledger.c.uuid).where(ledger.c.id <= entry_id).order_by(ledger.c.id.desc()).limit(1)
        with self._store.database.read() as connection:
            uuid: str | None = connection.scalar(query)
        return uuid


def _has_entry(connection: sa.Connection, uuid: str) -> bool:
    return connection.scalar(sa.select(ledger.c.id).where(ledger.c.uuid == uuid)) is not None


class HubSync:
    """Syncs everything but files, one round at a time.

    `faults` gives the devices' present faults, or None. With `pauses`, a kiosk can record its sales between the writes.
    """

    def __init__(
        self, store: Store, hub: Hub, faults: Callable[[], Sequence[str] | None] = lambda: None, pauses: bool = True
    ) -> None:
        self.totals = SyncTotals()
        self.problems = SyncProblems()  # of the last step
        self.ledger_sync = LedgerSync(store)
        self._store = store
        self._hub = hub
        self._faults = faults
        self._pauses = pauses
        self._duplicate_id_alert = LatchedAlert(store, AlertKind.DUPLICATE_ID)
        self._withheld_alert = LatchedAlert(store, AlertKind.WITHHELD)
        self._foreign_head: str | None = None
        self._foreign_head_seen = 0.0
        self._checked_fingerprint = ""
        self._has_exchanged_alerts = False

    def step(self) -> bool:
        """Exchange everything, but only one batch of sales, so that a long backlog holds up no price.

        A part that fails does not stop the others; its error is raised at the end. Return whether more sales wait.
        """
        self._hub.check_revision()
        with self._hub.autocommit() as hub:
            heartbeat = read_heartbeat(hub, self._store)
        parts = (
            self.send_sales,
            self._exchange_changes,
            partial(self._detect_duplicate_id, heartbeat.head),
            self._check_catalog,
            self._exchange_alerts,
            self._write_heartbeat,
        )
        errors = []
        for part in parts:
            try:
                part()
            except HubUnreachableError:
                raise
            except Exception as error:
                errors.append(error)
        if errors:
            raise errors[0]
        return self.ledger_sync.is_behind

    def send_sales(self) -> None:
        """Send one batch of the ledger."""
        with self._hub.autocommit() as hub:
            self.totals.entries_sent += self.ledger_sync.send(hub)

    def _exchange_changes(self) -> None:
        with self._hub.autocommit() as hub:
            change_sync = ChangeSync(hub, self._store, read_heartbeat(hub, self._store), self._pauses)
            self.problems = change_sync.problems
            change_sync.run()
        self.totals.changes_sent += change_sync.sent
        self.totals.changes_received += change_sync.received

    def _detect_duplicate_id(self, head: str | None) -> None:
        """Raise an alert if another machine sends sales under this scale's id.

        `head` is the last entry that the hub got under that id. After a restore it is one that this ledger lacks, but
        only once. With a clone, it is a new such entry again and again.
        """
        if not head:
            return
        with self._store.database.read() as connection:
            if _has_entry(connection, head):
                return
        now = time.monotonic()
        is_second = self._foreign_head not in (None, head) and now - self._foreign_head_seen < FOREIGN_HEAD_TTL
        if is_second:
            self._duplicate_id_alert.set(self._store.scale_name)
        self._foreign_head = head
        self._foreign_head_seen = now

    def _check_catalog(self) -> None:
        """Alert staff to products that cannot be sold here, as their branch may have another label or barcode."""
        store = self._store
        fingerprint = changes_fingerprint(store, products.name, prices.name)
        if fingerprint == self._checked_fingerprint or store.settings.hub.office:
            return
        on_sale = [product for product in read_products(store) if product.on_sale]
        self._withheld_alert.set_or_close(describe_problems(store.settings, on_sale, find_label_problem) or None)
        self._checked_fingerprint = fingerprint

    def _exchange_alerts(self) -> None:
        with self._hub.autocommit() as hub:
            exchange_alerts(hub, self._store, closes_unknown=not self._has_exchanged_alerts)
        self._has_exchanged_alerts = True

    def _write_heartbeat(self) -> None:
        with self._hub.autocommit() as hub:
            write_heartbeat(hub, self._store, self.ledger_sync.head, self._faults())


def sync_all(store: Store, hub: Hub, warn: Warn = lambda message: None, pauses: bool = True) -> SyncTotals:
    """Sync everything, files too, until nothing is left. `warn` is told of skipped changes and of duplicates.

    If the hub has refused a change or an entry, that is raised at the end.
    """
    sync = HubSync(store, hub, pauses=pauses)
    refused = []
    has_more = True
    while has_more:
        try:
            has_more = sync.step()
        except HubUnreachableError:
            raise
        except Exception:
            while sync.ledger_sync.is_behind:  # sales go up whatever else fails
                sync.send_sales()
            raise
        refused += sync.problems.refused
        for message in sync.problems.warnings():
            warn(message)

    for file_sync in PhotoSync(store, hub), ModelSync(store, hub):
        while file_sync.step():
            pass
        sync.totals.files_sent += file_sync.files.sent
        sync.totals.files_received += file_sync.files.received

    if refused:
        raise ChangeRefusedError(summarise(refused))
    if sync.ledger_sync.refused:
        raise EntryRefusedError(sync.ledger_sync.describe_refused())
    return sync.totals


@contextmanager
def synced(store: Store, warn: Warn) -> Iterator[None]:
    """Sync before the block and after it. Without the hub the block runs all the same, and `warn` is told."""
    failure = None
    with closing(Hub(store.hub_url)) as hub:
        sync = HubSync(store, hub)
        try:
            sync.step()
        except HubError as error:
            failure = error
        if sync.problems.refused:
            warn(summarise(sync.problems.refused))
        for message in sync.problems.warnings():
            warn(message)

        yield

        if failure is None:
            try:
                sync_all(store, hub, warn)
            except EntryRefusedError as refusal:
                warn(str(refusal))
            except HubError as error:
                failure = error
    if failure:
        warn(f"{failure}\nSo this holds only here, until the kiosk or `greengrocer sync` sends it.")
