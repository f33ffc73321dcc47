import sqlalchemy as sa

from whytree.service.storage.db import BigSerial, Timestamp, metadata

# An event stays here until the receiver has taken it.
events = sa.Table(
    "events",
    metadata,
    sa.Column("serial", BigSerial, primary_key=True),
    sa.Column("id", sa.Uuid, nullable=False),
    sa.Column("kind", sa.String(32), nullable=False),
    sa.Column("data", sa.JSON, nullable=False),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("due_at", Timestamp, index=True),  # Null once it is given up.
)
