"""What a label says beyond name and price."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for name in ("origin", "note", "till_code", "ean", "gtin"):
        op.add_column("products", sa.Column(name, sa.Text, nullable=False, server_default=""))
