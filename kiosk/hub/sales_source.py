"""Chooses whose sales a store reports: its own or, in an office, those of the whole chain.

The PostgreSQL driver is imported late, so that a store with no hub does not load it.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.reports.figures import SalesSource, ScaleInfo
from kiosk.storage.store import Store

if TYPE_CHECKING:
    from kiosk.hub.connection import Hub


class HubSalesSource(SalesSource):
    """The sales of every scale of the chain, read from the hub."""

    is_chain_wide = True

    def __init__(self, store: Store, hub: "Hub") -> None:
        super().__init__(store)
        self.database = hub
        self._hub = hub

    def read_scales(self) -> dict[str, ScaleInfo]:
        from kiosk.hub.members import read_members

        self._hub.check_revision()
        with self._hub.read() as connection:
            members = read_members(connection)
        return {member.id: ScaleInfo(member.name, member.branch) for member in members if member.branch}


def sales_source(store: Store, hub: "Hub | None") -> SalesSource:
    """Return the hub's sales for an office, and the store's own for a scale."""
    if hub and store.settings.hub.office:
        return HubSalesSource(store, hub)
    return SalesSource(store)


@contextmanager
def open_hub_for_sales(store: Store) -> "Iterator[Hub | None]":
    """Yield the store's hub, or None if it has none or is a copy. An office has no sales without it, so is refused."""
    if store.settings.hub.office and store.is_copy:
        raise UserError(_("This office is a copy, so it does not use the hub. Join it with `greengrocer hub join`."))
    if not store.hub_url:
        yield None
        return
    from kiosk.hub.connection import Hub

    with closing(Hub(store.hub_url)) as hub:
        yield hub


@contextmanager
def open_sales_source(store: Store) -> Iterator[SalesSource]:
    """Yield the store's `sales_source`, with a connection of its own to the hub."""
    with open_hub_for_sales(store) as hub:
        yield sales_source(store, hub)
