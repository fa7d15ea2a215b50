"""Keeps a store in step with its hub: changes both ways, sales up, and word of how it is doing."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from kiosk.catalog.sellable import describe_problems, misprint_of
from kiosk.storage.alerts import Alarm, AlertKind
from kiosk.storage.catalog import read_products
from kiosk.storage.changes import last_change
from kiosk.storage.hub.change_log import ChangeExchange, Findings
from kiosk.storage.hub.connection import Hub, HubUnreachable
from kiosk.storage.hub.members import exchange_alerts, sign_off, visit
from kiosk.storage.hub.sending import Sender
from kiosk.storage.store import Store

TWIN_MEMORY = 24 * 3600.0


@dataclass
class Exchanged:
    entries_sent: int = 0
    changes_sent: int = 0
    changes_received: int = 0


class Sync:
    def __init__(
        self, store: Store, hub: Hub, faults: Callable[[], Sequence[str] | None] = lambda: None, pauses: bool = True
    ) -> None:
        self.exchanged = Exchanged()
        self.findings = Findings()  # of the last step
        self.sender = Sender(store)
        self._store = store
        self._hub = hub
        self._faults = faults
        self._pauses = pauses
        self._twin = Alarm(store, AlertKind.TWIN)
        self._withheld = Alarm(store, AlertKind.WITHHELD)
        self._strangers: dict[str, float] = {}
        self._checked_catalog = ""

    def step(self) -> bool:
        """Exchange everything, but only one batch of sales, so that a long backlog holds up no price.

        A part that fails does not stop the others; its error is raised at the end. Return whether more sales wait.
        """
        self._hub.check_format()
        with self._hub.each_at_once() as hub:
            head = visit(hub, self._store).head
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
        with self._hub.each_at_once() as hub:
            self.exchanged.entries_sent += self.sender.send(hub)

    def _exchange_changes(self) -> None:
        with self._hub.each_at_once() as hub:
            exchange = ChangeExchange(hub, self._store, visit(hub, self._store), self._pauses)
            self.findings = exchange.findings
            exchange.run()
        self.exchanged.changes_sent += exchange.sent
        self.exchanged.changes_received += exchange.received

    def _exchange_alerts(self) -> None:
        with self._hub.each_at_once() as hub:
            exchange_alerts(hub, self._store)

    def _sign_off(self) -> None:
        with self._hub.each_at_once() as hub:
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
        stamp = last_change(self._store, "products", "prices")
        if stamp != self._checked_catalog and not self._store.settings.hub.office:
            on_sale = [each for each in read_products(self._store) if each.on_sale]
            self._withheld.set(describe_problems(self._store.settings, on_sale, misprint_of) or None)
            self._checked_catalog = stamp
