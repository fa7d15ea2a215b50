"""Chooses whose sales a store sees: its own, or in an office those of the whole chain."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from kiosk.errors import UserError
from kiosk.reports.source import SalesSource
from kiosk.storage.store import Store


@contextmanager
def open_sales_source(store: Store) -> Iterator[SalesSource]:
    if store.settings.hub.office and store.is_copy:
        raise UserError("This office is a copy, so it does not use the hub. Join it with `greengrocer hub join`.")
    if not store.hub_url:
        yield SalesSource(store)
        return
    from kiosk.hub.connection import Hub

    with closing(Hub(store.hub_url)) as hub:
        yield SalesSource(store, hub)
