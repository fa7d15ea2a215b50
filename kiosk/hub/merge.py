"""Builds each row of the catalog from all the changes to it, wherever they were made.

The later edit wins, by the hub's clock; in a product, field by field. A row depends on its changes alone and not on
when they arrived, so every scale ends with the same. Markdowns and "sold out" hold only in the branch that set them.
Of two products whose codes are the same, or differ only in leading zeros, the one that was added later replaces the
other, and takes over none of its prices or markdowns.

A scale that has not heard of that yet goes on editing the earlier product under the same code. So each change about a
product names, under `ADDITION_KEY`, the change that added the product as its author knew it.

Two columns of the change log serve the hub. `agreed` is a change's time by the hub's clock. `place` is its id in the
hub's log, or null while it waits to be sent, or one of the two constants below.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from itertools import chain
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from kiosk.storage.catalog import parse_price_key
from kiosk.storage.changes import ADDITION_KEY, Edit, log_edits
from kiosk.storage.database import to_json
from kiosk.storage.photos import SHARED_SOURCES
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
from models.pretrained import PRETRAINED_NAME

ChangeRow = sa.Row[*tuple[Any, ...]]
Values = dict[str, Any]
RowId = tuple[str, str]  # a table's name and a key in it, as in the columns `subject` and `key` of a change

LOCAL_ONLY = 0  # as a place: the change is neither sent nor merged
UNCONFIRMED = -1  # as a place: the change holds here, but the hub may have lost it

IS_SHARED = changes.c.place.is_distinct_from(LOCAL_ONLY)
_IS_ADDITION = sa.and_(changes.c.subject == products.name, changes.c.before.is_(None), IS_SHARED)
KEYS_PER_QUERY = 500

# By the hub's time, with ties broken alike on every scale. Changes that are not dated yet come last, as they were made.
_MERGE_ORDER = (
    changes.c.agreed.nulls_last(),
    sa.case((changes.c.agreed.is_not(None), changes.c.uuid)),
    changes.c.id,
)

# How a value of each column type is read from a change's JSON.
_PARSERS: dict[type, Callable[[str], object]] = {
    ExactDecimal: Decimal,
    UtcTime: datetime.fromisoformat,
    Day: date.fromisoformat,
    TimeOfDay: time.fromisoformat,
}


@dataclass(frozen=True)
class DuplicateProduct:
    """A product that was replaced by another with the same code, but for any leading zeros."""

    code: str
    name: str
    kept_code: str
    kept_name: str


def merge(connection: sa.Connection, store: Store, row_ids: Collection[RowId]) -> list[DuplicateProduct]:
    """Rebuild these rows from their changes, and return the duplicates among the products that they concern."""
    keys: dict[str, set[str]] = defaultdict(set)
    for subject, key in row_ids:
        keys[subject].add(key)
    now = store.now()

    _merge_products(connection, store, keys[products.name])
    reused_codes = _find_reused_codes(connection, keys[products.name])
    for code, reuse in reused_codes.items():
        _delete_learned_examples(connection, store, code, before=reuse.addition.agreed)
        for table_name, dependent_keys in _read_dependent_keys(connection, code).items():
            keys[table_name] |= dependent_keys
    _merge_prices(connection, keys[prices.name], now)
    markdown_rows = _merge_markdowns(connection, store, keys[markdowns.name])
    example_rows = _merge_examples(connection, store, keys[examples.name])
    if keys[model_choices.name]:
        _merge_model_choices(connection, store)

    codes = set(keys[products.name])
    codes.update(parse_price_key(key)[0] for key in keys[prices.name])
    codes.update(row["product"] for row in (*markdown_rows, *example_rows) if row.get("product"))
    duplicates = _find_duplicates(connection, codes)
    for duplicate in duplicates:
        _retire_duplicate(connection, store, duplicate)
        if duplicate.code in keys[products.name]:
            # Before this change arrived, the other product may have been the one retired, and lost its prices.
            _merge_prices(connection, _read_price_keys(connection, duplicate.kept_code), now)
    return duplicates + [reuse.duplicate for reuse in reused_codes.values()]


def signal_refresh(connection: sa.Connection, store: Store, table: sa.Table) -> None:
    """Log an empty change, so that running programs reload a table that a merge has altered without a new change."""
    log_edits(store, connection, table, [Edit("", None, None)], "", place=LOCAL_ONLY)


# The conflict rules


def _holds_in(branch: str, change: ChangeRow) -> bool:
    """Return whether a change was made in this branch or by the head office."""
    return change.branch in (None, branch)


def _fold_product(history: Sequence[ChangeRow], branch: str) -> Values:
    """Return the product that results from its changes, oldest first."""
    product: Values = {"sold_out": False}
    for change in history:
        # A change carries the whole row, but a field that it did not edit only fills a gap.
        for name, value in change.after.items():
            product.setdefault(name, value)

        edited = _edited_fields(change)
        if not _holds_in(branch, change):
            edited.pop("sold_out", None)
        product.update(edited)
    return product


def _edited_fields(change: ChangeRow) -> Values:
    before = change.before or {}
    return {name: value for name, value in change.after.items() if name not in before or value != before[name]}


class _TimedPrice(NamedTuple):
    takes_effect: datetime  # when it was set, or its start if that is later
    row: Values


def _fold_prices(history: Sequence[ChangeRow], now: datetime) -> list[Values]:
    """Return the prices that result from the changes to one price key, in the order in which they take effect.

    That is the last one which was set with no start, and the scheduled ones after it.
    """
    timed: list[_TimedPrice] = []
    changed_at = datetime.min.replace(tzinfo=UTC)
    for change in history:
        changed_at = change.agreed or max(changed_at, now)
        if change.after:
            starts = _parse_start(change.after) or changed_at
            timed.append(_TimedPrice(max(changed_at, starts), change.after))
        elif cancelled_start := _parse_start(change.before):
            _cancel_scheduled_price(timed, cancelled_start)
        else:
            timed.clear()  # the branch's own price was ended

    rows: list[Values] = []
    for price in sorted(timed, key=lambda price: price.takes_effect):
        if not price.row.get("starts"):
            rows.clear()  # it replaces all that took effect before it
        rows.append(price.row)
    return rows


def _cancel_scheduled_price(timed: list[_TimedPrice], starts: datetime) -> None:
    """Remove the price that was last scheduled for this time, if there is one."""
    matching = [price for price in timed if _parse_start(price.row) == starts]
    if matching:
        timed.remove(matching[-1])


def _parse_start(price: Values) -> datetime | None:
    return datetime.fromisoformat(price["starts"]) if price.get("starts") else None


# Each table


def _merge_products(connection: sa.Connection, store: Store, codes: set[str]) -> None:
    rows = {
        code: _fold_product(history, store.branch_id)
        for code, history in _read_current_histories(connection, products, codes)
    }
    _delete_dependent_rows(connection, store, codes - rows.keys())  # the change that added these was refused
    _replace_rows(connection, products, codes, rows)


def _merge_prices(connection: sa.Connection, keys: Collection[str], now: datetime) -> None:
    if not keys:
        return
    rows = []
    for _key, history in _read_current_histories(connection, prices, keys):
        rows += _fold_prices(history, now)

    delete = prices.delete().where(
        prices.c.product == sa.bindparam("code"),
        prices.c.store.is_not_distinct_from(sa.bindparam("branch")),
    )
    connection.execute(delete, [{"code": code, "branch": branch} for code, branch in map(parse_price_key, keys)])
    new_rows = [_parse_row(prices, row) | {"id": None} for row in _drop_orphans(connection, rows)]
    if new_rows:
        connection.execute(prices.insert(), new_rows)


def _merge_markdowns(connection: sa.Connection, store: Store, keys: set[str]) -> Collection[Values]:
    """Rebuild markdowns from the last change that holds in this branch. Return those that exist."""
    rows = {}
    for key, history in _read_current_histories(connection, markdowns, keys):
        applicable = [change for change in history if _holds_in(store.branch_id, change)]
        if applicable and applicable[-1].after:
            rows[key] = applicable[-1].after
    _replace_rows(connection, markdowns, keys, rows)
    return rows.values()


def _merge_examples(connection: sa.Connection, store: Store, keys: set[str]) -> Collection[Values]:
    """Rebuild examples from their last change, if their photo has arrived. Return those that exist."""
    rows = {}
    for key, history in _read_current_histories(connection, examples, keys):
        if history[-1].after and store.paths.example_photo(key).exists():
            rows[key] = history[-1].after
    _replace_rows(connection, examples, keys, rows)
    return rows.values()


def _merge_model_choices(connection: sa.Connection, store: Store) -> None:
    """Rebuild the list of chosen models from those whose files have arrived."""
    connection.execute(model_choices.delete())
    for version in read_chosen_versions(connection):
        if version == PRETRAINED_NAME or store.paths.model_version(version).is_dir():
            connection.execute(model_choices.insert(), {"version": version})


# One code that two scales gave to different products


@dataclass(frozen=True)
class _CodeReuse:
    """A code that was added again, for another product."""

    addition: ChangeRow  # of the later product
    replaced_additions: frozenset[str]  # the UUIDs of the earlier ones
    duplicate: DuplicateProduct

    def outdates(self, change: ChangeRow) -> bool:
        """Return whether a change under the code was meant for an earlier product."""
        if not change.agreed:  # it was made here, and does not name its addition yet
            return bool(change.id < self.addition.id)
        is_older = change.agreed < self.addition.agreed  # all that can be known of a change by release 0.4.0
        return is_older or str(_row_of(change).get(ADDITION_KEY)) in self.replaced_additions


def find_additions(connection: sa.Connection, new_changes: Sequence[ChangeRow]) -> dict[int, str]:
    """Return, by the id of each change that was made here, the UUID of the addition of the product that it edits."""
    codes = _inline_list({_product_code(change) for change in new_changes})
    query = sa.select(*changes.c["key", "id", "uuid"]).where(_IS_ADDITION, changes.c.key.in_(codes))
    additions = defaultdict(list)
    for addition in connection.execute(query.order_by(*_MERGE_ORDER)):
        additions[addition.key].append(addition)

    found = {}
    for change in new_changes:
        known = [addition for addition in additions[_product_code(change)] if addition.id < change.id]
        if known and not _is_addition(change):
            found[change.id] = known[-1].uuid
    return found


def _find_reused_codes(connection: sa.Connection, codes: Collection[str]) -> dict[str, _CodeReuse]:
    """Return those of the codes that were added again under a name which they had not had."""
    if not codes:
        return {}
    additions = sa.select(changes.c.key).where(_IS_ADDITION, changes.c.key.in_(_inline_list(codes)))
    added_twice = connection.scalars(additions.group_by(changes.c.key).having(sa.func.count() > 1)).all()

    reused: dict[str, _CodeReuse] = {}
    for code, history in read_histories(connection, products, added_twice):
        names: list[str] = []
        earlier_additions: set[str] = set()
        for change in history:
            if code in reused and reused[code].outdates(change):
                continue
            name = change.after["name"]
            is_another_product = _is_addition(change) and name.casefold() not in map(str.casefold, names)
            if names and is_another_product and change.agreed:
                duplicate = DuplicateProduct(code, names[-1], code, name)
                reused[code] = _CodeReuse(change, frozenset(earlier_additions), duplicate)
                names.clear()
            names.append(name)
            if _is_addition(change):
                earlier_additions.add(change.uuid)
    return reused


def _read_current_histories(
    connection: sa.Connection, table: sa.Table, keys: Collection[str]
) -> Iterator[tuple[str, list[ChangeRow]]]:
    """Do as `read_histories`, but leave out what was meant for a product whose code another has taken."""
    histories = dict(read_histories(connection, table, keys))
    codes = {_product_code(change) for change in chain.from_iterable(histories.values())}
    reused_codes = _find_reused_codes(connection, codes - {""})
    for key, history in histories.items():
        current = []
        for change in history:
            reuse = reused_codes.get(_product_code(change))
            if not (reuse and reuse.outdates(change)):
                current.append(change)
            elif table is examples:  # a photo that was moved to the replaced product does not move back
                current.clear()
        if current:
            yield key, current


def _is_addition(change: ChangeRow) -> bool:
    return change.subject == products.name and not change.before


def _row_of(change: ChangeRow) -> Values:
    return change.after or change.before or {}


def _product_code(change: ChangeRow) -> str:
    """Return the code of the product that a change is about, or an empty text."""
    code: str | None = change.key if change.subject == products.name else _row_of(change).get("product")
    return code or ""


def _read_dependent_keys(connection: sa.Connection, code: str) -> dict[str, set[str]]:
    """Return the keys of a product's prices, markdowns and shared examples, by their table's name."""
    markdown_ids = sa.select(markdowns.c.id).where(markdowns.c.product == code)
    example_ids = sa.select(examples.c.id).where(examples.c.product == code, examples.c.source.in_(SHARED_SOURCES))
    return {
        prices.name: _read_price_keys(connection, code),
        markdowns.name: set(connection.scalars(markdown_ids)),
        examples.name: set(connection.scalars(example_ids)),
    }


def _delete_learned_examples(connection: sa.Connection, store: Store, code: str, before: datetime) -> None:
    """Delete the examples that this scale learned from a code's earlier sales, which no merge rebuilds."""
    is_learned = examples.c.source.not_in(SHARED_SOURCES)
    connection.execute(examples.delete().where(examples.c.product == code, is_learned, examples.c.time < before))
    signal_refresh(connection, store, examples)


# Codes that differ only in leading zeros


def _find_duplicates(connection: sa.Connection, codes: Collection[str]) -> list[DuplicateProduct]:
    if not codes:
        return []
    has_same_number = sa.func.ltrim(products.c.code, "0").in_(_inline_list(code.lstrip("0") for code in codes))
    names_by_number: dict[str, dict[str, str]] = defaultdict(dict)
    for code, name in connection.execute(sa.select(products.c.code, products.c.name).where(has_same_number)):
        names_by_number[code.lstrip("0")][code] = name

    duplicates = []
    for names in names_by_number.values():
        if len(names) == 1:
            continue
        winner = _find_last_added(connection, sorted(names))
        for code, name in names.items():
            if code != winner:
                duplicates.append(DuplicateProduct(code, name, kept_code=winner, kept_name=names[winner]))
    return duplicates


def _find_last_added(connection: sa.Connection, codes: list[str]) -> str:
    """Return the code that was added last. Later edits do not count, so they cannot bring a replaced product back."""
    query = sa.select(changes.c.key).where(changes.c.subject == products.name, changes.c.key.in_(codes), IS_SHARED)
    by_first_change = list(dict.fromkeys(connection.scalars(query.order_by(*_MERGE_ORDER))))
    return (by_first_change or codes)[-1]


def _retire_duplicate(connection: sa.Connection, store: Store, duplicate: DuplicateProduct) -> None:
    """Take a duplicate out of the catalog. Its row stays, without a price, to name its sales."""
    if duplicate.name.casefold() == duplicate.kept_name.casefold():
        move_examples = examples.update().where(examples.c.product == duplicate.code)
        if connection.execute(move_examples, {"product": duplicate.kept_code}).rowcount:
            signal_refresh(connection, store, examples)
    _delete_dependent_rows(connection, store, [duplicate.code])


# Reading the log


def read_histories(
    connection: sa.Connection, table: sa.Table, keys: Collection[str]
) -> Iterator[tuple[str, list[ChangeRow]]]:
    """Yield each key that has shared changes, with those changes in the order in which they are merged."""
    query = sa.select(*changes.c["id", "uuid", "subject", "key", "before", "after", "agreed", "branch"])
    query = query.where(changes.c.subject == table.name, IS_SHARED).order_by(*_MERGE_ORDER)
    all_keys = list(keys)
    for start in range(0, len(all_keys), KEYS_PER_QUERY):
        batch = all_keys[start : start + KEYS_PER_QUERY]
        _verify_histories(connection, table, batch)
        histories = defaultdict(list)
        for change in connection.execute(query.where(changes.c.key.in_(batch))):
            histories[change.key].append(change)
        yield from histories.items()


def read_chosen_versions(connection: sa.Connection) -> list[str]:
    """Return every choice of the live model, the latest last."""
    query = sa.select(changes.c.key).where(changes.c.subject == model_choices.name, IS_SHARED)
    return list(connection.scalars(query.order_by(*_MERGE_ORDER)))


def _read_price_keys(connection: sa.Connection, code: str) -> set[str]:
    """Return a product's price keys: the chain's, and CODE@BRANCH for each branch that has had its own."""
    is_branch_key = changes.c.key.between(f"{code}@", f"{code}A")  # "A" follows "@"; a range can use the index
    query = sa.select(changes.c.key).where(changes.c.subject == prices.name, is_branch_key)
    return {code, *connection.scalars(query)}


def verify_changes(connection: sa.Connection, ids: Collection[int]) -> None:
    """Raise UnreadableValueError if one of these changes differs from its copy. See storage/double_read.py."""
    is_same = " AND ".join(f"copy.{column.name} IS logged.{column.name}" for column in changes.columns)
    query = f"""
        SELECT id FROM changes AS logged NOT INDEXED WHERE id IN (SELECT value FROM json_each(?))
        AND NOT EXISTS (SELECT 1 FROM changes AS copy INDEXED BY ix_changes_copy WHERE {is_same})
    """
    if connection.exec_driver_sql(query, (to_json(list(ids)),)).first():
        raise UnreadableValueError("a change differs from its copy")


def _verify_histories(connection: sa.Connection, table: sa.Table, keys: Sequence[str]) -> None:
    """Raise UnreadableValueError unless the log and its copy hold the same changes of these rows."""

    def read_through(index: str) -> Sequence[ChangeRow]:
        query = f"""
            SELECT * FROM changes INDEXED BY {index}
            WHERE subject = ? AND key IN (SELECT value FROM json_each(?)) ORDER BY key, id
        """
        return connection.exec_driver_sql(query, (table.name, to_json(keys))).all()

    if read_through("ix_changes_key") != read_through("ix_changes_copy"):
        raise UnreadableValueError("a change differs from its copy")


# Writing rows


def _replace_rows(connection: sa.Connection, table: sa.Table, keys: set[str], rows: dict[str, Values]) -> None:
    """Write the rows, and delete those of the keys that have none."""
    (primary_key,) = table.primary_key
    removed = [{"removed": key} for key in keys - rows.keys()]
    if removed:
        connection.execute(table.delete().where(primary_key == sa.bindparam("removed")), removed)
    new_rows = [_parse_row(table, row) for row in _drop_orphans(connection, rows.values())]
    if new_rows:
        insert = sqlite.insert(table)
        connection.execute(insert.on_conflict_do_update([primary_key], set_=dict(insert.excluded.items())), new_rows)


def _delete_dependent_rows(connection: sa.Connection, store: Store, codes: Collection[str]) -> None:
    """Delete the prices, markdowns and examples of these products."""
    if not codes:
        return
    for table in prices, markdowns, examples:
        if connection.execute(table.delete().where(table.c.product.in_(codes))).rowcount:
            signal_refresh(connection, store, table)


def _drop_orphans(connection: sa.Connection, rows: Collection[Values]) -> list[Values]:
    """Return the rows, less those about a product that does not exist because it was refused."""
    codes = _inline_list(row["product"] for row in rows if row.get("product"))
    existing = set(connection.scalars(sa.select(products.c.code).where(products.c.code.in_(codes))))
    return [row for row in rows if not row.get("product") or row["product"] in existing]


def _inline_list(texts: Iterable[str]) -> sa.BindParameter[Any]:
    """Write a list into the statement, as it may be longer than SQLite's limit on parameters."""
    return sa.bindparam(None, list(texts), sa.Text, literal_execute=True)


def _parse_row(table: sa.Table, row: Values) -> Values:
    """Convert a change's JSON into the values of a table's columns."""
    values = {}
    for column in table.columns:
        value = row[column.name] if column.name in row else _default_value(column)
        parse = _PARSERS.get(type(column.type))
        values[column.name] = parse(value) if parse and value is not None else value
    return values


def _default_value(column: sa.Column[Any]) -> Any:
    """Return the value for a change that was logged before the column was added."""
    if not isinstance(column.server_default, sa.DefaultClause):
        return None
    default = column.server_default.arg
    return default if isinstance(default, str) else isinstance(default, sa.True_)
