"""Makes a row of the catalog from all the changes to it, wherever they were made.

The later edit wins, by the hub's clock; in a product, field by field. A row depends on its changes alone and not on
when they came, so every scale ends with the same. Markdowns and "sold out" hold only in the branch that set them.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from itertools import islice
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from kiosk.storage.catalog import price_scope
from kiosk.storage.examples import example_photo
from kiosk.storage.model_choices import models_folder
from kiosk.storage.schema import Exact, UtcTime, changes, examples, markdowns, model_choices, prices, products
from kiosk.storage.store import Store
from models.pretrained import NAME as PRETRAINED

Change = sa.Row[Any]
Values = dict[str, Any]

STAYS_HERE = 0  # as a change's place
SHARED = changes.c.place.is_distinct_from(STAYS_HERE)
IN_ORDER = changes.c.agreed.nulls_last(), sa.case((changes.c.agreed.is_not(None), changes.c.uuid)), changes.c.id
KEYS_A_QUERY = 500

_READERS: dict[type, Callable[[str], object]] = {
    Exact: Decimal,
    UtcTime: datetime.fromisoformat,
    sa.Date: date.fromisoformat,
    sa.Time: time.fromisoformat,
}


def merge(connection: sa.Connection, store: Store, touched: Collection[tuple[str, str]]) -> None:
    """Each is a table's name and a key. An example or a model counts once its files are here."""

    def of(table: sa.Table) -> Iterator[tuple[str, list[Change]]]:
        return histories(connection, table, {key for subject, key in touched if subject == table.name})

    def holds_here(change: Change) -> bool:
        return change.branch in (None, store.id)

    now = store.now()
    _put(connection, products, {code: _product(history, holds_here) for code, history in of(products)})
    _put_prices(connection, {key: _prices(history, now) for key, history in of(prices)})
    here = {key: [each.after for each in history if holds_here(each)] for key, history in of(markdowns)}
    _put(connection, markdowns, {key: rows[-1] if rows else None for key, rows in here.items()})
    last = {key: history[-1].after for key, history in of(examples)}
    _put(connection, examples, {key: row if example_photo(store, key).exists() else None for key, row in last.items()})
    if any(subject == model_choices.name for subject, _ in touched):
        connection.execute(model_choices.delete())
        for version in chosen_versions(connection):
            if version == PRETRAINED or (models_folder(store) / version).is_dir():
                connection.execute(model_choices.insert(), {"version": version})


def histories(connection: sa.Connection, table: sa.Table, keys: Collection[str]) -> Iterator[tuple[str, list[Change]]]:
    query = sa.select(*changes.c["key", "before", "after", "agreed", "branch"])
    query, left = query.where(changes.c.subject == table.name, SHARED).order_by(*IN_ORDER), iter(keys)
    while some := list(islice(left, KEYS_A_QUERY)):
        found = defaultdict(list)
        for change in connection.execute(query.where(changes.c.key.in_(some))):
            found[change.key].append(change)
        yield from found.items()


def chosen_versions(connection: sa.Connection) -> list[str]:
    """The latest last."""
    query = sa.select(changes.c.key).where(changes.c.subject == model_choices.name, SHARED).order_by(*IN_ORDER)
    return list(connection.scalars(query))


def _product(history: Sequence[Change], holds_here: Callable[[Change], bool]) -> Values:
    row: Values = {"sold_out": False}
    for change in history:
        edited = {name: value for name, value in change.after.items() if value != (change.before or {}).get(name, ...)}
        row = change.after | row | edited | ({} if holds_here(change) else {"sold_out": row["sold_out"]})
    return row


def _prices(history: Sequence[Change], now: datetime) -> list[Values]:
    """Of one product in one branch or in all: the one that holds, and those to come, in the order that they count."""
    rows: list[tuple[datetime, Values]] = []
    moment = datetime.min.replace(tzinfo=UTC)
    for change in history:
        moment = change.agreed or max(moment, now)
        if change.after:
            rows.append((max(moment, _starts(change.after) or moment), change.after))
        elif cancelled := _starts(change.before):
            for each in [each for each in rows if _starts(each[1]) == cancelled][-1:]:
                rows.remove(each)
        else:
            rows.clear()  # the branch follows the chain again
    in_order = [row for _, row in sorted(rows, key=lambda each: each[0])]
    return in_order[max((at for at, row in enumerate(in_order) if not row.get("starts")), default=0) :]


def _starts(price: Values) -> datetime | None:
    return datetime.fromisoformat(price["starts"]) if price.get("starts") else None


def _put(connection: sa.Connection, table: sa.Table, rows: dict[str, Values | None]) -> None:
    (primary_key,) = table.primary_key
    if gone := [{"gone": key} for key, row in rows.items() if row is None]:
        connection.execute(table.delete().where(primary_key == sa.bindparam("gone")), gone)
    if present := [_typed(table, row) for row in rows.values() if row]:
        putting = sqlite.insert(table)
        connection.execute(putting.on_conflict_do_update([primary_key], set_=dict(putting.excluded.items())), present)


def _put_prices(connection: sa.Connection, rows: dict[str, list[Values]]) -> None:
    same = prices.c.product == sa.bindparam("code"), prices.c.store.is_not_distinct_from(sa.bindparam("branch"))
    if scopes := [dict(zip(("code", "branch"), price_scope(key), strict=True)) for key in rows]:
        connection.execute(prices.delete().where(*same), scopes)
    if present := [_typed(prices, row) | {"id": None} for each in rows.values() for row in each]:
        connection.execute(prices.insert(), present)


def _typed(table: sa.Table, row: Values) -> Values:
    values = {column.name: row.get(column.name) for column in table.columns}
    for name, value in values.items():
        if value is not None and (read := _READERS.get(type(table.c[name].type))):
            values[name] = read(value)
    return values
