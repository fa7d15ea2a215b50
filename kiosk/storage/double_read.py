"""Reads the tables that decide a price or a log-in twice, since SQLite does not notice a changed byte in a value.

Each of them has an index of all its columns (`schema.COPIES`), which SQLite keeps up to date on other pages of the
file. A query runs once on the tables and once on these copies. Damage reaches only one side, so the answers differ.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import sqlalchemy as sa

from kiosk.storage.schema import COPY_INDEXES, UnreadableValueError, prices

Row = sa.Row[*tuple[Any, ...]]
TableSource = Callable[[sa.Table], sa.Subquery]  # gives what to select from in place of a table


def read_twice(
    connection: sa.Connection, make_query: Callable[[TableSource], sa.Select[*tuple[Any, ...]]]
) -> Sequence[Row]:
    """Return the rows of a query, which must order them fully, if the tables and their copies agree on them."""
    rows = connection.execute(make_query(_original)).all()
    if rows != connection.execute(make_query(_copy)).all():
        raise UnreadableValueError("a table differs from its copy")
    return rows


def read_table(connection: sa.Connection, table: sa.Table) -> Sequence[Row]:
    """Return all of a table's rows, in the order of its primary key."""

    def make_query(source: TableSource) -> sa.Select[*tuple[Any, ...]]:
        rows = source(table)
        return sa.select(rows).order_by(*(rows.c[column.name] for column in table.primary_key))

    return read_twice(connection, make_query)


def _original(table: sa.Table) -> sa.Subquery:
    return _select_all(table, "INDEXED BY ix_prices_scope" if table is prices else "NOT INDEXED").subquery()


def _copy(table: sa.Table) -> sa.Subquery:
    return _select_all(table, f"INDEXED BY {COPY_INDEXES[table].name}").subquery()


@cache
def _select_all(table: sa.Table, hint: str) -> sa.TextualSelect:
    """Select a table's rows in one way. This is text, as SQLAlchemy passes no hints to SQLite."""
    names = ", ".join(table.columns.keys())
    columns = (sa.column(column.name, column.type) for column in table.columns)
    return sa.text(f"SELECT {names} FROM {table.name} {hint}").columns(*columns)
