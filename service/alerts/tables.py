import sqlalchemy as sa

from whytree.service.storage.db import Timestamp, metadata, who_and_when

KINDS = ("drift", "performance", "check_failed")

monitors = sa.Table(
    "monitors",
    metadata,
    sa.Column("model_id", sa.ForeignKey("models.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("plan", sa.JSON, nullable=False),
    *who_and_when(),
    sa.Column("due_at", Timestamp, nullable=False),
    sa.Column("checked_at", Timestamp),
    sa.Column("found", sa.JSON(none_as_null=True)),
)

# It holds a version's number, which keeps its meaning after the version is deleted.
alerts = sa.Table(
    "alerts",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("model_id", sa.ForeignKey("models.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("version", sa.Integer),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("message", sa.Text, nullable=False),
    sa.Column("details", sa.JSON, nullable=False),
    sa.Column("fired_at", Timestamp, nullable=False),
    sa.Column("cleared_at", Timestamp),
    sa.Column("cleared_because", sa.String(16)),
    sqlite_autoincrement=True,  # A receiver knows an alert by its id.
)
