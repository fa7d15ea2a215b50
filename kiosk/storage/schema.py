"""The tables of a store's SQLite database. A hub has the same ones in PostgreSQL.

To change them, raise REVISION and add a migration with that number to `migrations/versions`. It must run on both
databases. A new column goes last and, in a table of COPY_INDEXES, needs a call of `upgrade.recreate_copy_index`.
docs/architecture.md lists all the steps of adding a product field.

In every table, a column named `store` holds a branch's id, as in `Store.branch_id`.
"""

from collections.abc import Callable
from datetime import UTC, date, datetime, time
from decimal import Decimal
from enum import StrEnum
from typing import Any, TypeVar

import sqlalchemy as sa

REVISION = "0005"
BASELINE_REVISION = "0004"  # of release 0.4.0; nothing older can be opened

EXACT_DECIMAL_PLACES = 6

Value = TypeVar("Value")


class UnreadableValueError(ValueError):
    """A stored value is not of its column's type, so the file is damaged."""


class _CheckedType(sa.TypeDecorator[Value]):
    """A type that raises UnreadableValueError for what it cannot convert, so that damage is not taken for a bug."""

    def result_processor(self, dialect: sa.Dialect, coltype: Any) -> Callable[[Any], Value | None] | None:
        convert = super().result_processor(dialect, coltype)
        if convert is None:
            return None

        def convert_or_raise(value: Any) -> Value | None:
            try:
                return convert(value)
            except (ValueError, TypeError, ArithmeticError) as error:
                raise UnreadableValueError(value) from error

        return convert_or_raise


def _check_integer(value: object) -> object:
    if isinstance(value, str | bytes):
        raise UnreadableValueError(value)
    return value


def _check_text(value: object) -> object:
    if not (value is None or isinstance(value, str)):
        raise UnreadableValueError(value)
    return value


class _CheckedInteger(sa.Integer):
    def result_processor(self, dialect: sa.Dialect, coltype: object) -> Callable[[Any], Any]:
        return _check_integer


class _CheckedBigInteger(_CheckedInteger, sa.BigInteger):
    __visit_name__ = sa.BigInteger.__visit_name__


class _CheckedText(sa.Text):
    def result_processor(self, dialect: sa.Dialect, coltype: object) -> Callable[[Any], Any]:
        return _check_text


# SQLite returns whatever a column holds, whatever its declared type. On a store's database, these take the place of
# the plain types, so that text in place of a number is reported as damage when it is read.
CHECKED_SQLITE_TYPES = {sa.Integer: _CheckedInteger, sa.BigInteger: _CheckedBigInteger, sa.Text: _CheckedText}


class Day(_CheckedType[date]):
    """A date in the store's time zone."""

    impl = sa.Date
    cache_ok = True


class TimeOfDay(_CheckedType[time]):
    """A time of day in the store's time zone."""

    impl = sa.Time
    cache_ok = True


class ExactDecimal(_CheckedType[Decimal]):
    """A decimal kept as a whole number of millionths, so that sums in SQL are exact."""

    impl = sa.BigInteger
    cache_ok = True

    def process_bind_param(self, value: Decimal | None, dialect: sa.Dialect) -> int | None:
        if value is None:
            return None
        millionths = Decimal(value).scaleb(EXACT_DECIMAL_PLACES)
        if millionths % 1:
            raise ValueError(f"{value} has too many decimals to be stored exactly")
        return int(millionths)

    def process_result_value(self, value: int | None, dialect: sa.Dialect) -> Decimal | None:
        return None if value is None else Decimal(value).scaleb(-EXACT_DECIMAL_PLACES)


class UtcTime(_CheckedType[datetime]):
    """A moment, stored in UTC without its time zone."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else value.replace(tzinfo=UTC)


class EntryKind(StrEnum):
    """What a ledger entry records. All but a sale are about an earlier sale."""

    SALE = "sale"
    PRINT_RESULT = "print_result"
    VOID = "void"
    FLAG = "flag"


class FlagReason(StrEnum):
    """Why a manager should look at a sale, from the lowest precedence to the highest.

    A sale with several flags counts under the highest. The values must stay in alphabetical order, because the tallies
    take the last one from an index.
    """

    CHEAPER_CHOICE = "cheaper_choice"  # the camera saw dearer goods
    HEAVY_CONTAINER = "heavy_container"
    MIXED_PLATTER = "mixed_platter"
    PRODUCE_AS_CONTAINER = "produce_as_container"  # the camera saw goods in what was tared
    WRONG_ITEM = "wrong_item"  # the shopper voided the label


class VoidReason(StrEnum):
    """Why a sale was voided."""

    WRONG_ITEM = "wrong_item"
    RELABELLED = "relabelled"  # a pre-pack got a new label


metadata = sa.MetaData()

# One row: which scale and which shop this store is.
identity = sa.Table(
    "identity",
    metadata,
    sa.Column("scale", sa.Text, primary_key=True),
    sa.Column("store", sa.Text, nullable=False),
    sa.Column("is_demo", sa.Boolean, nullable=False),
    sa.Column("name", sa.Text, nullable=False, server_default=""),  # at its hub; `store` is then its branch's name
)

# The people who may log in.
pins = sa.Table(
    "pins",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("hash", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False, server_default="manager"),
    sa.Column("failures", sa.Integer, nullable=False, server_default="0"),  # in a row
    sa.Column("failed", UtcTime),  # the last of them
)

# Each column is a field of `selling.product.Product`.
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
    sa.Column("origin", sa.Text, nullable=False, server_default=""),
    sa.Column("note", sa.Text, nullable=False, server_default=""),
    sa.Column("till_code", sa.Text, nullable=False, server_default=""),
    sa.Column("ean", sa.Text, nullable=False, server_default=""),
    sa.Column("gtin", sa.Text, nullable=False, server_default=""),
    sa.Column("picture", sa.Text, nullable=False, server_default=""),
    sa.Column("sold_out", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("recipe", sa.Text, nullable=False, server_default=""),
    sa.Column("piece", sa.Text, nullable=False, server_default=""),
)

# Every price that a product has had or will have. `catalog.py` explains which one counts.
prices = sa.Table(
    "prices",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("product", sa.Text, sa.ForeignKey("products.code"), nullable=False),
    sa.Column("store", sa.Text),  # the branch, or null for all
    sa.Column("amount", ExactDecimal, nullable=False),
    sa.Column("per", sa.Text, nullable=False),
    sa.Column("currency", sa.Text, nullable=False),
    sa.Column("starts", UtcTime),
    sa.Column("ends", UtcTime),  # honoured when reading, though no edit sets it
    sa.Index("ix_prices_scope", "product", "store"),
)

# Rules, not prices, so that a percentage follows the morning's price. The columns are the fields of `Markdown`.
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

# The files of the watched folder that have been tried. See `imports.py`.
imports = sa.Table(
    "imports",
    metadata,
    sa.Column("file", sa.Text, primary_key=True),
    sa.Column("stamp", sa.Text, nullable=False),
)

# Calls and faults that need staff's attention, open and closed.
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

# A large edit of the catalog, which is saved a batch at a time. See `edit_queue.py`.
queued_edits = sa.Table(
    "queued_edits",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("batch", sa.LargeBinary, nullable=False),
)

# The photos that products are recognised by. Their files are in `StorePaths.examples`.
examples = sa.Table(
    "examples",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),  # SHA-256 of the file it was taught from
    sa.Column("product", sa.Text, sa.ForeignKey("products.code"), nullable=False, index=True),
    sa.Column("source", sa.Text, nullable=False),  # a value of ExampleSource
    sa.Column("batch", sa.Text, nullable=False),  # the teaching or the sale that it came from
    sa.Column("time", UtcTime, nullable=False),
)

# The model versions that were put live. The last row names the live one.
model_choices = sa.Table(
    "model_choices",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("version", sa.Text, nullable=False),
)

# How far a background job has read the ledger.
bookmarks = sa.Table(
    "bookmarks",
    metadata,
    sa.Column("job", sa.Text, primary_key=True),
    sa.Column("entry", sa.Integer, nullable=False),
)

# The change log. See `changes.py`.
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
    sa.Column("place", sa.Integer, index=True),  # its id at the hub; null until it is sent; see `hub/merge.py`
    sa.Index("ix_changes_time", "time"),
    sa.Index("ix_changes_subject", "subject", "id"),
    sa.Index("ix_changes_key", "subject", "key"),
    sa.Index("ix_changes_uuid", "uuid", unique=True),
)

# Sales and what became of them, as a hash chain. Triggers refuse every UPDATE and DELETE.
ledger = sa.Table(
    "ledger",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("uuid", sa.Text, nullable=False, unique=True),
    sa.Column("kind", sa.Text, nullable=False),  # a value of EntryKind
    sa.Column("store", sa.Text, nullable=False),
    sa.Column("scale", sa.Text, nullable=False),
    sa.Column("time", UtcTime, nullable=False),
    sa.Column("day", Day, nullable=False),
    sa.Column("sale", sa.Text),  # the sale that another kind of entry is about
    sa.Column("outcome", sa.Text),  # a sale's Purpose, a PrintResult, a VoidReason or a FlagReason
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

# The sums of the ledger for each day, which the trigger in `tallies.py` keeps.
day_tallies = sa.Table(
    "day_tallies",
    metadata,
    sa.Column("day", Day, primary_key=True),
    sa.Column("scale", sa.Text, primary_key=True),
    sa.Column("product", sa.Text, primary_key=True),
    sa.Column("category", sa.Text, primary_key=True),
    sa.Column("purpose", sa.Text, primary_key=True),
    sa.Column("unit", sa.Text, primary_key=True),
    sa.Column("status", sa.Text, primary_key=True),
    sa.Column("flag", sa.Text, primary_key=True),
    sa.Column("labels", sa.BigInteger, nullable=False),
    sa.Column("total", ExactDecimal, nullable=False),
    sa.Column("quantity", ExactDecimal, nullable=False),
    sa.Column("at_stake", ExactDecimal, nullable=False),
    sa.Column("looked", sa.BigInteger, nullable=False),  # sales that the camera saw
    sa.Column("first", sa.BigInteger, nullable=False),  # those in which its first tile was chosen
    sa.Column("among", sa.BigInteger, nullable=False),  # or any of its tiles
    sa.Column("timed", sa.BigInteger, nullable=False),  # sales whose time is in `seconds`
    sa.Column("seconds", ExactDecimal, nullable=False),
    sa.Index("ix_day_tallies_empty", "labels", sqlite_where=sa.text("labels = 0")),
)

# The sums for each hour, of only the labels that printed or may have.
hour_tallies = sa.Table(
    "hour_tallies",
    metadata,
    sa.Column("day", Day, primary_key=True),
    sa.Column("scale", sa.Text, primary_key=True),
    sa.Column("product", sa.Text, primary_key=True),
    sa.Column("category", sa.Text, primary_key=True),
    sa.Column("purpose", sa.Text, primary_key=True),
    sa.Column("hour", sa.Integer, primary_key=True),
    sa.Column("labels", sa.BigInteger, nullable=False),
    sa.Column("total", ExactDecimal, nullable=False),
    sa.Index("ix_hour_tallies_empty", "labels", sqlite_where=sa.text("labels = 0")),
)

# The next three tables are filled only at a hub.

# The scales and offices that have joined.
scales = sa.Table(
    "scales",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("branch", sa.Text, nullable=False),
    sa.Column("currency", sa.Text, nullable=False),
    sa.Column("unit", sa.Text, nullable=False),
    sa.Column("is_office", sa.Boolean, nullable=False),
    sa.Column("settings", sa.JSON, nullable=False),  # those that a newly joined machine begins with
    sa.Column("role", sa.Text),  # its PostgreSQL role; null once it is removed
    sa.Column("synced", UtcTime),
    sa.Column("clock_ahead", sa.BigInteger),  # seconds
    sa.Column("head", sa.Text),  # the last entry that it sent
    sa.Column("faults", sa.JSON(none_as_null=True)),
)

# Whose entries a role may add. A clone's ledger begins with those of the scale that it was copied from.
senders = sa.Table(
    "senders",
    metadata,
    sa.Column("role", sa.Text, primary_key=True),
    sa.Column("scale", sa.Text, primary_key=True),
)

# Examples, pictures and models, by their path in a store's folder.
files = sa.Table(
    "files",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)


def _make_copy_index(table: sa.Table, *key_columns: str) -> sa.Index:
    """Return an index that holds every column of a table, with the key columns first."""
    others = (column for column in table.columns if column.name not in key_columns)
    return sa.Index(f"ix_{table.name}_copy", *table.c[key_columns], *others).ddl_if(dialect="sqlite")


# Second copies of the tables in which a damaged byte must not go unnoticed. See `double_read.py`.
COPY_INDEXES = {
    identity: _make_copy_index(identity, "scale"),
    pins: _make_copy_index(pins, "name"),
    products: _make_copy_index(products, "code"),
    prices: _make_copy_index(prices, "product", "store", "id"),
    markdowns: _make_copy_index(markdowns, "id"),
    changes: _make_copy_index(changes, "subject", "key", "id"),
}
