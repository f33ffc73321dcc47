"""What the officer's lists are found by, and a review's own reasons."""

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    pass
