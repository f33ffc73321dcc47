import sqlalchemy as sa

from whytree.service.storage.db import metadata, who_and_when

datasets = sa.Table(
    "datasets",
    metadata,
    sa.Column("serial", sa.Integer, primary_key=True),
    sa.Column("id", sa.String(36), nullable=False, unique=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("sha256", sa.String(64), nullable=False),  # Of the file as it was uploaded.
    sa.Column("n_rows", sa.BigInteger, nullable=False),
    *who_and_when(),
    sa.Column("read_as", sa.JSON, nullable=False),
    sa.Column("warnings", sa.JSON, nullable=False),
    sa.Column("summaries", sa.JSON, nullable=False),
    sa.Column("profile", sa.JSON, nullable=False),
    sa.Column("corrections", sa.JSON),  # The reading options that were given. Null if they are not known.
    # If it was made from the record: the `model`, its `versions` by id, and the period, `since` to `until`.
    sa.Column("drawn_from", sa.JSON(none_as_null=True)),
)

# So that what came from a dataset can still say which it was, and for no longer than that.
deleted_datasets = sa.Table(
    "deleted_datasets",
    metadata,
    sa.Column("id", sa.String(36), primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("drawn_from", sa.JSON(none_as_null=True)),
)
