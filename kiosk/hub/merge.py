"""Makes a row of the catalog from all the changes to it, wherever they were made.

The later edit wins, by the hub's clock; in a product, field by field. A row depends on its changes alone and not on
when they came, so every scale ends with the same. Markdowns and "sold out" hold only in the branch that set them.
Of two products whose codes differ only in leading zeros, the one that was added later replaces the other.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from itertools import chain, islice
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from kiosk.storage.catalog import parse_price_key
from kiosk.storage.changes import Edit, log_edits
from kiosk.storage.database import to_json
from kiosk.storage.model_choices import models_folder
from kiosk.storage.photos import example_photo
from kiosk.storage.schema import (
    Day,
    ExactDecimal,
    TimeOfDay,
    UnreadableValueError,
    UtcTime,
    changes,
    examples,
    markdowns,
    model_choices,
    prices,
    products,
)
from kiosk.storage.store import Store
from models.pretrained import PRETRAINED_NAME as PRETRAINED

Change = sa.Row[*tuple[Any, ...]]
Values = dict[str, Any]

# Places of a change, besides its id at the hub.
STAYS_HERE = 0
UNCONFIRMED = -1  # it holds here, but the hub may have lost it

SHARED = changes.c.place.is_distinct_from(STAYS_HERE)
IN_ORDER = changes.c.agreed.nulls_last(), sa.case((changes.c.agreed.is_not(None), changes.c.uuid)), changes.c.id
KEYS_A_QUERY = 500

_READERS: dict[type, Callable[[str], object]] = {
    ExactDecimal: Decimal,
    UtcTime: datetime.fromisoformat,
    Day: date.fromisoformat,
    TimeOfDay: time.fromisoformat,
}


@dataclass(frozen=True)
class Duplicate:
    """A product that has given way to another with the same number."""

    code: str
    name: str
    kept_code: str
    kept_name: str


def merge(connection: sa.Connection, store: Store, touched: Collection[tuple[str, str]]) -> list[Duplicate]:
    """Rebuild rows, each given as a table's name and a key. Return the duplicates among their products.

    An example or a model counts once its files are here.
    """

    def keys_of(table: sa.Table) -> set[str]:
        return {key for subject, key in touched if subject == table.name}

    def holds_here(change: Change) -> bool:
        return change.branch in (None, store.id)

    product_rows: dict[str, Values | None] = dict.fromkeys(keys_of(products))
    for code, history in histories(connection, products, keys_of(products)):
        product_rows[code] = _product(history, holds_here)
    _delete_rows_about(connection, store, [code for code, row in product_rows.items() if row is None])
    _put(connection, products, product_rows)

    now = store.now()
    _merge_prices(connection, keys_of(prices), now)

    markdown_rows: dict[str, Values | None] = dict.fromkeys(keys_of(markdowns))
    for key, history in histories(connection, markdowns, keys_of(markdowns)):
        markdown_rows[key] = next((change.after for change in reversed(history) if holds_here(change)), None)
    _put(connection, markdowns, markdown_rows)

    example_rows: dict[str, Values | None] = dict.fromkeys(keys_of(examples))
    for key, history in histories(connection, examples, keys_of(examples)):
        if example_photo(store, key).exists():
            example_rows[key] = history[-1].after
    _put(connection, examples, example_rows)

    if keys_of(model_choices):
        connection.execute(model_choices.delete())
        for version in chosen_versions(connection):
            if version == PRETRAINED or (models_folder(store) / version).is_dir():
                connection.execute(model_choices.insert(), {"version": version})

    codes = {*product_rows, *(parse_price_key(key)[0] for key in keys_of(prices))}
    codes |= {row["product"] for row in (*markdown_rows.values(), *example_rows.values()) if row and row.get("product")}
    duplicates = _find_duplicates(connection, codes)
    for duplicate in duplicates:
        _retire(connection, store, duplicate)
        if duplicate.code in product_rows:  # until this change came, it may have been the one that was kept
            _merge_prices(connection, _price_keys(connection, duplicate.kept_code), now)
    return duplicates


def signal_refresh(connection: sa.Connection, store: Store, table: sa.Table) -> None:
    """Tell running programs that a merge has changed a table, where no new change does so."""
    log_edits(store, connection, table, [Edit("", None, None)], "", place=STAYS_HERE)


def histories(connection: sa.Connection, table: sa.Table, keys: Collection[str]) -> Iterator[tuple[str, list[Change]]]:
    query = sa.select(*changes.c["key", "before", "after", "agreed", "branch"])
    query, left = query.where(changes.c.subject == table.name, SHARED).order_by(*IN_ORDER), iter(keys)
    while some := list(islice(left, KEYS_A_QUERY)):
        _check_histories(connection, table, some)
        found = defaultdict(list)
        for change in connection.execute(query.where(changes.c.key.in_(some))):
            found[change.key].append(change)
        yield from found.items()


def check_changes(connection: sa.Connection, ids: Collection[int]) -> None:
    """Raise UnreadableValue if one of these changes differs from its copy, as `double_read` does for prices."""
    is_same = " AND ".join(f"copy.{name} IS logged.{name}" for name in changes.columns.keys())  # noqa: SIM118
    query = f"""
        SELECT id FROM changes AS logged NOT INDEXED WHERE id IN (SELECT value FROM json_each(?))
        AND NOT EXISTS (SELECT 1 FROM changes AS copy INDEXED BY ix_changes_copy WHERE {is_same})
    """
    if connection.exec_driver_sql(query, (to_json(list(ids)),)).first():
        raise UnreadableValueError("a change differs from its copy")


def _check_histories(connection: sa.Connection, table: sa.Table, keys: Sequence[str]) -> None:
    """Raise UnreadableValue unless the log and its copy hold the same changes of these rows."""

    def read_through(index: str) -> Sequence[Change]:
        query = f"""
            SELECT * FROM changes INDEXED BY {index}
            WHERE subject = ? AND key IN (SELECT value FROM json_each(?)) ORDER BY key, id
        """
        return connection.exec_driver_sql(query, (table.name, to_json(keys))).all()

    if read_through("ix_changes_key") != read_through("ix_changes_copy"):
        raise UnreadableValueError("a change differs from its copy")


def chosen_versions(connection: sa.Connection) -> list[str]:
    """The latest last."""
    query = sa.select(changes.c.key).where(changes.c.subject == model_choices.name, SHARED).order_by(*IN_ORDER)
    return list(connection.scalars(query))


def _merge_prices(connection: sa.Connection, keys: Collection[str], now: datetime) -> None:
    rows: dict[str, list[Values]] = {key: [] for key in keys}
    for key, history in histories(connection, prices, keys):
        rows[key] = _prices(history, now)
    _put_prices(connection, rows)


def _price_keys(connection: sa.Connection, code: str) -> set[str]:
    of_branches = changes.c.key.between(f"{code}@", f"{code}A")  # "A" follows "@"
    return {code, *connection.scalars(sa.select(changes.c.key).where(changes.c.subject == prices.name, of_branches))}


def _find_duplicates(connection: sa.Connection, codes: Collection[str]) -> list[Duplicate]:
    if not codes:
        return []
    has_same_number = sa.func.ltrim(products.c.code, "0").in_(_listed(code.lstrip("0") for code in codes))
    by_number = defaultdict(list)
    for code in connection.scalars(sa.select(products.c.code).where(has_same_number)):
        by_number[code.lstrip("0")].append(code)

    duplicates = []
    for same in by_number.values():
        if len(same) == 1:
            continue
        # Only a code's first change counts, so that a later edit of the replaced product does not bring it back.
        logged = sa.select(changes.c.key).where(changes.c.subject == products.name, changes.c.key.in_(same), SHARED)
        in_order_added = list(dict.fromkeys(connection.scalars(logged.order_by(*IN_ORDER))))
        kept = (in_order_added or same)[-1]
        names = {row.code: row.name for row in connection.execute(sa.select(products).where(products.c.code.in_(same)))}
        duplicates += [Duplicate(code, names[code], kept, names[kept]) for code in same if code != kept]
    return duplicates


def _retire(connection: sa.Connection, store: Store, duplicate: Duplicate) -> None:
    """Take a duplicate out of the catalog. Its row stays, without a price, to name its sales."""
    if duplicate.name.casefold() == duplicate.kept_name.casefold():
        its_examples = examples.update().where(examples.c.product == duplicate.code)
        if connection.execute(its_examples, {"product": duplicate.kept_code}).rowcount:
            signal_refresh(connection, store, examples)
    _delete_rows_about(connection, store, [duplicate.code])


def _delete_rows_about(connection: sa.Connection, store: Store, codes: Collection[str]) -> None:
    if not codes:
        return
    for table in prices, markdowns, examples:
        if connection.execute(table.delete().where(table.c.product.in_(codes))).rowcount:
            signal_refresh(connection, store, table)


def _listed(texts: Iterable[str]) -> sa.BindParameter[Any]:
    """Write a list into the statement, as it may be longer than SQLite's limit on parameters."""
    return sa.bindparam(None, list(texts), sa.Text, literal_execute=True)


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
    if present := [_typed(table, row) for row in _of_known_products(connection, filter(None, rows.values()))]:
        putting = sqlite.insert(table)
        connection.execute(putting.on_conflict_do_update([primary_key], set_=dict(putting.excluded.items())), present)


def _put_prices(connection: sa.Connection, rows: dict[str, list[Values]]) -> None:
    same = prices.c.product == sa.bindparam("code"), prices.c.store.is_not_distinct_from(sa.bindparam("branch"))
    if scopes := [dict(zip(("code", "branch"), parse_price_key(key), strict=True)) for key in rows]:
        connection.execute(prices.delete().where(*same), scopes)
    if present := _of_known_products(connection, chain.from_iterable(rows.values())):
        connection.execute(prices.insert(), [_typed(prices, row) | {"id": None} for row in present])


def _of_known_products(connection: sa.Connection, rows: Iterable[Values]) -> list[Values]:
    """Leave out the rows about a product that was refused."""
    rows = list(rows)
    codes = _listed(row["product"] for row in rows if row.get("product"))
    known = set(connection.scalars(sa.select(products.c.code).where(products.c.code.in_(codes))))
    return [row for row in rows if not row.get("product") or row["product"] in known]


def _typed(table: sa.Table, row: Values) -> Values:
    values = {column.name: row.get(column.name, _default(column)) for column in table.columns}
    for name, value in values.items():
        if value is not None and (read := _READERS.get(type(table.c[name].type))):
            values[name] = read(value)
    return values


def _default(column: sa.Column[Any]) -> object:
    """Return the value for a change that was logged before the column was added."""
    if not isinstance(column.server_default, sa.DefaultClause):
        return None
    default = column.server_default.arg
    return default if isinstance(default, str) else isinstance(default, sa.True_)
