"""Letterheads, and what an issued letter was made from."""

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    pass
