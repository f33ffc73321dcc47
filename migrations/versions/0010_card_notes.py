"""A model's purpose, owner and limits."""

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    pass
