"""Sends a scale's ledger to the hub, each entry exactly once.

Entries go in their order, and the hub passes over a UUID that it has. So it holds a beginning of this ledger, and is
asked where that ends. Nothing rests on a clock or on a note of what was sent, which a restored or cloned scale, or a
restored hub, would have wrong.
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
from kiosk.hub.change_sync import ChangeSync, Findings, raise_translated_alert, summarise
from kiosk.hub.comparing import note_start
from kiosk.hub.connection import Hub, HubError, HubUnreachable, add_new_rows, as_stored
from kiosk.hub.file_sync import ModelSync, PhotoSync
from kiosk.hub.members import exchange_alerts, read_heartbeat, sign_off
from kiosk.messages import _
from kiosk.storage.alerts import AlertKind, LatchedAlert
from kiosk.storage.catalog import read_products
from kiosk.storage.changes import changes_fingerprint
from kiosk.storage.ledger.hash_chain import select_head
from kiosk.storage.schema import ledger
from kiosk.storage.store import Store

ENTRY_BATCH_SIZE = 2000


class LedgerSync:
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
                entries = range(1, select_head(connection).entry + 1)
            self._sent = bisect_left(entries, True, key=lambda entry: not self._has_arrived(hub, entry))
        query = sa.select(*as_stored(ledger)).where(ledger.c.id > self._sent).order_by(ledger.c.id)
        with self._store.database.read() as connection:
            rows = [row._asdict() for row in connection.execute(query.limit(ENTRY_BATCH_SIZE))]
        ids = [self._sent, *(row.pop("id") for row in rows)]
        added = add_new_rows(hub, ledger, rows)
        if added.refused:
            self.refused |= added.refused
            raise_translated_alert(self._store, AlertKind.CHANGE_REFUSED, self.refusal, "ledger")
        self._sent, self.is_behind, self.head = ids[-1], len(rows) == ENTRY_BATCH_SIZE, self._uuid_at(ids[-1])
        return added.count

    @property
    def refusal(self) -> str:
        """Name the entries that the hub has refused. They stay in this ledger, and later ones go on."""
        lines = [
            _("The hub refused the ledger entry {uuid}: {cause}.", uuid=uuid, cause=cause)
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


# JOINED from kiosk/chain/sync.py:
# Keeps a store in step with its hub: changes both ways, sales up, and word of how it is doing.


TWIN_MEMORY = 24 * 3600.0


@dataclass
class Exchanged:
    entries_sent: int = 0
    changes_sent: int = 0
    changes_received: int = 0


class HubSync:
    def __init__(
        self, store: Store, hub: Hub, faults: Callable[[], Sequence[str] | None] = lambda: None, pauses: bool = True
    ) -> None:
        self.exchanged = Exchanged()
        self.findings = Findings()  # of the last step
        self.sender = LedgerSync(store)
        self._store = store
        self._hub = hub
        self._faults = faults
        self._pauses = pauses
        self._twin = LatchedAlert(store, AlertKind.DUPLICATE_ID)
        self._withheld = LatchedAlert(store, AlertKind.WITHHELD)
        self._strangers: dict[str, float] = {}
        self._checked_catalog = ""

    def step(self) -> bool:
        """Exchange everything, but only one batch of sales, so that a long backlog holds up no price.

        A part that fails does not stop the others; its error is raised at the end. Return whether more sales wait.
        """
        self._hub.check_revision()
        with self._hub.autocommit() as hub:
            head = read_heartbeat(hub, self._store).head
        errors = []
        for part in (
            self.send_sales,
            self._exchange_changes,
            partial(self._look_for_twin, head),
            self._check_catalog,
            self._exchange_alerts,
            self._sign_off,
        ):
            try:
                part()
            except HubUnreachable:
                raise
            except Exception as error:
                errors.append(error)
        if errors:
            raise errors[0]
        return self.sender.is_behind

    def send_sales(self) -> None:
        with self._hub.autocommit() as hub:
            self.exchanged.entries_sent += self.sender.send(hub)

    def _exchange_changes(self) -> None:
        with self._hub.autocommit() as hub:
            exchange = ChangeSync(hub, self._store, read_heartbeat(hub, self._store), self._pauses)
            self.findings = exchange.findings
            exchange.run()
        self.exchanged.changes_sent += exchange.sent
        self.exchanged.changes_received += exchange.received

    def _exchange_alerts(self) -> None:
        with self._hub.autocommit() as hub:
            exchange_alerts(hub, self._store)

    def _sign_off(self) -> None:
        with self._hub.autocommit() as hub:
            sign_off(hub, self._store, self.sender.head, self._faults())

    def _look_for_twin(self, head: str | None) -> None:
        """After a restore, the hub's last entry of this scale is a stranger once. With a twin it is again and again."""
        now = time.monotonic()
        if head and not self.sender.has_written(head):
            self._strangers[head] = now
        self._strangers = {each: seen for each, seen in list(self._strangers.items())[-2:] if now - seen < TWIN_MEMORY}
        if len(self._strangers) > 1:
            self._twin.set(self._store.scale_name)

    def _check_catalog(self) -> None:
        """Another branch may have a larger label, or another barcode."""
        stamp = changes_fingerprint(self._store, "products", "prices")
        if stamp != self._checked_catalog and not self._store.settings.hub.office:
            on_sale = [each for each in read_products(self._store) if each.on_sale]
            self._withheld.set(describe_problems(self._store.settings, on_sale, find_label_problem) or None)
            self._checked_catalog = stamp


# JOINED from kiosk/chain/catching_up.py:
# One whole sync, to its end.


@dataclass
class SyncTotals(Exchanged):
    files_sent: int = 0
    files_received: int = 0


class ChangeRefused(UserError):
    """The hub has refused a change that was made here, and it was undone."""


class EntryRefused(HubError):
    """The hub has refused an entry of the ledger. All else was synced."""


def sync_all(
    store: Store, hub: Hub, warn: Callable[[str], object] = lambda message: None, pauses: bool = True
) -> SyncTotals:
    """Sync until nothing is left. `warn` is told of skipped changes and of duplicates.

    With `pauses`, a kiosk on this store can record its sales between the writes.
    """
    sync = HubSync(store, hub, pauses=pauses)
    refused = []
    has_more = True
    while has_more:
        try:
            has_more = sync.step()
        except HubUnreachable:
            raise
        except Exception:
            while sync.sender.is_behind:  # sales go up whatever else fails
                sync.send_sales()
            raise
        refused += sync.findings.refused
        for message in sync.findings.warnings():
            warn(message)

    carriers = PhotoSync(store, hub), ModelSync(store, hub)
    for carrier in carriers:
        while carrier.step():
            pass
    if refused:
        raise ChangeRefused(summarise(refused))
    if sync.sender.refused:
        raise EntryRefused(sync.sender.refusal)
    sent = sum(carrier.files.sent for carrier in carriers)
    received = sum(carrier.files.received for carrier in carriers)
    return SyncTotals(**vars(sync.exchanged), files_sent=sent, files_received=received)


@contextmanager
def synced(store: Store, warn: Callable[[str], object]) -> Iterator[None]:
    """Sync before the block and after it. Without the hub the block runs all the same, and `warn` is told."""
    with closing(Hub(store.hub_url)) as hub:
        trouble = None
        sync = HubSync(store, hub)
        try:
            sync.step()
        except HubError as error:
            trouble = error
        for message in filter(None, [summarise(sync.findings.refused), *sync.findings.warnings()]):
            warn(message)
        yield
        try:
            if not trouble:
                sync_all(store, hub, warn)
        except EntryRefused as refusal:
            warn(str(refusal))
        except HubError as error:
            trouble = error
    if trouble:
        warn(f"{trouble}\nSo this holds only here, until the kiosk or `greengrocer sync` sends it.")
