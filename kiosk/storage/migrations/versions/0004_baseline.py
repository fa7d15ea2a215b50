"""Create the tables of release 0.4.0, the oldest format that can be opened.

The tallies' trigger is not made here, because every upgrade ends by making it again. A hub's checks and rights are
installed by `hub init`.
"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = None


def upgrade() -> None:
    _create_staff_tables()
    _create_catalog()
    _create_learning_tables()
    _create_change_log()
    _create_ledger()
    _create_tallies()
    _create_hub_tables()


def _create_staff_tables() -> None:
    op.create_table(
        "identity",
        sa.Column("scale", sa.Text, primary_key=True),
        sa.Column("store", sa.Text, nullable=False),
        sa.Column("is_demo", sa.Boolean, nullable=False),
        sa.Column("name", sa.Text, nullable=False, server_default=""),
    )
    op.create_table(
        "pins",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("hash", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False, server_default="manager"),
        sa.Column("failures", sa.Integer, nullable=False, server_default="0"),
        sa.Column("failed", sa.DateTime),
    )
    op.create_table(
        "alerts",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("scale", sa.Text, nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("detail", sa.Text, nullable=False),
        sa.Column("closed", sa.DateTime, index=True),
        sa.Column("closed_by", sa.Text),
    )


def _create_catalog() -> None:
    op.create_table(
        "products",
        sa.Column("code", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("second_name", sa.Text, nullable=False),
        sa.Column("category", sa.Text, nullable=False),
        sa.Column("tare_grams", sa.Text, nullable=False),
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
    )
    op.create_table(
        "prices",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("product", sa.Text, sa.ForeignKey("products.code"), nullable=False, index=True),
        sa.Column("store", sa.Text),
        sa.Column("amount", sa.BigInteger, nullable=False),
        sa.Column("per", sa.Text, nullable=False),
        sa.Column("currency", sa.Text, nullable=False),
        sa.Column("starts", sa.DateTime),
        sa.Column("ends", sa.DateTime),
    )
    op.create_table(
        "markdowns",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("product", sa.Text, sa.ForeignKey("products.code")),
        sa.Column("category", sa.Text),
        sa.Column("percent", sa.Integer),
        sa.Column("amount", sa.BigInteger),
        sa.Column("per", sa.Text),
        sa.Column("starts", sa.Time, nullable=False),
        sa.Column("ends", sa.Time, nullable=False),
        sa.Column("day", sa.Date),
    )
    op.create_table(
        "imports",
        sa.Column("file", sa.Text, primary_key=True),
        sa.Column("stamp", sa.Text, nullable=False),
    )


def _create_learning_tables() -> None:
    op.create_table(
        "examples",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("product", sa.Text, sa.ForeignKey("products.code"), nullable=False, index=True),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("batch", sa.Text, nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
    )
    op.create_table(
        "bookmarks",
        sa.Column("job", sa.Text, primary_key=True),
        sa.Column("entry", sa.Integer, nullable=False),
    )
    op.create_table(
        "model_choices",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("version", sa.Text, nullable=False),
    )


def _create_change_log() -> None:
    op.create_table(
        "changes",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("uuid", sa.Text, nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("before", sa.JSON),
        sa.Column("after", sa.JSON),
        sa.Column("agreed", sa.DateTime, index=True),
        sa.Column("branch", sa.Text),
        sa.Column("place", sa.Integer, index=True),
        sa.Index("ix_changes_subject", "subject", "id"),
        sa.Index("ix_changes_key", "subject", "key"),
        sa.Index("ix_changes_uuid", "uuid", unique=True),
    )


def _create_ledger() -> None:
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    op.create_table(
        "ledger",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("uuid", sa.Text, nullable=False, unique=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("store", sa.Text, nullable=False),
        sa.Column("scale", sa.Text, nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("day", sa.Date, nullable=False),
        sa.Column("sale", sa.Text),
        sa.Column("outcome", sa.Text),
        sa.Column("product", sa.Text),
        sa.Column("total", sa.BigInteger),
        sa.Column("currency", sa.Text),
        sa.Column("quantity", sa.BigInteger),
        sa.Column("unit", sa.Text),
        sa.Column("details", sa.JSON),
        sa.Column("previous_hash", sa.Text, nullable=False),
        sa.Column("hash", sa.Text, nullable=False),
        sa.Column("utc_offset", sa.Integer, nullable=False, server_default="0"),
    )
    # SQLite chooses between indexes that look equally good by their age, so they are made in a fixed order.
    # At a hub this one is not unique, since a scale and its clone may both void one pack.
    op.create_index("ix_ledger_sale", "ledger", ["sale", "kind", "outcome"], unique=is_sqlite)
    op.create_index("ix_ledger_day", "ledger", ["kind", "day"])
    _create_partial_index("ix_ledger_product", "ledger", ["day", "product"], "product IS NOT NULL")
    if is_sqlite:
        for action in ("UPDATE", "DELETE"):
            op.execute(
                f"CREATE TRIGGER ledger_no_{action.lower()} BEFORE {action} ON ledger "
                "BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END"
            )


def _create_tallies() -> None:
    op.create_table(
        "day_tallies",
        sa.Column("day", sa.Date, primary_key=True),
        *_key_columns("scale", "product", "category", "purpose", "unit", "status", "flag"),
        *_sum_columns("labels", "total", "quantity", "at_stake", "looked", "first", "among", "timed", "seconds"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "hour_tallies",
        sa.Column("day", sa.Date, primary_key=True),
        *_key_columns("scale", "product", "category", "purpose"),
        sa.Column("hour", sa.Integer, primary_key=True),
        *_sum_columns("labels", "total"),
        sqlite_with_rowid=False,
    )
    for table in ("day_tallies", "hour_tallies"):
        _create_partial_index(f"ix_{table}_empty", table, ["labels"], "labels = 0")


def _create_hub_tables() -> None:
    op.create_table(
        "scales",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("branch", sa.Text, nullable=False),
        sa.Column("currency", sa.Text, nullable=False),
        sa.Column("unit", sa.Text, nullable=False),
        sa.Column("is_office", sa.Boolean, nullable=False),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("role", sa.Text),
        sa.Column("synced", sa.DateTime),
        sa.Column("clock_ahead", sa.BigInteger),
        sa.Column("head", sa.Text),
        sa.Column("faults", sa.JSON),
    )
    op.create_table("senders", *_key_columns("role", "scale"))
    op.create_table(
        "files",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )


def _key_columns(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, primary_key=True) for name in names]


def _sum_columns(*names: str) -> list[sa.Column[int]]:
    return [sa.Column(name, sa.BigInteger, nullable=False) for name in names]


def _create_partial_index(name: str, table: str, columns: list[str], condition: str) -> None:
    op.create_index(name, table, columns, sqlite_where=sa.text(condition), postgresql_where=sa.text(condition))
