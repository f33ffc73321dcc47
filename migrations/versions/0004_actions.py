"""A decision's action, so that referred cases can be found."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("decisions", sa.Column("action", sa.Text(), nullable=True))
    given = sa.text("action IS NOT NULL")
    op.create_index(
        op.f("ix_decisions_action_id"),
        "decisions",
        ["action", "id"],
        sqlite_where=given,
        postgresql_where=given,
    )
