"""Edits single products: their prices, fields and pictures. An edit is checked as a row of a price list is."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

from kiosk.catalog.lookup import ProductIndex
from kiosk.catalog.sellable import describe_till_conflict, find_sale_problem, find_till_conflicts
from kiosk.errors import UserError, describe_error
from kiosk.messages import _
from kiosk.recognition.folders import find_photos
from kiosk.selling.product import Product
from kiosk.storage.catalog import cancel_scheduled_price, edit_products, products_with_own_price, read_products
from kiosk.storage.photos import discard_new_pictures_on_error, save_picture
from kiosk.storage.store import Store
from models.errors import PhotoError
from models.images import encode_photo, load_photo

# Hiding a product from shoppers must work whatever else is wrong with it.
_UNCHECKED_EDITS = ({"sold_out": True}, {"on_sale": False})


@dataclass(frozen=True)
class UndoStep:
    """The way to take back one change of a product."""

    code: str
    undo: Callable[[], object]


def check_product(store: Store, product: Product, catalog: Collection[Product]) -> None:
    """Raise UserError if the product could not be sold, or if the till would take it for another in the catalog."""
    problem = find_sale_problem(store.settings, product)
    if not problem:
        others = [other for other in catalog if other.code != product.code]
        clashes = find_till_conflicts(store.settings, [*others, product])
        if product.code in clashes:
            problem = describe_till_conflict(clashes[product.code])
    if problem:
        raise UserError(_("Not saved: {cause}.", cause=problem))


def check_new_product(store: Store, product: Product, catalog: Collection[Product]) -> None:
    """Raise UserError if the product's code is taken, or if it fails `check_product`."""
    for other in catalog:
        if int(other.code) == int(product.code):
            raise UserError(_("The code {code} belongs to {name}.", code=other.code, name=other.name))
    check_product(store, product, catalog)


def add_product(store: Store, product: Product, author: str) -> None:
    def edit(catalog: list[Product]) -> list[Product]:
        check_new_product(store, product, catalog)
        return [product]

    edit_products(store, edit, author)


def change_product(
    store: Store, code: str, author: str, starts: datetime | None = None, **values: Any
) -> UndoStep | None:
    """Set only the given fields of a product, so that what others have changed meanwhile stays.

    A new price applies from `starts`, if that is in the future. Return None if the fields had those values already.
    """
    if starts and starts <= store.now():
        starts = None
    old_values = _write_fields(store, code, values, author, starts=starts)
    if old_values == values:
        return None
    if starts:
        return UndoStep(code, partial(cancel_scheduled_price, store, code, starts, author))
    return UndoStep(code, partial(_write_fields, store, code, old_values, author, expected=values))


def set_price(store: Store, code: str, amount: Decimal, author: str, branch: str | None = None) -> None:
    """Set a product's price in its present unit. With `branch`, set it for that branch alone."""

    def edit(catalog: list[Product]) -> list[Product]:
        edited = [replace(product, price=amount) for product in catalog if product.code == code]
        for product in edited:
            check_product(store, product, catalog)
        return edited

    edit_products(store, edit, author, branch=branch)


def next_occurrence(store: Store, time_of_day: time) -> datetime:
    """Return that time today on the store's clock, or tomorrow if it has passed."""
    now = store.local(store.now())
    day = now.date()
    if time_of_day <= now.time():
        day += timedelta(days=1)
    return datetime.combine(day, time_of_day, now.tzinfo)


def product_in_branch(store: Store, code: str, branch: str) -> Product | None:
    """Return a product with the price that a branch sells it at."""
    return next((product for product in read_products(store, branch=branch) if product.code == code), None)


def branch_prices(store: Store, branch: str) -> list[tuple[Product, Product]]:
    """Return the products that a branch prices itself, each as the branch sells it and as the chain does."""
    codes = products_with_own_price(store, branch)
    in_chain = {product.code: product for product in read_products(store, branch="")}
    return [
        (product, in_chain[product.code])
        for product in read_products(store, branch=branch)
        if product.code in codes and product.code in in_chain
    ]


def set_picture(store: Store, code: str, file: Path, author: str) -> UndoStep | None:
    """Make a photo file the picture on a product's tile."""
    try:
        picture = _import_picture(store, file)
    except PhotoError as error:
        raise UserError(_("{file}: {cause}.", file=file.name, cause=describe_error(error))) from None
    return change_product(store, code, author, picture=picture)


def set_pictures(store: Store, folder: Path, author: str) -> tuple[int, list[tuple[Path, str]]]:
    """Set pictures from a folder whose files are named by a product's code or name.

    Return how many were set, and each skipped file with the cause.
    """
    index = ProductIndex(read_products(store))
    pictures: dict[str, str] = {}
    skipped = []

    def edit(catalog: list[Product]) -> list[Product]:
        return [replace(product, picture=pictures[product.code]) for product in catalog if product.code in pictures]

    with discard_new_pictures_on_error(store):
        for file in find_photos(folder):
            try:
                code = index.find(file.stem).code
                if code in pictures:
                    raise UserError(_("Another file is already the picture of {code}.", code=code))
                pictures[code] = _import_picture(store, file)
            except (UserError, PhotoError) as error:
                skipped.append((file, describe_error(error)))
        edit_products(store, edit, author)
    return len(pictures), skipped


def _import_picture(store: Store, file: Path) -> str:
    """Copy a photo into the store's pictures, and return its name there."""
    return save_picture(store, encode_photo(load_photo(file)))


def _write_fields(
    store: Store,
    code: str,
    values: dict[str, Any],
    author: str,
    starts: datetime | None = None,
    expected: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """Save fields of a product, and return their old values. With `expected`, refuse if those are not as expected."""
    old_values = {}

    def edit(catalog: list[Product]) -> list[Product]:
        old = next(product for product in catalog if product.code == code)
        for name in values:
            old_values[name] = getattr(old, name)
        if expected is not None and expected != old_values:
            raise UserError(_("Not undone: {name} has been changed again since.", name=old.name))
        new = replace(old, **values)
        if values not in _UNCHECKED_EDITS:
            check_product(store, new, catalog)
        return [new]

    edit_products(store, edit, author, starts)
    return old_values
