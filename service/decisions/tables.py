import sqlalchemy as sa

from whytree.service.storage.db import BigSerial, CompactUuid, Timestamp, metadata, who_and_when


def _where_given(*columns: str, unique: bool = False) -> sa.Index:
    """An index that spends nothing on the rows whose first column is null."""
    given = sa.text(f"{columns[0]} IS NOT NULL")
    return sa.Index(None, *columns, unique=unique, sqlite_where=given, postgresql_where=given)


def _of_decision(*, nullable: bool = False) -> sa.Column[int]:
    belongs = sa.ForeignKey("decisions.serial", ondelete="CASCADE")
    return sa.Column("decision_serial", BigSerial, belongs, nullable=nullable, index=True)


# What a version's decisions are compressed against. It never changes: they cannot be read without it.
dictionaries = sa.Table(
    "dictionaries",
    metadata,
    sa.Column("version_id", sa.ForeignKey("versions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

# A request that came with an Idempotency-Key. Its digest is null once a decision of its own was removed.
keyed_requests = sa.Table(
    "keyed_requests",
    metadata,
    sa.Column("serial", BigSerial, primary_key=True),
    sa.Column("key_digest", sa.LargeBinary, nullable=False, unique=True),
    sa.Column("version_id", sa.ForeignKey("versions.id"), nullable=False),
    sa.Column("digest", sa.LargeBinary),
    sqlite_autoincrement=True,
)

# What a decision is looked up by has a column. The rest is packed, because this table grows for years.
# An id starts with the time, so the indexes on it also serve a search by time.
decisions = sa.Table(
    "decisions",
    metadata,
    sa.Column("serial", BigSerial, primary_key=True),
    sa.Column("id", CompactUuid, nullable=False, unique=True),
    sa.Column("version_id", sa.ForeignKey("versions.id"), nullable=False),
    *who_and_when(),
    sa.Column("reference", sa.Text),
    sa.Column("predicted_class", sa.Text),
    sa.Column("request_serial", BigSerial, sa.ForeignKey("keyed_requests.serial")),
    sa.Column("request_row", sa.Integer),
    sa.Column("packed", sa.LargeBinary, nullable=False),
    sa.Column("action", sa.Text),  # Null unless the version has policy rules or bands.
    sa.Column("standing", sa.Integer, nullable=False, server_default="0"),  # See standing.py.
    sa.Column("folded_reference", sa.Text),  # Null where folding changes nothing.
    sa.Index(None, "version_id", "id"),
    sa.Index(None, "version_id", "standing", "id"),
    _where_given("folded_reference"),
    _where_given("reference"),
    _where_given("request_serial", "request_row", unique=True),
    sqlite_autoincrement=True,  # Nothing meant for an erased decision may land on a later one.
)

# Here and in `outcomes`, a regression's outcome is its number as text.
reviews = sa.Table(
    "reviews",
    metadata,
    sa.Column("serial", BigSerial, primary_key=True),
    _of_decision(),
    *who_and_when(),
    sa.Column("reviewer", sa.Text, nullable=False),
    sa.Column("outcome", sa.Text, index=True),
    sa.Column("note", sa.Text),
    sa.Column("reasons", sa.JSON(none_as_null=True)),
)

outcomes = sa.Table(
    "outcomes",
    metadata,
    sa.Column("serial", BigSerial, primary_key=True),
    _of_decision(),
    *who_and_when(),
    sa.Column("outcome", sa.Text, nullable=False),
    sa.Column("note", sa.Text),
    sa.Column("observed_at", Timestamp),  # When it was seen. Null where the caller did not say.
)


retentions = sa.Table(
    "retentions",
    metadata,
    sa.Column("model_id", sa.ForeignKey("models.id"), primary_key=True),
    sa.Column("days", sa.Integer, nullable=False),
    sa.Column("purge_failed_at", Timestamp),  # Null again once a purge has finished.
)

# A model's latest purge that outlasted its request. Its count is in `removals`, under the same id.
purges = sa.Table(
    "purges",
    metadata,
    sa.Column("model_id", sa.ForeignKey("models.id"), primary_key=True),
    sa.Column("id", sa.Uuid, nullable=False),
    *who_and_when(),
    sa.Column("state", sa.String(16), nullable=False),
    sa.Column("due", sa.BigInteger),
    sa.Column("scrubbed", sa.Boolean, nullable=False),
)

# Each is on exactly one of a decision, a reference and a model.
holds = sa.Table(
    "holds",
    metadata,
    sa.Column("serial", sa.Integer, primary_key=True),
    sa.Column("id", sa.Uuid, nullable=False, unique=True),
    _of_decision(nullable=True),
    sa.Column("reference", sa.Text, index=True),
    sa.Column("model_id", sa.ForeignKey("models.id"), index=True),
    *who_and_when(),
    sa.Column("note", sa.Text),
)

# The trace of an erasure or a purge. Nothing in it comes from the decisions but their count.
removals = sa.Table(
    "removals",
    metadata,
    sa.Column("serial", sa.Integer, primary_key=True),
    sa.Column("id", sa.Uuid, nullable=False, unique=True),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("model_id", sa.ForeignKey("models.id")),
    sa.Column("key_id", sa.ForeignKey("api_keys.id")),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("decisions", sa.BigInteger, nullable=False),
)
