"""Questions to the ledger."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum

import sqlalchemy as sa

from kiosk.storage.ledger import PREPACK
from kiosk.storage.schema import bookmarks, ledger, products
from kiosk.storage.store import Store


class SaleStatus(StrEnum):
    PRINTED = "printed"
    UNKNOWN = "unknown"
    FAILED = "failed"
    VOIDED = "voided"


@dataclass(frozen=True)
class SalesSum:
    code: str
    name: str
    status: SaleStatus
    unit: str
    is_pack: bool
    labels: int
    quantity: Decimal
    total: Decimal


@dataclass(frozen=True)
class RecordedSale:
    entry: int
    id: str
    time: datetime
    day: date
    product: str
    status: SaleStatus
    is_flagged: bool


def _about_sale(kind: str) -> sa.Select[str]:
    later = ledger.alias()
    return sa.select(later.c.outcome).where(later.c.sale == ledger.c.uuid, later.c.kind == kind)


_STATUS = sa.case(
    (_about_sale("void").exists(), SaleStatus.VOIDED.value),
    else_=sa.func.coalesce(_about_sale("print_result").scalar_subquery(), SaleStatus.UNKNOWN.value),
).label("status")
_FLAGGED = _about_sale("flag").exists()


def sum_sales(store: Store, first: date | None, last: date | None) -> list[SalesSum]:
    """By product, status and unit, over the store's own days, both ends included."""
    groups = ledger.c.product, products.c.name, _STATUS, ledger.c.unit, ledger.c.outcome
    query = (
        sa.select(*groups, sa.func.count(), sa.func.sum(ledger.c.quantity), sa.func.sum(ledger.c.total))
        .outerjoin_from(ledger, products, products.c.code == ledger.c.product)
        .where(ledger.c.kind == "sale", ledger.c.day.between(first or date.min, last or date.max))
        .group_by(*groups)
    )
    with store.database.read() as connection:
        return [
            SalesSum(code, name or code, SaleStatus(status), unit, outcome == PREPACK, labels, quantity, total)
            for code, name, status, unit, outcome, labels, quantity, total in connection.execute(query)
        ]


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
    query = query.where(ledger.c.outcome == PREPACK, _STATUS.in_([SaleStatus.PRINTED.value, SaleStatus.UNKNOWN.value]))
    with store.database.read() as connection:
        return [
            RecordedPack(
                row.uuid,
                date.fromisoformat(row.details["packed"]),
                Decimal(row.details["net"] or 1),
                Decimal(row.details["tare"] or 0),
                row.total,
                row.details["barcode"],
            )
            for row in connection.execute(query.order_by(ledger.c.id.desc()))
        ]


def unread_sales(store: Store, job: str, most: int) -> list[RecordedSale]:
    """The oldest sales after the job's bookmark."""
    bookmark = sa.select(bookmarks.c.entry).where(bookmarks.c.job == job).scalar_subquery()
    # Not by kind, whose index would have SQLite sort every sale.
    return _recorded(store, ledger.c.id > sa.func.coalesce(bookmark, 0), most)


def find_sale(store: Store, sale_id: str) -> RecordedSale | None:
    return next(iter(_recorded(store, ledger.c.uuid == sale_id, 1)), None)


def _recorded(store: Store, condition: sa.ColumnElement[bool], most: int) -> list[RecordedSale]:
    query = sa.select(ledger.c.id, ledger.c.uuid, ledger.c.time, ledger.c.day, ledger.c.product, _STATUS, _FLAGGED)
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
