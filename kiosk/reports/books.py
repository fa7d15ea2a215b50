"""The sales that a store can see: its own, or in an office those of the whole chain."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, NamedTuple

from kiosk.errors import UserError
from kiosk.storage.catalog import product_names, read_products
from kiosk.storage.database import Readable
from kiosk.storage.ledger.tallies import ever_seen
from kiosk.storage.store import Store

if TYPE_CHECKING:
    from kiosk.storage.hub.connection import Hub


class Place(NamedTuple):
    name: str
    branch: str


class Books:
    def __init__(self, store: Store, hub: "Hub | None" = None) -> None:
        self.store = store
        self.hub = hub if store.settings.hub.office else None  # whose sales these are
        self.witness = None if store.settings.hub.office else hub  # which has a copy of this scale's
        self.database: Readable = self.hub or store.database

    def places(self) -> dict[str, Place]:
        """By scale."""
        store = self.store
        if not self.hub:
            name = store.settings.store.name
            return {store.scale_id: Place(store.scale_name, store.id) if store.scale_name else Place(name, name)}
        from kiosk.storage.hub.members import read_members

        self.hub.check_format()
        with self.hub.read() as connection:
            return {each.id: Place(each.name, each.branch) for each in read_members(connection) if each.branch}

    def product_names(self) -> dict[str, tuple[str, str]]:
        return product_names(self.store)

    def product_named(self, wanted: str) -> str:
        from kiosk.catalog.lookup import ProductIndex

        return wanted if wanted in self.product_names() else ProductIndex(read_products(self.store)).find(wanted).code

    def categories(self) -> list[str]:
        return ever_seen(self.database, "category")

    def scales_named(self, wanted: str) -> tuple[str, ...]:
        """A scale by its name or id, or all of a branch."""
        places = self.places()
        if found := tuple(
            key for key, place in places.items() if wanted.casefold() in map(str.casefold, (key, *place))
        ):
            return found
        names = sorted({name for place in places.values() for name in place})
        raise UserError(f'There is no scale or branch "{wanted}". There is: {", ".join(names)}.')

    def category_named(self, wanted: str) -> str:
        known = self.categories()
        if found := [each for each in known if each == wanted] or [
            c for c in known if c.casefold() == wanted.casefold()
        ]:
            return found[0]
        raise UserError(
            f'Nothing was sold in a category "{wanted}". There is: {", ".join(filter(None, known)) or "none"}.'
        )


def place_of(places: dict[str, Place], scale: str) -> Place:
    """A cloned scale's ledger begins with another's sales."""
    return places.get(scale) or Place(scale[:8], "")


@contextmanager
def open_books(store: Store) -> Iterator[Books]:
    if store.settings.hub.office and store.is_copy:
        raise UserError("This office is a copy, so it does not use the hub. Join it with `greengrocer hub join`.")
    if not store.hub_url:
        yield Books(store)
        return
    from kiosk.storage.hub.connection import Hub

    with closing(Hub(store.hub_url)) as hub:
        yield Books(store, hub)
