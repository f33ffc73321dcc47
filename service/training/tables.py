import sqlalchemy as sa

from whytree.service.storage.db import Timestamp, metadata, who_and_when

UNFINISHED = ("queued", "running")
STATES = (*UNFINISHED, "succeeded", "failed", "cancelled")

trainings = sa.Table(
    "trainings",
    metadata,
    sa.Column("serial", sa.Integer, primary_key=True),
    sa.Column("id", sa.String(36), nullable=False, unique=True),
    sa.Column("model", sa.Text, nullable=False),  # A name: the model exists only once it has a version.
    sa.Column("state", sa.String(16), nullable=False),
    sa.Column("progress", sa.Float, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("version", sa.Integer),
    sa.Column("error", sa.Text),
    *who_and_when(),
    sa.Column("started_at", Timestamp),
    sa.Column("finished_at", Timestamp),
    sa.Column("settings", sa.JSON, nullable=False),
    sa.Column("warnings", sa.JSON, nullable=False),
)

# Every dataset that a job reads. None may be deleted until the job ends.
training_datasets = sa.Table(
    "training_datasets",
    metadata,
    sa.Column("dataset_id", sa.ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("training_id", sa.ForeignKey("trainings.id"), primary_key=True),
)

# A worker counts up its beats for as long as it lives.
workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("beats", sa.BigInteger, nullable=False),
)
