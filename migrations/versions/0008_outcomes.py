"""When an outcome was seen."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("outcomes", sa.Column("observed_at", sa.DateTime(timezone=True)))
