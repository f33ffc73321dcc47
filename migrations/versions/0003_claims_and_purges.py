"""Idempotency keys for everything that is made, long purges, and a purge's failure."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "claims",
        sa.Column("key_digest", sa.LargeBinary(), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("made", sa.JSON(), nullable=False),
        sa.Column("decision_serial", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=True),
        sa.Column("hold_serial", sa.Integer(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["decision_serial"],
            ["decisions.serial"],
            name=op.f("fk_claims_decision_serial"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["hold_serial"], ["holds.serial"], name=op.f("fk_claims_hold_serial"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("key_digest", name=op.f("pk_claims")),
    )
    for column in ("decision_serial", "hold_serial", "created_at"):
        op.create_index(op.f(f"ix_claims_{column}"), "claims", [column])
    op.create_table(
        "purges",
        sa.Column("model_id", sa.Integer(), nullable=False),
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("key_id", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("state", sa.String(length=16), nullable=False),
        sa.Column("due", sa.BigInteger(), nullable=True),
        sa.Column("scrubbed", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["key_id"], ["api_keys.id"], name=op.f("fk_purges_key_id")),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name=op.f("fk_purges_model_id")),
        sa.PrimaryKeyConstraint("model_id", name=op.f("pk_purges")),
    )
    op.add_column("retentions", sa.Column("purge_failed_at", sa.DateTime(timezone=True), nullable=True))
