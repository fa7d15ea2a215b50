"""Add alert subjects, the queue for large edits, a product's word for a piece, and the copy indexes."""

import sqlalchemy as sa
from alembic import op

from kiosk.storage.upgrade import recreate_copy_index

revision = "0005"
down_revision = "0004"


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

    connection = op.get_bind()
    recreate_copy_index(connection, "identity", "scale")
    recreate_copy_index(connection, "pins", "name")
    recreate_copy_index(connection, "products", "code")
    recreate_copy_index(connection, "prices", "product", "store", "id")
    recreate_copy_index(connection, "markdowns", "id")
    recreate_copy_index(connection, "changes", "subject", "key", "id")
