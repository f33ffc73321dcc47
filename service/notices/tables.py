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
    # These three are null in a letter of release 0.1.0.
    sa.Column("after_review", sa.BigInteger),  # The serial of the review that stood, or 0.
    sa.Column("fields", sa.JSON),
    sa.Column("warnings", sa.JSON),
)

letterheads = sa.Table(
    "letterheads",
    metadata,
    sa.Column("model_id", sa.ForeignKey("models.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("content", sa.JSON, nullable=False),
)
