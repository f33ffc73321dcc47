import sqlalchemy as sa

from whytree.service.storage.db import BigSerial, Timestamp, metadata

# A key is revoked, never deleted: the record goes on naming it.
api_keys = sa.Table(
    "api_keys",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("sha256", sa.String(64), nullable=False, unique=True),
    sa.Column("created_at", Timestamp, nullable=False),
    # Lists as JSON text, which both drivers hand to a prediction unparsed.
    sa.Column("roles", sa.Text, nullable=False),
    sa.Column("models", sa.Text),
    sa.Column("rows_per_minute", sa.Integer),
    sa.Column("allowance_full_at", sa.Double),  # In seconds since 1970.
    sa.Column("expires_at", Timestamp),
    sa.Column("revoked_at", Timestamp),
)

# Only ever appended to. It points at nothing that can be deleted.
audit_log = sa.Table(
    "audit_log",
    metadata,
    sa.Column("id", BigSerial, primary_key=True),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("key_id", sa.ForeignKey("api_keys.id")),
    sa.Column("action", sa.String(32), nullable=False),
    sa.Column("model", sa.Text, index=True),
    sa.Column("details", sa.JSON, nullable=False),
)

# What was made under an Idempotency-Key. Neither the key nor the request is kept, only their digests.
claims = sa.Table(
    "claims",
    metadata,
    sa.Column("key_digest", sa.LargeBinary, primary_key=True),
    sa.Column("digest", sa.LargeBinary, nullable=False),
    sa.Column("made", sa.JSON, nullable=False),
    sa.Column(
        "decision_serial", BigSerial, sa.ForeignKey("decisions.serial", ondelete="CASCADE"), index=True
    ),
    sa.Column("hold_serial", sa.Integer, sa.ForeignKey("holds.serial", ondelete="CASCADE"), index=True),
    sa.Column("created_at", Timestamp, nullable=False, index=True),
)
