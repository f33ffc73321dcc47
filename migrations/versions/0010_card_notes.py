"""A model's purpose, owner and limits."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("models", sa.Column("notes", sa.JSON(), nullable=True))
