"""What the kiosk itself asks of its ledger: earlier packs, and sales to learn from."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

import sqlalchemy as sa

from kiosk.reports.selection import COUNTED, Purpose, SaleStatus
from kiosk.storage.ledger.standing import flag_of, status_of
from kiosk.storage.schema import bookmarks, ledger
from kiosk.storage.store import Store


@dataclass(frozen=True)
class RecordedSale:
    entry: int
    id: str
    time: datetime
    day: date
    product: str
    status: SaleStatus
    is_flagged: bool


@dataclass(frozen=True)
class RecordedPack:
    id: str
    packed: date
    quantity: Decimal
    tare: Decimal
    total: Decimal
    barcode: str


def live_packs(store: Store, code: str, since: date) -> list[RecordedPack]:
    """A product's pre-packs whose labels count, newest first."""
    query = sa.select(ledger).where(ledger.c.kind == "sale", ledger.c.day >= since, ledger.c.product == code)
    query = query.where(ledger.c.outcome == Purpose.PREPACK, status_of().in_(COUNTED))
    with store.database.read() as connection:
        return [
            RecordedPack(
                row.uuid,
                date.fromisoformat(row.details["packed"]),
                Decimal(row.details["net"] or 1),
                Decimal(row.details["tare"] or 0) - Decimal(row.details.get("residue") or 0),
                row.total,
                row.details["barcode"],
            )
            for row in connection.execute(query.order_by(ledger.c.id.desc()))
        ]


def unread_sales(store: Store, job: str, most: int) -> list[RecordedSale]:
    """The oldest sales after the job's bookmark."""
    bookmark = sa.select(bookmarks.c.entry).where(bookmarks.c.job == job).scalar_subquery()
    # Not by kind, whose index would have SQLite sort every sale.
    is_real = ledger.c.outcome.is_distinct_from(Purpose.SAMPLE)
    return _recorded(store, (ledger.c.id > sa.func.coalesce(bookmark, 0)) & is_real, most)


def find_sale(store: Store, sale_id: str) -> RecordedSale | None:
    return next(iter(_recorded(store, ledger.c.uuid == sale_id, 1)), None)


def _recorded(store: Store, condition: sa.ColumnElement[bool], most: int) -> list[RecordedSale]:
    query = sa.select(
        ledger.c.id, ledger.c.uuid, ledger.c.time, ledger.c.day, ledger.c.product, status_of(), flag_of() != ""
    )
    query = query.where(condition, ledger.c.product.is_not(None)).order_by(ledger.c.id).limit(most)
    with store.database.read() as connection:
        return [
            RecordedSale(entry, sale_id, time, day, product, SaleStatus(status), flagged)
            for entry, sale_id, time, day, product, status, flagged in connection.execute(query)
        ]


def mark_read(store: Store, job: str, sale: RecordedSale) -> None:
    with store.database.write() as connection:
        connection.execute(bookmarks.delete().where(bookmarks.c.job == job))
        connection.execute(bookmarks.insert(), {"job": job, "entry": sale.entry})


def last_sample_time(store: Store) -> datetime | None:
    query = sa.select(ledger.c.time).where(ledger.c.outcome == Purpose.SAMPLE).order_by(ledger.c.id.desc()).limit(1)
    with store.database.read() as connection:
        time: datetime | None = connection.scalar(query)
    return time
