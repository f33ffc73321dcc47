import sqlalchemy as sa

from whytree.service.storage.db import Timestamp, metadata, who_and_when

UNFINISHED = ("queued", "running")
STATES = (*UNFINISHED, "succeeded", "failed", "cancelled")

# A result outlives its version and its dataset, so it only names them.
scorings = sa.Table(
    "scorings",
    metadata,
    sa.Column("serial", sa.Integer, primary_key=True),
    sa.Column("id", sa.String(36), nullable=False, unique=True),
    *who_and_when(),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("version_id", sa.Integer, nullable=False),
    sa.Column("dataset", sa.String(36), nullable=False),
    sa.Column("explain", sa.String(16), nullable=False),
    sa.Column("lang", sa.Text, nullable=False),
    sa.Column("record", sa.Boolean, nullable=False),
    sa.Column("reference_column", sa.Text),
    sa.Column("key_digest", sa.LargeBinary, nullable=False),  # Its decisions' row in `keyed_requests`.
    sa.Column("state", sa.String(16), nullable=False),
    sa.Column("n_rows", sa.BigInteger, nullable=False),
    sa.Column("error", sa.Text),
    sa.Column("started_at", Timestamp),
    sa.Column("finished_at", Timestamp),
)

# The dataset's rows from `start` up to `stop`. Those before `reached` are answered, and recorded if asked.
scoring_parts = sa.Table(
    "scoring_parts",
    metadata,
    sa.Column("scoring_id", sa.ForeignKey("scorings.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("start", sa.BigInteger, primary_key=True),
    sa.Column("stop", sa.BigInteger, nullable=False),
    sa.Column("reached", sa.BigInteger, nullable=False),
    sa.Column("refused", sa.BigInteger, nullable=False),
    sa.Column("crashes", sa.Integer, nullable=False),
    sa.Column("file", sa.Text),  # Its name in the dataset store, once it is whole.
)
