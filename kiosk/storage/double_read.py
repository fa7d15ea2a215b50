"""Read the tables that decide a price or a log-in twice, since SQLite does not notice a changed byte in a value.

Each of them has an index of all its columns (`schema.COPY_INDEXES`), which SQLite keeps up to date on other pages of
the file. A query runs once on the tables and once on these copies. Damage reaches only one side, so the answers differ.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import sqlalchemy as sa

from kiosk.storage.schema import COPY_INDEXES, UnreadableValueError, prices

AnyRow = sa.Row[*tuple[Any, ...]]
AnySelect = sa.Select[*tuple[Any, ...]]
TableSource = Callable[[sa.Table], sa.Subquery]  # returns what a query selects from in place of a table


def read_twice(connection: sa.Connection, make_query: Callable[[TableSource], AnySelect]) -> Sequence[AnyRow]:
    """Return the rows of a query, or raise UnreadableValueError if the tables and their copies disagree on them.

    The query must order its rows fully.
    """
    rows = connection.execute(make_query(_from_table)).all()
    if rows != connection.execute(make_query(_from_copy)).all():
        raise UnreadableValueError("a table differs from its copy")
    return rows


def read_table(connection: sa.Connection, table: sa.Table) -> Sequence[AnyRow]:
    """Read all of a table's rows twice, and return them in the order of its primary key."""

    def make_query(source: TableSource) -> AnySelect:
        rows = source(table)
        return sa.select(rows).order_by(*(rows.c[column.name] for column in table.primary_key))

    return read_twice(connection, make_query)


def _from_table(table: sa.Table) -> sa.Subquery:
    # Prices are too many to scan. Their own index only finds a row, whose values then come from the table.
    hint = "INDEXED BY ix_prices_scope" if table is prices else "NOT INDEXED"
    return _select_with_hint(table, hint).subquery()


def _from_copy(table: sa.Table) -> sa.Subquery:
    return _select_with_hint(table, f"INDEXED BY {COPY_INDEXES[table].name}").subquery()


@cache
def _select_with_hint(table: sa.Table, hint: str) -> sa.TextualSelect:
    """Select all of a table's rows. The query is text, as SQLAlchemy passes no hints to SQLite."""
    names = ", ".join(table.columns.keys())
    columns = (sa.column(column.name, column.type) for column in table.columns)
    return sa.text(f"SELECT {names} FROM {table.name} {hint}").columns(*columns)
