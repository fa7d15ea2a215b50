"""Several alerts of one kind, and a queue for large edits of the catalog."""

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
