import sqlalchemy as sa

from whytree.service.storage.db import Timestamp, metadata

challengers = sa.Table(
    "challengers",
    metadata,
    sa.Column("model_id", sa.ForeignKey("models.id"), primary_key=True),
    sa.Column("version_id", sa.ForeignKey("versions.id", ondelete="CASCADE"), nullable=False),
    sa.Column("since", Timestamp, nullable=False),
)
