"""The tables. A change here needs a migration in migrations/versions."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any, TypeVar

import sqlalchemy as sa

REVISION = "0005"
BASELINE_REVISION = "0004"  # of release 0.4.0; nothing older can be opened

Value = TypeVar("Value")


class UnreadableValueError(ValueError):
    """A stored value is not of its column's type, so the file is damaged."""


class Checked(sa.TypeDecorator[Value]):
    """A type that raises UnreadableValue for what it cannot convert, so that damage is not taken for a bug."""

    def result_processor(self, dialect: sa.Dialect, coltype: Any) -> Callable[[Any], Value | None] | None:
        convert = super().result_processor(dialect, coltype)
        if convert is None:
            return None

        def checked(value: Any) -> Value | None:
            try:
                return convert(value)
            except (ValueError, TypeError, ArithmeticError) as error:
                raise UnreadableValueError(value) from error

        return checked


class Day(Checked[date]):
    impl = sa.Date
    cache_ok = True


class TimeOfDay(Checked[time]):
    impl = sa.Time
    cache_ok = True


class ExactDecimal(Checked[Decimal]):
    """A decimal kept as a whole number of millionths, so that sums in SQL are exact."""

    impl = sa.BigInteger
    cache_ok = True

    def process_bind_param(self, value: Decimal | None, dialect: sa.Dialect) -> int | None:
        if value is None:
            return None
        if (millionths := Decimal(value).scaleb(6)) % 1:
            raise ValueError(f"{value} has too many decimals to be stored exactly")
        return int(millionths)

    def process_result_value(self, value: int | None, dialect: sa.Dialect) -> Decimal | None:
        return None if value is None else Decimal(value).scaleb(-6)


class UtcTime(Checked[datetime]):
    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


metadata = sa.MetaData()

identity = sa.Table(
    "identity",
    metadata,
    sa.Column("scale", sa.Text, primary_key=True),
    sa.Column("store", sa.Text, nullable=False),
    sa.Column("is_demo", sa.Boolean, nullable=False),
    sa.Column("name", sa.Text, nullable=False, server_default=""),  # at its hub; `store` is then its branch's name
)

pins = sa.Table(
    "pins",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("hash", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False, server_default="manager"),
    sa.Column("failures", sa.Integer, nullable=False, server_default="0"),  # in a row
    sa.Column("failed", UtcTime),  # the last of them
)

products = sa.Table(
    "products",
    metadata,
    sa.Column("code", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("second_name", sa.Text, nullable=False),
    sa.Column("category", sa.Text, nullable=False),
    sa.Column("tare_grams", sa.Text, nullable=False),  # text, as an ounce has nine decimals
    sa.Column("shelf_life_days", sa.Integer),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("looks_like", sa.Text, nullable=False),
    sa.Column("on_sale", sa.Boolean, nullable=False),
    *(
        sa.Column(name, sa.Text, nullable=False, server_default="")
        for name in ("origin", "note", "till_code", "ean", "gtin", "picture", "recipe")
    ),
    sa.Column("sold_out", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("piece", sa.Text, nullable=False, server_default=""),
)

# Of a product's rows that hold at a moment, the last one written counts; a store's own come before those for all.
prices = sa.Table(
    "prices",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("product", sa.Text, sa.ForeignKey("products.code"), nullable=False),
    sa.Column("store", sa.Text),  # null for every store
    sa.Column("amount", ExactDecimal, nullable=False),
    sa.Column("per", sa.Text, nullable=False),
    sa.Column("currency", sa.Text, nullable=False),
    sa.Column("starts", UtcTime),
    sa.Column("ends", UtcTime),
    sa.Index("ix_prices_scope", "product", "store"),
)

# Rules, not prices, so that a percentage follows the morning's price. The columns are those of selling.Markdown.
markdowns = sa.Table(
    "markdowns",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("product", sa.Text, sa.ForeignKey("products.code")),
    sa.Column("category", sa.Text),
    sa.Column("percent", sa.Integer),
    sa.Column("amount", ExactDecimal),
    sa.Column("per", sa.Text),
    sa.Column("starts", TimeOfDay, nullable=False),
    sa.Column("ends", TimeOfDay, nullable=False),
    sa.Column("day", Day),
)

# The files of the watched folder that have been tried.
imports = sa.Table(
    "imports", metadata, sa.Column("file", sa.Text, primary_key=True), sa.Column("stamp", sa.Text, nullable=False)
)

# What staff should see to.
alerts = sa.Table(
    "alerts",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("scale", sa.Text, nullable=False),
    sa.Column("time", UtcTime, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("detail", sa.Text, nullable=False),
    sa.Column("closed", UtcTime, index=True),
    sa.Column("closed_by", sa.Text),
    sa.Column("subject", sa.Text, nullable=False, server_default=""),
)

# A large edit of the catalog, which is saved a batch at a time. See edit_queue.py.
queued_edits = sa.Table(
    "queued_edits",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("batch", sa.LargeBinary, nullable=False),
)

examples = sa.Table(
    "examples",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),  # SHA-256 of the file it was taught from
    sa.Column("product", sa.Text, sa.ForeignKey("products.code"), nullable=False, index=True),
    sa.Column("source", sa.Text, nullable=False),  # a value of examples.Source
    sa.Column("batch", sa.Text, nullable=False),  # the teaching or the sale that it came from
    sa.Column("time", UtcTime, nullable=False),
)

# The last row names the live version.
model_choices = sa.Table(
    "model_choices",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("version", sa.Text, nullable=False),
)

# How far a background job has read the ledger.
bookmarks = sa.Table(
    "bookmarks", metadata, sa.Column("job", sa.Text, primary_key=True), sa.Column("entry", sa.Integer, nullable=False)
)

changes = sa.Table(
    "changes",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("uuid", sa.Text, nullable=False),
    sa.Column("time", UtcTime, nullable=False),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("subject", sa.Text, nullable=False),  # the table
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("before", sa.JSON(none_as_null=True)),
    sa.Column("after", sa.JSON(none_as_null=True)),
    # With a hub:
    sa.Column("agreed", UtcTime, index=True),  # the time by the hub's clock, which settles conflicts
    sa.Column("branch", sa.Text),  # where it was made; null for the head office
    sa.Column("place", sa.Integer, index=True),  # its id at the hub; null if it is yet to go; see hub/merging.py
    sa.Index("ix_changes_time", "time"),
    sa.Index("ix_changes_subject", "subject", "id"),
    sa.Index("ix_changes_key", "subject", "key"),
    sa.Index("ix_changes_uuid", "uuid", unique=True),
)

# Triggers refuse every UPDATE and DELETE.
ledger = sa.Table(
    "ledger",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("uuid", sa.Text, nullable=False, unique=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("store", sa.Text, nullable=False),
    sa.Column("scale", sa.Text, nullable=False),
    sa.Column("time", UtcTime, nullable=False),
    sa.Column("day", Day, nullable=False),
    sa.Column("sale", sa.Text),  # the sale that another kind of entry is about
    sa.Column("outcome", sa.Text),  # a sale's purpose; a print's result; the reason for a void or flag
    sa.Column("product", sa.Text),
    sa.Column("total", ExactDecimal),
    sa.Column("currency", sa.Text),
    sa.Column("quantity", ExactDecimal),
    sa.Column("unit", sa.Text),  # kg, lb or each
    sa.Column("details", sa.JSON(none_as_null=True)),
    sa.Column("previous_hash", sa.Text, nullable=False),
    sa.Column("hash", sa.Text, nullable=False),
    sa.Column("utc_offset", sa.Integer, nullable=False, server_default="0"),  # minutes, on the store's clock
    sa.Index("ix_ledger_day", "kind", "day"),
    sa.Index("ix_ledger_product", "day", "product", sqlite_where=sa.text("product IS NOT NULL")),
    sa.Index("ix_ledger_sale", "sale", "kind", "outcome", unique=True),
)

# Sums of the ledger, which ledger/tallying.py keeps.
day_tallies = sa.Table(
    "day_tallies",
    metadata,
    sa.Column("day", Day, primary_key=True),
    *(
        sa.Column(name, sa.Text, primary_key=True)
        for name in ("scale", "product", "category", "purpose", "unit", "status", "flag")
    ),
    sa.Column("labels", sa.BigInteger, nullable=False),
    *(sa.Column(name, ExactDecimal, nullable=False) for name in ("total", "quantity", "at_stake")),
    sa.Column("looked", sa.BigInteger, nullable=False),  # sales that the camera saw
    sa.Column("first", sa.BigInteger, nullable=False),  # those in which its first tile was chosen
    sa.Column("among", sa.BigInteger, nullable=False),  # or any of its tiles
    sa.Column("timed", sa.BigInteger, nullable=False),
    sa.Column("seconds", ExactDecimal, nullable=False),
    sa.Index("ix_day_tallies_empty", "labels", sqlite_where=sa.text("labels = 0")),
)

# Only of the labels that count.
hour_tallies = sa.Table(
    "hour_tallies",
    metadata,
    sa.Column("day", Day, primary_key=True),
    *(sa.Column(name, sa.Text, primary_key=True) for name in ("scale", "product", "category", "purpose")),
    sa.Column("hour", sa.Integer, primary_key=True),
    sa.Column("labels", sa.BigInteger, nullable=False),
    sa.Column("total", ExactDecimal, nullable=False),
    sa.Index("ix_hour_tallies_empty", "labels", sqlite_where=sa.text("labels = 0")),
)

# The rest are filled only at a hub.
scales = sa.Table(
    "scales",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("name", "branch", "currency", "unit")),
    sa.Column("is_office", sa.Boolean, nullable=False),
    sa.Column("settings", sa.JSON, nullable=False),  # those that a new machine of the chain begins with
    sa.Column("role", sa.Text),  # null once it is removed
    sa.Column("synced", UtcTime),
    sa.Column("clock_ahead", sa.BigInteger),  # seconds
    sa.Column("head", sa.Text),  # the last entry that it sent
    sa.Column("faults", sa.JSON(none_as_null=True)),
)

# Whose entries a role may add. A clone's ledger begins with those of the scale that it was copied from.
senders = sa.Table("senders", metadata, *(sa.Column(name, sa.Text, primary_key=True) for name in ("role", "scale")))

# Examples, pictures and models, by their path in a store's folder.
files = sa.Table(
    "files",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)


def _copy_of(table: sa.Table, *first: str) -> sa.Index:
    """Return an index that holds every column of a table. See double_read.py."""
    others = (column for column in table.columns if column.name not in first)
    return sa.Index(f"ix_{table.name}_copy", *table.c[first], *others).ddl_if(dialect="sqlite")


COPY_INDEXES = {
    identity: _copy_of(identity, "scale"),
    pins: _copy_of(pins, "name"),
    products: _copy_of(products, "code"),
    prices: _copy_of(prices, "product", "store", "id"),
    markdowns: _copy_of(markdowns, "id"),
    changes: _copy_of(changes, "subject", "key", "id"),
}
