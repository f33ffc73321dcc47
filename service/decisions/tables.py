import sqlalchemy as sa

from whytree.service.db import BigSerial, Timestamp, metadata

# What a decision is looked up by has a column. The rest is packed, because this table grows for years.
decisions = sa.Table(
    "decisions",
    metadata,
    sa.Column("serial", BigSerial, primary_key=True),
    sa.Column("id", sa.Uuid, nullable=False, unique=True),
    sa.Column("version_id", sa.ForeignKey("versions.id"), nullable=False),
    sa.Column("key_id", sa.ForeignKey("api_keys.id"), nullable=False),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("reference", sa.Text, index=True),
    sa.Column("predicted_class", sa.Text),
    sa.Column("packed", sa.LargeBinary, nullable=False),
)
