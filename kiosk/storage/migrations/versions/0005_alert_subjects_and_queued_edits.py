"""Alert subjects, a queue for large edits, a word for a piece, and checks of the changes from a hub."""

import sqlalchemy as sa
from alembic import op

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
    # Earlier releases took a hub's changes unchecked. The next sync reads them again.
    op.execute("UPDATE changes SET place = -1 WHERE place > 0")
