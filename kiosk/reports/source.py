"""The sales that a store can see: its own, or in an office those of the whole chain."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, NamedTuple

from kiosk.errors import UserError
from kiosk.storage.catalog import read_product_names, read_products
from kiosk.storage.database import ReadableDatabase
from kiosk.storage.ledger.queries import read_tally_values
from kiosk.storage.store import Store

if TYPE_CHECKING:
    from kiosk.hub.connection import Hub


class ScaleInfo(NamedTuple):
    name: str
    branch: str


class SalesSource:
    def __init__(self, store: Store, hub: "Hub | None" = None) -> None:
        self.store = store
        self.hub = hub if store.settings.hub.office else None  # whose sales these are
        self.witness = None if store.settings.hub.office else hub  # which has a copy of this scale's
        self.database: ReadableDatabase = self.hub or store.database

    def read_scales(self) -> dict[str, ScaleInfo]:
        """By scale."""
        store = self.store
        if not self.hub:
            name = store.settings.store.name
            return {
                store.scale_id: ScaleInfo(store.scale_name, store.id) if store.scale_name else ScaleInfo(name, name)
            }
        from kiosk.hub.members import read_members

        self.hub.check_revision()
        with self.hub.read() as connection:
            return {each.id: ScaleInfo(each.name, each.branch) for each in read_members(connection) if each.branch}

    def product_names(self) -> dict[str, tuple[str, str]]:
        return read_product_names(self.store)

    def find_product_code(self, wanted: str) -> str:
        from kiosk.catalog.lookup import ProductIndex

        return wanted if wanted in self.product_names() else ProductIndex(read_products(self.store)).find(wanted).code

    def categories(self) -> list[str]:
        return read_tally_values(self.database, "category")

    def find_scales(self, wanted: str) -> tuple[str, ...]:
        """A scale by its name or id, or all of a branch."""
        places = self.read_scales()
        if found := tuple(
            key for key, place in places.items() if wanted.casefold() in map(str.casefold, (key, *place))
        ):
            return found
        names = sorted({name for place in places.values() for name in place})
        raise UserError(f'There is no scale or branch "{wanted}". There is: {", ".join(names)}.')

    def find_category(self, wanted: str) -> str:
        known = self.categories()
        if found := [each for each in known if each == wanted] or [
            c for c in known if c.casefold() == wanted.casefold()
        ]:
            return found[0]
        raise UserError(
            f'Nothing was sold in a category "{wanted}". There is: {", ".join(filter(None, known)) or "none"}.'
        )


def scale_info(places: dict[str, ScaleInfo], scale: str) -> ScaleInfo:
    """A cloned scale's ledger begins with another's sales."""
    return places.get(scale) or ScaleInfo(scale[:8], "")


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
