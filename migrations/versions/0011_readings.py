"""How a file was read, which decisions a dataset was made of, and the names of deleted datasets."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("corrections", sa.JSON(), nullable=True))
    op.add_column("datasets", sa.Column("drawn_from", sa.JSON(), nullable=True))
    op.create_table(
        "deleted_datasets",
        sa.Column("id", sa.String(length=36), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("drawn_from", sa.JSON(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_deleted_datasets")),
    )
