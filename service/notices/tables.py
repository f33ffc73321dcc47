import sqlalchemy as sa

from whytree.service.storage.db import BigSerial, metadata, who_and_when

_OF_DECISION = sa.ForeignKey("decisions.serial", ondelete="CASCADE")

notices = sa.Table(
    "notices",
    metadata,
    sa.Column("serial", BigSerial, primary_key=True),
    sa.Column("id", sa.Uuid, nullable=False, unique=True),
    sa.Column("decision_serial", BigSerial, _OF_DECISION, nullable=False, index=True),
    *who_and_when(),
    sa.Column("lang", sa.Text, nullable=False),
    sa.Column("outcome", sa.Text, nullable=False),
    sa.Column("html", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
)
