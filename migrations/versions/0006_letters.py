"""Letterheads, and what an issued letter was made from."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "letterheads",
        sa.Column("model_id", sa.Integer(), nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model_id"], ["models.id"], name=op.f("fk_letterheads_model_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model_id", name=op.f("pk_letterheads")),
    )
    op.add_column("notices", sa.Column("after_review", sa.BigInteger(), nullable=True))
    op.add_column("notices", sa.Column("fields", sa.JSON(), nullable=True))
    op.add_column("notices", sa.Column("warnings", sa.JSON(), nullable=True))
