import sqlalchemy as sa

from whytree.service.storage.db import Timestamp, metadata

console_sessions = sa.Table(
    "console_sessions",
    metadata,
    sa.Column("sha256", sa.String(64), primary_key=True),
    sa.Column("key_id", sa.ForeignKey("api_keys.id"), nullable=False),
    sa.Column("fingerprint", sa.String(32), nullable=False),
    sa.Column("expires_at", Timestamp, nullable=False),
)
