"""Keep the tallies: the sums of the ledger by day and by hour, from which reports are read.

A trigger adds each entry in the entry's own transaction. So reports are never behind, and no scale needs the right to
change a hub's sums. The trigger is built here with SQLAlchemy, once for SQLite and PostgreSQL.

A later entry can change a sale's status or flag, and so the row that it counts in. The trigger therefore takes every
sale that the new entries touch twice: it subtracts the sale as it stood before them, and adds it as it stands after.
"""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from kiosk.storage.schema import EXACT_DECIMAL_PLACES, EntryKind, ExactDecimal, day_tallies, hour_tallies, ledger
from kiosk.storage.selection import COUNTED, SaleStatus

TALLY_TABLES = (day_tallies, hour_tallies)
MAX_WEIGHING_SECONDS = 120  # after that the goods were left lying, and the time is left out of the mean
_MILLION = 10**EXACT_DECIMAL_PLACES
_NO_LIMIT = 2**31 - 1

_SQLITE_TRIGGER = "CREATE TRIGGER tally AFTER INSERT ON ledger BEGIN {body}; END"
# A function keeps its first plans, which must not be those for a ledger that is still small.
_POSTGRESQL_TRIGGER = """
CREATE OR REPLACE FUNCTION tally() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = public, pg_temp SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET enable_bitmapscan = off SET jit = off
AS $$ BEGIN {body}; RETURN NULL; END $$;
CREATE OR REPLACE TRIGGER tally AFTER INSERT ON ledger REFERENCING NEW TABLE AS added EXECUTE FUNCTION tally()
"""

# The number of the last entry to take into account, or None for all.
_Until = sa.ColumnElement[int] | None
_later = ledger.alias("later")


def recount_tallies(connection: sa.Connection) -> None:
    """Install the trigger, and count the tallies again from the whole ledger."""
    _install_trigger(connection)  # first, as its lock keeps a hub's scales from adding entries during the count
    for table in TALLY_TABLES:
        connection.execute(table.delete())
        connection.execute(table.insert().from_select(table.columns.keys(), _count_whole_ledger(table)))


def first_miscounted_day(connection: sa.Connection) -> str | None:
    """Return the first day whose tallies are not the sums of its entries, as an ISO date."""
    days = []
    for table in TALLY_TABLES:
        counted = sa.select(_count_whole_ledger(table).cte("counted"))
        stored = sa.select(table)
        for difference in (sa.except_(counted, stored).subquery(), sa.except_(stored, counted).subquery()):
            day = connection.scalar(sa.select(sa.cast(sa.func.min(difference.c.day), sa.Text)))
            if day:
                days.append(day)
    return min(days, default=None)


# What has become of a sale. Each function returns SQL about a row of `ledger` in the enclosing query.


def sale_status(until: _Until = None) -> sa.ColumnElement[str]:
    """Return the SQL for a sale's SaleStatus."""
    is_voided = _select_about_sale(EntryKind.VOID, _later.c.kind, until).exists()
    print_result = _select_from_highest(EntryKind.PRINT_RESULT, _later.c.outcome, until)
    return sa.case(
        (is_voided, SaleStatus.VOIDED.value),
        else_=sa.func.coalesce(print_result, SaleStatus.UNKNOWN.value),
    )


def sale_flag(until: _Until = None) -> sa.ColumnElement[str]:
    """Return the SQL for a sale's highest FlagReason, or an empty text."""
    return sa.func.coalesce(_select_from_highest(EntryKind.FLAG, _later.c.outcome, until), "")


def sale_at_stake(until: _Until = None) -> sa.ColumnElement[Any]:
    """Return the SQL for the money that a sale's highest flag puts in doubt: its own figure, or the whole label."""
    at_stake = sa.func.coalesce(_to_millionths(_later.c.details["at_stake"]), ledger.c.total)
    return sa.type_coerce(sa.func.coalesce(_select_from_highest(EntryKind.FLAG, at_stake, until), 0), ExactDecimal)


def _select_about_sale(kind: EntryKind, column: sa.ColumnElement[Any], until: _Until) -> sa.Select[Any]:
    """Select from the sale's later entries of one kind."""
    query = sa.select(column).where(_later.c.sale == ledger.c.uuid, _later.c.kind == kind.value)
    query = query.correlate_except(_later)
    return query if until is None else query.where(_later.c.id <= until)


def _select_from_highest(kind: EntryKind, column: sa.ColumnElement[Any], until: _Until) -> sa.ScalarSelect[Any]:
    """Select from the entry whose outcome sorts last. For flags that is the precedence of FlagReason."""
    return _select_about_sale(kind, column, until).order_by(_later.c.outcome.desc()).limit(1).scalar_subquery()


def _to_millionths(json_value: Any) -> sa.ColumnElement[int]:
    return sa.cast(sa.func.round(sa.cast(json_value.as_string(), sa.Numeric) * _MILLION), sa.BigInteger)


# The trigger


def _install_trigger(connection: sa.Connection) -> None:
    dialect: Any
    added: sa.FromClause
    added_columns = ("id", "uuid", "sale")
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("DROP TRIGGER IF EXISTS tally")
        dialect = sqlite
        template = _SQLITE_TRIGGER
        new_row = [sa.literal_column(f"NEW.{name}", ledger.c[name].type).label(name) for name in added_columns]
        added = sa.select(*new_row).subquery("added")
    else:
        from sqlalchemy.dialects import postgresql  # slow to import

        dialect = postgresql
        template = _POSTGRESQL_TRIGGER
        added = sa.table("added", *map(sa.column, added_columns))

    statements = []
    for table in TALLY_TABLES:
        statements.append(_upsert_sums(table, _sum_changes(table, added), dialect))
        statements.append(table.delete().where(table.c.labels == 0))
    compiler_options = {"dialect": dialect.dialect(paramstyle="named"), "compile_kwargs": {"literal_binds": True}}
    body = ";\n".join(str(statement.compile(**compiler_options)) for statement in statements)
    connection.exec_driver_sql(template.format(body=body), execution_options={"no_parameters": True})


def _upsert_sums(table: sa.Table, sums: sa.Select[Any], dialect: Any) -> Any:
    """Return the statement that adds rows of sums to those that the table has."""
    insert = dialect.insert(table).from_select(table.columns.keys(), sums)
    new_values = {column.name: column + insert.excluded[column.name] for column in sum_columns(table)}
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=new_values)


def _sum_changes(table: sa.Table, added: sa.FromClause) -> sa.Select[Any]:
    """Select what the `added` entries change in each row of a table."""
    sale_id = sa.func.coalesce(added.c.sale, added.c.uuid)
    touched = (
        sa.select(sale_id.label("sale"), sa.func.min(added.c.id).label("low"), sa.func.max(added.c.id).label("high"))
        .group_by(sale_id)
        .subquery("touched")
    )
    signs = sa.union_all(sa.select(sa.literal(1).label("sign")), sa.select(sa.literal(-1))).subquery("signs")
    until = sa.case((signs.c.sign == 1, touched.c.high), else_=touched.c.low - 1)
    # A sale that is itself among the added entries did not exist before them, so nothing is subtracted for it.
    sales = touched.join(ledger, ledger.c.uuid == touched.c.sale).join(signs, ledger.c.id <= until)
    return _sum_sales(table, _select_sales(table, signs.c.sign, until).select_from(sales))


# Counting


def sum_columns(table: sa.Table) -> list[sa.Column[Any]]:
    """Return the columns of a tally table that are sums, and not its key."""
    return [column for column in table.columns if not column.primary_key]


def _count_whole_ledger(table: sa.Table) -> sa.Select[Any]:
    return _sum_sales(table, _select_sales(table, sign=sa.literal(1), until=None))


def _select_sales(table: sa.Table, sign: sa.ColumnElement[int], until: _Until) -> sa.Select[Any]:
    """Select one row for each sale, with the table's columns and the `sign` by which to multiply its sums."""
    details = ledger.c.details
    status = sale_status(until)
    microseconds = _to_millionths(details["seconds"])
    is_timed = microseconds <= MAX_WEIGHING_SECONDS * _MILLION
    utc_minute = sa.cast(60 * sa.extract("hour", ledger.c.time) + sa.extract("minute", ledger.c.time), sa.Integer)
    local_minute = utc_minute + ledger.c.utc_offset + 24 * 60  # a day is added to keep it positive
    values = {
        **{name: ledger.c[name] for name in ("day", "scale", "product", "unit", "total", "quantity")},
        "category": sa.func.coalesce(details["category"].as_string(), ""),
        "purpose": sa.func.coalesce(ledger.c.outcome, ""),
        "hour": local_minute // 60 % 24,
        "status": status,
        "flag": sale_flag(until),
        "labels": sa.literal(1),
        "at_stake": sale_at_stake(until),
        "looked": _one_if(details["model"].as_string().is_not(None)),
        "first": _one_if(details["offered", 0, 0].as_string() == ledger.c.product),
        "among": _one_if(details["offered"].as_string().contains('"' + ledger.c.product + '"')),
        "timed": _one_if(is_timed),
        "seconds": sa.case((is_timed, microseconds), else_=0),
    }
    if "status" not in table.c:  # such a table holds only the labels that count
        sign = sign * _one_if(status.in_([counted.value for counted in COUNTED]))
    columns = [values[column.name].label(column.name) for column in table.columns]
    is_sale = ledger.c.product.is_not(None)
    return sa.select(*columns, sign.label("sign")).where(is_sale)


def _sum_sales(table: sa.Table, sales: sa.Select[Any]) -> sa.Select[Any]:
    """Group the rows of `_select_sales` by the table's key, and leave out groups whose sums are all zero."""
    rows = sales.limit(_NO_LIMIT).subquery("facts")  # a limit makes the database compute each value only once
    keys = [rows.c[column.name] for column in table.primary_key]
    sums = [sa.func.sum(rows.c.sign * rows.c[column.name]).label(column.name) for column in sum_columns(table)]
    return sa.select(*keys, *sums).group_by(*keys).having(sa.or_(*(total.element != 0 for total in sums)))


def _one_if(condition: sa.ColumnElement[bool]) -> sa.ColumnElement[int]:
    return sa.case((condition, 1), else_=0)
