"""What a label and a tile show beyond name and price; staff, their markdowns and their alerts."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for name in ("origin", "note", "till_code", "ean", "gtin", "picture"):
        op.add_column("products", sa.Column(name, sa.Text, nullable=False, server_default=""))
    op.add_column("products", sa.Column("sold_out", sa.Boolean, nullable=False, server_default=sa.false()))

    op.alter_column("pins", "role", new_column_name="name")
    op.add_column("pins", sa.Column("role", sa.Text, nullable=False, server_default="manager"))
    op.add_column("pins", sa.Column("failures", sa.Integer, nullable=False, server_default="0"))
    op.add_column("pins", sa.Column("failed", sa.DateTime))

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
        "imports", sa.Column("file", sa.Text, primary_key=True), sa.Column("stamp", sa.Text, nullable=False)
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
