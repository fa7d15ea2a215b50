"""Read sales from the ledger: their sums and their list for reports, and single sales for the kiosk's own jobs.

What takes a connection runs on a store's database and on a hub's alike.
"""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic_core import from_json

from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.storage.database import ReadableDatabase
from kiosk.storage.schema import EntryKind, ExactDecimal, bookmarks, day_tallies, hour_tallies, ledger
from kiosk.storage.selection import COUNTED, Purpose, SaleFilter, SaleStatus, Selection
from kiosk.storage.store import Store
from kiosk.storage.tallies import sale_at_stake, sale_flag, sale_status, sum_columns

ROWS_PER_FETCH = 500

# It has the columns that were grouped by, and the sums of `day_tallies` or `hour_tallies`.
TallyRow = sa.Row[Any]


# Sums


class Tallies:
    """The tallies as one transaction sees them, so that several sums agree while selling goes on."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def sum_all(self, selection: Selection, *group_by: str) -> list[TallyRow]:
        """Sum the selected labels, whatever their purpose and status, by the named columns."""
        return self._sum(day_tallies, group_by, _make_conditions(day_tallies.c, selection))

    def sum_counted(self, selection: Selection, *group_by: str) -> list[TallyRow]:
        """Sum the shoppers' labels that printed, or may have, by the named columns."""
        table = hour_tallies if "hour" in group_by else day_tallies
        conditions = [*_make_conditions(table.c, selection), table.c.purpose != Purpose.PREPACK.value]
        if "status" in table.c:
            conditions.append(table.c.status.in_([status.value for status in COUNTED]))
        return self._sum(table, group_by, conditions)

    def _sum(
        self, table: sa.Table, group_by: Iterable[str], conditions: Iterable[sa.ColumnElement[bool]]
    ) -> list[TallyRow]:
        keys = [table.c[name] for name in group_by]
        sums = []
        for column in sum_columns(table):
            sum_type = ExactDecimal if isinstance(column.type, ExactDecimal) else sa.BigInteger
            sums.append(sa.cast(sa.func.sum(column), sum_type).label(column.name))
        return list(self._connection.execute(sa.select(*keys, *sums).where(*conditions).group_by(*keys)))


def read_tally_values(database: ReadableDatabase, column: str) -> list[str]:
    """Return the distinct values of a column of the tallies, such as the scales or categories that have sales."""
    with database.read() as connection:
        return sorted(connection.scalars(sa.select(day_tallies.c[column]).distinct()))


def _make_conditions(
    columns: Any, selection: Selection, only: SaleFilter | None = None
) -> Iterator[sa.ColumnElement[bool]]:
    """Yield the SQL conditions of a selection. `columns` has attributes named like the tallies' columns."""
    if selection.first:
        yield columns.day >= selection.first
    if selection.last:
        yield columns.day <= selection.last
    if selection.scales is not None:
        yield columns.scale.in_(selection.scales)
    if selection.product is not None:
        yield columns.product == selection.product
    if selection.category is not None:
        yield columns.category == selection.category

    if only is SaleFilter.PREPACKS:
        yield columns.purpose == Purpose.PREPACK.value
    elif only:
        yield columns.purpose != Purpose.PREPACK.value
    if only is SaleFilter.FLAGGED:
        yield columns.flag != ""
    elif only in (SaleFilter.VOIDED, SaleFilter.FAILED, SaleFilter.UNKNOWN):
        yield columns.status == SaleStatus(only).value


# The list of sales


class OfferedProduct(NamedTuple):
    """A product that a sale's details name as offered: the first of a tile, or the chosen one."""

    code: str
    probability: float
    tile_number: int  # from 1
    tile_size: int  # how many products that tile had


def read_offered(details: dict[str, Any], chosen: str) -> list[OfferedProduct]:
    """Return what a sale's details say was offered. A chosen product beyond the first follows that of its tile."""
    entries = details["offered"]
    sizes = dict(enumerate(details.get("tile_sizes", []), 1))  # release 0.4.0 had one product on each tile
    is_chosen_extra = 0 < len(sizes) < len(entries)
    offered = []
    tile_number = 0
    for code, probability in entries:
        if not (is_chosen_extra and code == chosen):
            tile_number += 1
        offered.append(OfferedProduct(code, float(probability), tile_number, sizes.get(tile_number, 1)))
    return offered


class ListedSale(NamedTuple):
    """A sale as a list or an export shows it, with what has become of it."""

    id: str
    day: date
    time: datetime  # on the clock of the store that sold it
    scale: str
    product: str
    purpose: str
    status: str
    flag: str
    at_stake: Decimal
    total: Decimal
    quantity: Decimal
    unit: str
    details: dict[str, Any]

    @property
    def counts(self) -> bool:
        """Whether it is part of the takings."""
        return self.status in COUNTED and self.purpose != Purpose.PREPACK


# The tallies' key, as SQL about a row of the ledger.
_SALE = SimpleNamespace(
    day=ledger.c.day,
    scale=ledger.c.scale,
    product=ledger.c.product,
    category=sa.func.coalesce(ledger.c.details["category"].as_string(), ""),
    purpose=sa.func.coalesce(ledger.c.outcome, ""),
    status=sale_status(),
    flag=sale_flag(),
)
_SALES_OF_DAY = sa.select(
    ledger.c.uuid,
    ledger.c.time,
    ledger.c.utc_offset,
    sa.cast(ledger.c.details, sa.Text),  # pydantic parses it faster than `json` does
    # The rest are ListedSale's fields from `scale` to `unit`, in their order.
    _SALE.scale,
    _SALE.product,
    _SALE.purpose,
    _SALE.status,
    _SALE.flag,
    sale_at_stake(),
    ledger.c.total,
    ledger.c.quantity,
    ledger.c.unit,
).where(ledger.c.day == sa.bindparam("listed_day"))


def read_sales(
    connection: sa.Connection, selection: Selection, only: SaleFilter | None = None, newest_first: bool = False
) -> Generator[ListedSale, None, None]:
    """Yield the selected sales in the order of their time, in constant memory.

    The tallies say which days and products to look at, so a rare sort of sale is found at once.
    """
    tally_conditions = list(_make_conditions(day_tallies.c, selection, only))
    days = connection.scalars(sa.select(day_tallies.c.day).where(*tally_conditions).distinct()).all()

    query = _SALES_OF_DAY.where(
        *_make_conditions(_SALE, Selection(scales=selection.scales, category=selection.category), only)
    )
    if only or selection.product is not None or selection.category is not None:
        is_listed_day = day_tallies.c.day == sa.bindparam("listed_day")
        matching_products = sa.select(day_tallies.c.product).where(is_listed_day, *tally_conditions)
        query = query.where(ledger.c.product.in_(matching_products))
    else:
        query = query.where(ledger.c.kind == EntryKind.SALE.value)
    if newest_first:
        query = query.order_by(ledger.c.time.desc(), ledger.c.id.desc())
    else:
        query = query.order_by(ledger.c.time, ledger.c.id)

    for day in sorted(days, reverse=newest_first):
        yield from _read_sales_of_day(connection, query, day)


def read_flags(connection: sa.Connection, sale_id: str) -> list[tuple[str, dict[str, Any]]]:
    """Return the reason and the details of each of a sale's flags."""
    query = (
        sa.select(ledger.c.outcome, ledger.c.details)
        .where(ledger.c.sale == sale_id, ledger.c.kind == EntryKind.FLAG.value)
        .order_by(ledger.c.outcome)
    )
    return [(reason, details or {}) for reason, details in connection.execute(query)]


def _read_sales_of_day(connection: sa.Connection, query: sa.Executable, day: date) -> Iterator[ListedSale]:
    try:
        with connection.execute(query, {"listed_day": day}, execution_options={"yield_per": ROWS_PER_FETCH}) as rows:
            for sale_id, time, utc_offset, details, *other_fields in rows:
                local_time = time.astimezone(_fixed_time_zone(utc_offset))
                # This is quicker than keywords, which matters in an export of a million sales.
                yield ListedSale._make((sale_id, day, local_time, *other_fields, from_json(details)))
    except (ValueError, TypeError, ArithmeticError):
        raise UserError(_("A sale of {day} is damaged. Check the ledger, as with `sales verify`.", day=day)) from None


@cache
def _fixed_time_zone(offset_minutes: int) -> timezone:
    return timezone(timedelta(minutes=offset_minutes))


# Sales for the kiosk's own jobs


@dataclass(frozen=True)
class RecordedSale:
    """What learning and photo search need to know of a sale."""

    entry: int
    id: str
    time: datetime
    day: date
    product: str
    status: SaleStatus
    is_flagged: bool


@dataclass(frozen=True)
class RecordedPack:
    """What is needed to label a pre-pack again."""

    id: str
    packed: date
    quantity: Decimal
    tare: Decimal
    total: Decimal
    barcode: str


def read_valid_packs(store: Store, code: str, since: date) -> list[RecordedPack]:
    """Return a product's pre-packs whose labels have neither failed nor been voided, newest first."""
    query = (
        sa.select(ledger)
        .where(ledger.c.kind == EntryKind.SALE, ledger.c.day >= since, ledger.c.product == code)
        .where(ledger.c.outcome == Purpose.PREPACK, sale_status().in_(COUNTED))
        .order_by(ledger.c.id.desc())
    )
    with store.database.read() as connection:
        return [
            RecordedPack(
                id=row.uuid,
                packed=date.fromisoformat(row.details["packed"]),
                quantity=Decimal(row.details["net"] or 1),
                tare=Decimal(row.details["tare"] or 0) - Decimal(row.details.get("residue") or 0),
                total=row.total,
                barcode=row.details["barcode"],
            )
            for row in connection.execute(query)
        ]


def find_sale(store: Store, sale_id: str) -> RecordedSale | None:
    sales = _read_recorded_sales(store, ledger.c.uuid == sale_id, limit=1)
    return sales[0] if sales else None


def read_sales_after_bookmark(store: Store, job: str, limit: int) -> list[RecordedSale]:
    """Return the oldest sales that a background job has not yet seen, leaving out a demo's samples."""
    bookmark = sa.select(bookmarks.c.entry).where(bookmarks.c.job == job).scalar_subquery()
    is_unseen = ledger.c.id > sa.func.coalesce(bookmark, 0)
    is_real = ledger.c.outcome.is_distinct_from(Purpose.SAMPLE)
    return _read_recorded_sales(store, sa.and_(is_unseen, is_real), limit)


def move_bookmark(store: Store, job: str, sale: RecordedSale) -> None:
    """Note that a background job has seen every sale up to this one."""
    with store.database.write() as connection:
        connection.execute(bookmarks.delete().where(bookmarks.c.job == job))
        connection.execute(bookmarks.insert(), {"job": job, "entry": sale.entry})


def last_sample_time(store: Store) -> datetime | None:
    """Return the time of a demo store's last made-up sale."""
    query = sa.select(ledger.c.time).where(ledger.c.outcome == Purpose.SAMPLE).order_by(ledger.c.id.desc()).limit(1)
    with store.database.read() as connection:
        time: datetime | None = connection.scalar(query)
    return time


def _read_recorded_sales(store: Store, condition: sa.ColumnElement[bool], limit: int) -> list[RecordedSale]:
    is_sale = ledger.c.product.is_not(None)  # not by `kind`, whose index would have SQLite sort every sale
    columns = ledger.c["id", "uuid", "time", "day", "product"]
    query = sa.select(*columns, sale_status().label("status"), sale_flag().label("flag"))
    query = query.where(condition, is_sale).order_by(ledger.c.id).limit(limit)
    with store.database.read() as connection:
        return [
            RecordedSale(
                entry=row.id,
                id=row.uuid,
                time=row.time,
                day=row.day,
                product=row.product,
                status=SaleStatus(row.status),
                is_flagged=row.flag != "",
            )
            for row in connection.execute(query)
        ]
