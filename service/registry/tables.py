import sqlalchemy as sa

from whytree.service.storage.db import Timestamp, metadata, who_and_when

models = sa.Table(
    "models",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("last_number", sa.Integer, nullable=False),
    sa.Column("protected", sa.Boolean, nullable=False, default=False),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("notes", sa.JSON),  # Its purpose, owner and limits, and who wrote them when.
)

# Rules are written first, in many short transactions, and count only once a version points at them.
rule_sets = sa.Table(
    "rule_sets",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("training_id", sa.ForeignKey("trainings.id"), index=True),
    sqlite_autoincrement=True,
)

rules = sa.Table(
    "rules",
    metadata,
    sa.Column("rule_set_id", sa.ForeignKey("rule_sets.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("leaf_id", sa.Integer, primary_key=True),
    sa.Column("rule", sa.JSON, nullable=False),
)

# So is the model's JSON.
documents = sa.Table(
    "documents",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("training_id", sa.ForeignKey("trainings.id"), index=True),
    sqlite_autoincrement=True,
)

document_parts = sa.Table(
    "document_parts",
    metadata,
    sa.Column("document_id", sa.ForeignKey("documents.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

versions = sa.Table(
    "versions",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("model_id", sa.ForeignKey("models.id"), nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("sha256", sa.String(64), nullable=False),
    sa.Column("training_id", sa.ForeignKey("trainings.id"), unique=True),
    sa.Column("dataset_id", sa.String(36), index=True),  # No foreign key: a version outlives its dataset.
    sa.Column("rule_set_id", sa.ForeignKey("rule_sets.id"), index=True),
    sa.Column("document_id", sa.ForeignKey("documents.id"), nullable=False, index=True),
    *who_and_when(),
    sa.Column("archived_at", Timestamp),
    sa.Column("makers", sa.JSON, nullable=False),  # Its key's id, and those of the versions it revises.
    # The large columns come last, because SQLite reads through a row to reach a column.
    sa.Column("settings", sa.JSON, nullable=False),
    sa.Column("facts", sa.JSON, nullable=False),
    sa.Column("summaries", sa.JSON, nullable=False),
    sa.UniqueConstraint("model_id", "number"),
    sqlite_autoincrement=True,  # Processes cache versions by id, so an id must never be used again.
)

evaluations = sa.Table(
    "evaluations",
    metadata,
    sa.Column("version_id", sa.ForeignKey("versions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("dataset_id", sa.String(36), primary_key=True),  # No foreign key: it outlives its dataset.
    *who_and_when(),
    sa.Column("result", sa.JSON, nullable=False),
)

aliases = sa.Table(
    "aliases",
    metadata,
    sa.Column("model_id", sa.ForeignKey("models.id"), primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("version_id", sa.ForeignKey("versions.id"), nullable=False, index=True),
)

# Only ever appended to. It holds versions' numbers, which keep their meaning after a version is deleted.
alias_moves = sa.Table(
    "alias_moves",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("model_id", sa.ForeignKey("models.id"), nullable=False),
    sa.Column("alias", sa.Text, nullable=False),
    sa.Column("action", sa.String(16), nullable=False),
    sa.Column("from_number", sa.Integer),
    sa.Column("to_number", sa.Integer),
    sa.Column("forced", sa.Boolean, nullable=False),
    sa.Column("undoes", sa.ForeignKey("alias_moves.id"), unique=True),
    sa.Column("note", sa.Text),
    *who_and_when(),
    sa.Index(None, "model_id", "alias"),
)

# By the alias's name, so that deleting an alias and making it again sheds no gate.
gates = sa.Table(
    "gates",
    metadata,
    sa.Column("model_id", sa.ForeignKey("models.id"), primary_key=True),
    sa.Column("alias", sa.Text, primary_key=True),
    sa.Column("limits", sa.JSON, nullable=False),
    *who_and_when(),
)
