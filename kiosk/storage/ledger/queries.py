"""Questions to the tallies, of a scale or a hub."""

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
from kiosk.storage.ledger.selection import COUNTED, Purpose, SaleFilter, SaleStatus, Selection
from kiosk.storage.ledger.tallies import flag_of, stake_of, status_of
from kiosk.storage.schema import ExactDecimal, bookmarks, day_tallies, hour_tallies, ledger
from kiosk.storage.store import Store

TallyRow = sa.Row[Any]  # with the columns that were asked for, and the sums of `day_tallies` or `hour_tallies`


class Tallies:
    """Of one moment, so that the answers agree while selling goes on."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def sum_all(self, selection: Selection, *by: str) -> list[TallyRow]:
        return self._add_up(day_tallies, by, narrowed(day_tallies.c, selection))

    def sum_counted(self, selection: Selection, *by: str) -> list[TallyRow]:
        """Shoppers' labels that printed, or may have."""
        table = hour_tallies if "hour" in by else day_tallies
        conditions = [*narrowed(table.c, selection), table.c.purpose != Purpose.PREPACK.value]
        if "status" in table.c:
            conditions.append(table.c.status.in_([each.value for each in COUNTED]))
        return self._add_up(table, by, conditions)

    def _add_up(
        self, table: sa.Table, by: Iterable[str], conditions: Iterable[sa.ColumnElement[bool]]
    ) -> list[TallyRow]:
        keys = [table.c[name] for name in by]
        sums = (
            sa.cast(sa.func.sum(each), ExactDecimal if isinstance(each.type, ExactDecimal) else sa.BigInteger).label(
                each.name
            )
            for each in table.columns
            if not each.primary_key
        )
        return list(self._connection.execute(sa.select(*keys, *sums).where(*conditions).group_by(*keys)))


def narrowed(columns: Any, selection: Selection, only: SaleFilter | None = None) -> Iterator[sa.ColumnElement[bool]]:
    """Conditions on anything that has the tallies' column names."""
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
    if only:
        yield (
            (columns.purpose == Purpose.PREPACK.value) if only is SaleFilter.PREPACKS else columns.purpose != "prepack"
        )
    if only is SaleFilter.FLAGGED:
        yield columns.flag != ""
    elif only in (SaleFilter.VOIDED, SaleFilter.FAILED, SaleFilter.UNKNOWN):
        yield columns.status == str(only)


def read_tally_values(database: ReadableDatabase, column: str) -> list[str]:
    """The scales or categories that have sold anything."""
    with database.read() as connection:
        return sorted(connection.scalars(sa.select(day_tallies.c[column]).distinct()))


# JOINED from kiosk/storage/ledger/sale_list.py:
# Each sale of a selection, from a scale's or a hub's ledger, in constant memory.


ROWS_A_FETCH = 500


class ListedSale(NamedTuple):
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
        return self.status in COUNTED and self.purpose != Purpose.PREPACK


_FACTS = SimpleNamespace(
    day=ledger.c.day,
    scale=ledger.c.scale,
    product=ledger.c.product,
    category=sa.func.coalesce(ledger.c.details["category"].as_string(), ""),
    purpose=sa.func.coalesce(ledger.c.outcome, ""),
    status=status_of(),
    flag=flag_of(),
)
_SALES = sa.select(
    *(ledger.c.uuid, ledger.c.time, ledger.c.utc_offset, sa.cast(ledger.c.details, sa.Text)),
    *(_FACTS.scale, _FACTS.product, _FACTS.purpose, _FACTS.status, _FACTS.flag, stake_of()),
    *(ledger.c.total, ledger.c.quantity, ledger.c.unit),
).where(ledger.c.day == sa.bindparam("that_day"))


def read_sales(
    connection: sa.Connection, selection: Selection, only: SaleFilter | None = None, newest_first: bool = False
) -> Generator[ListedSale, None, None]:
    """Day by day. The tallies say which days and products to look at, so a rare thing is found at once."""
    in_tallies = list(narrowed(day_tallies.c, selection, only))
    days = sorted(connection.scalars(sa.select(day_tallies.c.day).where(*in_tallies).distinct()), reverse=newest_first)
    query = _SALES.where(*narrowed(_FACTS, Selection(None, None, selection.scales, None, selection.category), only))
    if only or selection.product is not None or selection.category is not None:
        products = sa.select(day_tallies.c.product).where(day_tallies.c.day == sa.bindparam("that_day"), *in_tallies)
        query = query.where(ledger.c.product.in_(products))
    else:
        query = query.where(ledger.c.kind == "sale")
    order = ledger.c.time, ledger.c.id
    query = query.order_by(*(each.desc() if newest_first else each for each in order))
    for day in days:
        try:
            with connection.execute(query, {"that_day": day}, execution_options={"yield_per": ROWS_A_FETCH}) as rows:
                for sale, time, offset, details, *facts in rows:
                    yield ListedSale._make((sale, day, time.astimezone(_zone(offset)), *facts, from_json(details)))
        except (ValueError, TypeError, ArithmeticError):
            raise UserError(
                _("A sale of {day} is damaged. Check the ledger, as with `sales verify`.", day=day)
            ) from None


def read_flags(connection: sa.Connection, sale_id: str) -> list[tuple[str, dict[str, Any]]]:
    """Each reason, with what the camera saw."""
    query = sa.select(ledger.c.outcome, ledger.c.details).where(ledger.c.sale == sale_id, ledger.c.kind == "flag")
    return [(reason, details or {}) for reason, details in connection.execute(query.order_by(ledger.c.outcome))]


@cache
def _zone(minutes: int) -> timezone:
    return timezone(timedelta(minutes=minutes))


# JOINED from kiosk/storage/ledger/sales.py:
# What the kiosk itself asks of its ledger: earlier packs, and sales to learn from.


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


def read_valid_packs(store: Store, code: str, since: date) -> list[RecordedPack]:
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


def read_sales_after_bookmark(store: Store, job: str, limit: int) -> list[RecordedSale]:
    """The oldest sales after the job's bookmark."""
    bookmark = sa.select(bookmarks.c.entry).where(bookmarks.c.job == job).scalar_subquery()
    # Not by kind, whose index would have SQLite sort every sale.
    is_real = ledger.c.outcome.is_distinct_from(Purpose.SAMPLE)
    return _recorded(store, (ledger.c.id > sa.func.coalesce(bookmark, 0)) & is_real, limit)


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


def move_bookmark(store: Store, job: str, sale: RecordedSale) -> None:
    with store.database.write() as connection:
        connection.execute(bookmarks.delete().where(bookmarks.c.job == job))
        connection.execute(bookmarks.insert(), {"job": job, "entry": sale.entry})


def last_sample_time(store: Store) -> datetime | None:
    query = sa.select(ledger.c.time).where(ledger.c.outcome == Purpose.SAMPLE).order_by(ledger.c.id.desc()).limit(1)
    with store.database.read() as connection:
        time: datetime | None = connection.scalar(query)
    return time
