"""Saves an edit of the catalog whole, without keeping a sale waiting for the write lock.

A small edit is one transaction. A large one is first put into `queued_edits`, compressed, in one short transaction;
from then on it counts as made. It is then applied a batch at a time, with pauses for other writers. Whoever reads the
catalog next finishes it, so no reader sees half of it, not even after a power cut.
"""

import json
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.storage.changes import Edit, apply_edits, log_edits
from kiosk.storage.database import DamagedDatabaseError, to_json
from kiosk.storage.disk import spare_bytes
from kiosk.storage.schema import changes, prices, products, queued_edits
from kiosk.storage.store import Store

BATCH_SIZE = 250  # products
# For its first 128 ms, a waiting writer tries again at least every 25 ms, so it cannot miss a pause.
PAUSE_EVERY = 0.1  # seconds
MIN_PAUSE = 0.03
BYTES_PER_PRODUCT = 2000  # on disk, with its price, their log and the indexes

_CODES: sa.Select[str] = sa.select(sa.column("value")).select_from(
    sa.func.json_each(sa.bindparam("codes", type_=sa.JSON))
)
_PRESENT = sa.select(products.c.code).where(products.c.code.in_(_CODES))
_LATER_PRICES = (
    sa.select(prices)
    .where(prices.c.product.in_(_CODES), prices.c.starts > sa.bindparam("moment"))
    .order_by(prices.c.id)
)
_NEXT = sa.select(queued_edits).order_by(queued_edits.c.id).limit(1)


class ProductEdit(NamedTuple):
    product: Edit | None
    price: Edit | None


@dataclass(frozen=True)
class Batch:
    author: str
    moment: datetime  # from which its prices hold
    edits: list[ProductEdit]


@contextmanager
def read_between_edits(store: Store) -> Iterator[sa.Connection]:
    """Give a snapshot in which no edit is half applied."""
    while True:
        with store.database.read() as connection:
            if not _has_queued(connection):
                yield connection
                return
        _apply_queued(store, {})


def catalog_version(connection: sa.Connection) -> tuple[int | None, ...]:
    """Return a value that differs after every edit of products or prices."""
    newest = sa.select(sa.func.max(changes.c.id))
    return tuple(connection.scalar(newest.where(changes.c.subject == table.name)) for table in (products, prices))


def save_unless_outdated(store: Store, batch: Batch, version: tuple[int | None, ...]) -> bool:
    """Save the batch if the catalog is still of that version. Return whether it was."""
    if not batch.edits:
        return True
    queued = _split(batch) if len(batch.edits) > BATCH_SIZE else {}
    if queued and spare_bytes(store.folder) < BYTES_PER_PRODUCT * len(batch.edits):
        raise UserError(_("The disk is too full for so many products. Nothing was changed."))
    with store.database.write() as connection:
        if catalog_version(connection) != version or _has_queued(connection):
            return False
        if queued:
            connection.execute(queued_edits.insert(), [{"batch": packed} for packed in queued])
        else:
            apply_batch(store, connection, batch)
    if queued:
        _apply_queued(store, queued)
    return True


def apply_batch(store: Store, connection: sa.Connection, batch: Batch) -> None:
    product_edits = [edit.product for edit in batch.edits if edit.product]
    price_edits = [edit.price for edit in batch.edits if edit.price]
    # A hub may have brought one of the new products since the edit was queued.
    present = set(connection.scalars(_PRESENT, {"codes": [edit.key for edit in product_edits if not edit.before]}))
    arrived = [edit for edit in product_edits if edit.before is None and edit.key in present]
    log_edits(store, connection, products, arrived, batch.author)
    apply_edits(store, connection, products, [edit for edit in product_edits if edit not in arrived], batch.author)
    apply_edits(store, connection, prices, price_edits, batch.author)
    _move_later_prices_last(connection, {edit.after["product"] for edit in price_edits if edit.after}, batch.moment)


def _move_later_prices_last(connection: sa.Connection, codes: set[object], moment: datetime) -> None:
    """The last row written counts, so those that start later than a new one move behind it."""
    for row in connection.execute(_LATER_PRICES, {"codes": list(codes), "moment": moment}).mappings().all():
        connection.execute(prices.insert(), {name: row[name] for name in row if name != "id"})
        connection.execute(prices.delete().where(prices.c.id == row["id"]))


def _has_queued(connection: sa.Connection) -> bool:
    return connection.scalar(sa.select(queued_edits.c.id).limit(1)) is not None


def _apply_queued(store: Store, at_hand: dict[bytes, Batch]) -> None:
    """Apply the whole queue. The batches that are `at_hand` need not be unpacked."""
    from filelock import FileLock

    with FileLock(store.folder / "edits.lock"):  # two at once would fill each other's pauses
        last_pause = time.monotonic()
        while True:
            with store.database.read() as connection:
                row = connection.execute(_NEXT).first()
            if row is None:
                return
            if (busy := time.monotonic() - last_pause) > PAUSE_EVERY:
                time.sleep(max(MIN_PAUSE, busy / 3))
                last_pause = time.monotonic()
            batch = at_hand.get(row.batch) or _unpack(store, row.batch)
            with store.database.write() as connection:
                apply_batch(store, connection, batch)
                connection.execute(queued_edits.delete().where(queued_edits.c.id == row.id))


def _split(batch: Batch) -> dict[bytes, Batch]:
    """Return the parts in their order, by their packed form."""
    starts = range(0, len(batch.edits), BATCH_SIZE)
    parts = (replace(batch, edits=batch.edits[start : start + BATCH_SIZE]) for start in starts)
    return {_pack(part): part for part in parts}


def _pack(batch: Batch) -> bytes:
    edits = [[edit and vars(edit) for edit in pair] for pair in batch.edits]
    return zlib.compress(to_json([batch.author, batch.moment, edits]).encode(), 1)


def _unpack(store: Store, packed: bytes) -> Batch:
    try:
        author, moment, pairs = json.loads(zlib.decompress(packed))
    except zlib.error:
        raise DamagedDatabaseError(store.database.path) from None
    edits = []
    for product, price in pairs:
        if price and price["after"]["starts"]:
            price["after"]["starts"] = datetime.fromisoformat(price["after"]["starts"])
        edits.append(ProductEdit(product and Edit(**product), price and Edit(**price)))
    return Batch(author, datetime.fromisoformat(moment), edits)
