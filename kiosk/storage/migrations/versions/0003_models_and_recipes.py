"""Which model version is live, and products' recipes."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("products", sa.Column("recipe", sa.Text, nullable=False, server_default=""))
    op.create_table(
        "model_choices",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("version", sa.Text, nullable=False),
    )
