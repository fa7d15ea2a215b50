"""Save an edit of the catalog whole, without keeping a sale waiting for the write lock.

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
BYTES_PER_PRODUCT = 2000  # on disk, with its price, their log and the indexes
# For its first 128 ms, a waiting writer tries again at least every 25 ms, so it cannot miss a pause.
PAUSE_EVERY = 0.1  # seconds
MIN_PAUSE = 0.03
PAUSE_SHARE = 1 / 3  # of the time worked since the last pause

CatalogVersion = tuple[int | None, ...]

# These queries take their product codes as one JSON list.
_CODES: sa.Select[str] = sa.select(sa.column("value")).select_from(
    sa.func.json_each(sa.bindparam("codes", type_=sa.JSON))
)
_EXISTING_CODES = sa.select(products.c.code).where(products.c.code.in_(_CODES))
_LATER_PRICES = (
    sa.select(prices)
    .where(prices.c.product.in_(_CODES), prices.c.starts > sa.bindparam("moment"))
    .order_by(prices.c.id)
)
_NEXT_BATCH = sa.select(queued_edits).order_by(queued_edits.c.id).limit(1)


class ProductEdit(NamedTuple):
    """The edits of one product's row and of its price, which are always saved together."""

    product: Edit | None
    price: Edit | None


@dataclass(frozen=True)
class EditBatch:
    """Edits of several products by one author."""

    author: str
    moment: datetime  # from which its prices hold
    edits: list[ProductEdit]


@contextmanager
def read_between_edits(store: Store) -> Iterator[sa.Connection]:
    """Open a snapshot in which no edit is half applied, finishing a queued one first."""
    while True:
        with store.database.read() as connection:
            if not _has_queued_batches(connection):
                yield connection
                return
        _apply_queue(store, unpacked={})


def read_catalog_version(connection: sa.Connection) -> CatalogVersion:
    """Return a value that differs after every edit of products or prices."""
    newest = sa.select(sa.func.max(changes.c.id))
    return tuple(connection.scalar(newest.where(changes.c.subject == table.name)) for table in (products, prices))


def save_unless_outdated(store: Store, batch: EditBatch, version: CatalogVersion) -> bool:
    """Save the batch if the catalog is still of that version. Return whether it was."""
    if not batch.edits:
        return True
    is_large = len(batch.edits) > BATCH_SIZE
    if is_large and spare_bytes(store.folder) < BYTES_PER_PRODUCT * len(batch.edits):
        raise UserError(_("The disk is too full for so many products. Nothing was changed."))
    parts = _split_and_pack(batch) if is_large else {}
    with store.database.write() as connection:
        if read_catalog_version(connection) != version or _has_queued_batches(connection):
            return False
        if is_large:
            connection.execute(queued_edits.insert(), [{"batch": packed} for packed in parts])
        else:
            apply_batch(store, connection, batch)
    if is_large:
        _apply_queue(store, unpacked=parts)
    return True


def apply_batch(store: Store, connection: sa.Connection, batch: EditBatch) -> None:
    """Make and log a batch's edits, in the caller's transaction."""
    product_edits = [edit.product for edit in batch.edits if edit.product]
    price_edits = [edit.price for edit in batch.edits if edit.price]

    # A hub may have brought one of the new products since the edit was queued. That one's edit is only logged.
    new_codes = [edit.key for edit in product_edits if not edit.before]
    arrived_codes = set(connection.scalars(_EXISTING_CODES, {"codes": new_codes}))
    arrived = [edit for edit in product_edits if edit.before is None and edit.key in arrived_codes]
    others = [edit for edit in product_edits if edit not in arrived]
    log_edits(store, connection, products, arrived, batch.author)
    apply_edits(store, connection, products, others, batch.author)

    apply_edits(store, connection, prices, price_edits, batch.author)
    repriced_codes = {edit.after["product"] for edit in price_edits if edit.after}
    _move_later_prices_last(connection, repriced_codes, batch.moment)


def _move_later_prices_last(connection: sa.Connection, codes: set[object], moment: datetime) -> None:
    """Write again the prices that start after `moment`, since the last row written counts."""
    for row in connection.execute(_LATER_PRICES, {"codes": list(codes), "moment": moment}).mappings().all():
        connection.execute(prices.insert(), {name: row[name] for name in row if name != "id"})
        connection.execute(prices.delete().where(prices.c.id == row["id"]))


def _has_queued_batches(connection: sa.Connection) -> bool:
    return connection.scalar(sa.select(queued_edits.c.id).limit(1)) is not None


def _apply_queue(store: Store, unpacked: dict[bytes, EditBatch]) -> None:
    """Apply every queued batch. `unpacked` holds those that the caller still has, by their packed form."""
    from filelock import FileLock

    with FileLock(store.paths.edits_lock):  # two processes at once would fill each other's pauses
        last_pause = time.monotonic()
        while True:
            with store.database.read() as connection:
                row = connection.execute(_NEXT_BATCH).first()
            if row is None:
                return
            busy_seconds = time.monotonic() - last_pause
            if busy_seconds > PAUSE_EVERY:
                time.sleep(max(MIN_PAUSE, busy_seconds * PAUSE_SHARE))
                last_pause = time.monotonic()
            batch = unpacked.get(row.batch) or _unpack(store, row.batch)
            with store.database.write() as connection:
                apply_batch(store, connection, batch)
                connection.execute(queued_edits.delete().where(queued_edits.c.id == row.id))


def _split_and_pack(batch: EditBatch) -> dict[bytes, EditBatch]:
    """Return a large batch's parts in their order, by their packed form."""
    parts = {}
    for start in range(0, len(batch.edits), BATCH_SIZE):
        part = replace(batch, edits=batch.edits[start : start + BATCH_SIZE])
        parts[_pack(part)] = part
    return parts


def _pack(batch: EditBatch) -> bytes:
    pairs = [(vars(product) if product else None, vars(price) if price else None) for product, price in batch.edits]
    return zlib.compress(to_json([batch.author, batch.moment, pairs]).encode(), level=1)


def _unpack(store: Store, packed: bytes) -> EditBatch:
    try:
        author, moment, pairs = json.loads(zlib.decompress(packed))
    except zlib.error:
        raise DamagedDatabaseError(store.paths.database) from None
    edits = []
    for product, price in pairs:
        if price and price["after"]["starts"]:
            price["after"]["starts"] = datetime.fromisoformat(price["after"]["starts"])
        edits.append(ProductEdit(Edit(**product) if product else None, Edit(**price) if price else None))
    return EditBatch(author, datetime.fromisoformat(moment), edits)
