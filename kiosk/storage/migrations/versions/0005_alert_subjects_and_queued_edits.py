"""Add alert subjects, the queue for large edits, a product's word for a piece, and the copy indexes."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

# Each index lists every column of its table. See `kiosk/storage/double_read.py`.
COPY_INDEX_COLUMNS = {
    "identity": "scale store is_demo name",
    "pins": "name hash role failures failed",
    "products": "code name second_name category tare_grams shelf_life_days kind looks_like on_sale "
    "origin note till_code ean gtin picture recipe sold_out piece",
    "prices": "product store id amount per currency starts ends",
    "markdowns": "id product category percent amount per starts ends day",
    "changes": "subject key id uuid time author before after agreed branch place",
}


def upgrade() -> None:
    op.add_column("alerts", sa.Column("subject", sa.Text, nullable=False, server_default=""))
    op.create_table(
        "queued_edits",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("batch", sa.LargeBinary, nullable=False),
    )
    op.add_column("products", sa.Column("piece", sa.Text, nullable=False, server_default=""))
    op.create_index("ix_changes_time", "changes", ["time"])
    # Release 0.4.0 took a hub's changes unchecked. The next sync reads them again.
    op.execute("UPDATE changes SET place = -1 WHERE place > 0")
    op.drop_index("ix_prices_product", "prices")
    op.create_index("ix_prices_scope", "prices", ["product", "store"])
    if op.get_bind().dialect.name == "sqlite":  # PostgreSQL limits the size of an index's rows
        for table, columns in COPY_INDEX_COLUMNS.items():
            op.create_index(f"ix_{table}_copy", table, columns.split())
