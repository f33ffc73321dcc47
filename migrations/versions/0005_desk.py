"""What the officer's lists are found by, and a review's own reasons."""

import unicodedata

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_ROWS_AT_ONCE = 5000
_RULING = """(SELECT outcome FROM reviews WHERE decision_serial = decisions.serial AND outcome IS NOT NULL
    ORDER BY serial DESC LIMIT 1)"""
# A letter is current unless a later review gave another outcome.
_CURRENT_LETTERS = """SELECT decision_serial FROM notices WHERE NOT EXISTS (
    SELECT 1 FROM reviews WHERE reviews.decision_serial = notices.decision_serial
    AND reviews.created_at > notices.created_at AND reviews.outcome <> notices.outcome)"""


def upgrade() -> None:
    op.add_column("reviews", sa.Column("reasons", sa.JSON(), nullable=True))
    op.add_column("decisions", sa.Column("standing", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("decisions", sa.Column("folded_reference", sa.Text(), nullable=True))
    _fill_standings(op.get_bind())
    _fold_references(op.get_bind())
    op.create_index(
        op.f("ix_decisions_version_id_standing_id"), "decisions", ["version_id", "standing", "id"]
    )
    given = sa.text("folded_reference IS NOT NULL")
    op.create_index(
        op.f("ix_decisions_folded_reference"),
        "decisions",
        ["folded_reference"],
        sqlite_where=given,
        postgresql_where=given,
    )
    op.drop_index(op.f("ix_decisions_action_id"), "decisions")  # The action is part of the standing.


def _fill_standings(connection: sa.Connection) -> None:
    """32 times the class's place, 8 times the action's, 4 if notified, 2 if decided and 1 if reviewed."""
    versions = sa.table("versions", sa.column("id"), sa.column("facts", sa.JSON))
    for version_id in connection.scalars(sa.select(versions.c.id)).all():
        facts = connection.execute(
            sa.select(versions.c.facts).where(versions.c.id == version_id)
        ).scalar_one()
        # PostgreSQL takes no NUL in a text, so no decision has such a class.
        is_sqlite = connection.dialect.name == "sqlite"
        names = {at: name for at, name in enumerate(facts["classes"]) if is_sqlite or "\0" not in name}
        places = " ".join(f"WHEN :class_{at} THEN {at}" for at in names)
        place = f"CASE coalesce({_RULING}, predicted_class) {places} ELSE 0 END" if names else "0"
        action = "CASE action WHEN 'accept' THEN 1 WHEN 'refer' THEN 2 WHEN 'refuse' THEN 3 ELSE 0 END"
        connection.execute(
            sa.text(f"UPDATE decisions SET standing = 32 * {place} + 8 * {action} WHERE version_id = :id"),
            {"id": version_id, **{f"class_{at}": name for at, name in names.items()}},
        )
    for flag, serials in (
        (1, "SELECT decision_serial FROM reviews"),
        (2, "SELECT decision_serial FROM reviews WHERE outcome IS NOT NULL"),
        (4, _CURRENT_LETTERS),
    ):
        connection.execute(
            sa.text(f"UPDATE decisions SET standing = standing + {flag} WHERE serial IN ({serials})")
        )


def _fold_references(connection: sa.Connection) -> None:
    some = sa.text(
        "SELECT serial, reference FROM decisions WHERE serial > :after AND reference IS NOT NULL "
        f"ORDER BY serial LIMIT {_ROWS_AT_ONCE}"
    )
    update, after = sa.text("UPDATE decisions SET folded_reference = :folded WHERE serial = :serial"), 0
    while rows := connection.execute(some, {"after": after}).all():
        changed = [
            {"serial": serial, "folded": folded}
            for serial, reference in rows
            if (folded := "".join(unicodedata.normalize("NFKC", reference).casefold().split())[:500])
            != reference
        ]
        if changed:
            connection.execute(update, changed)
        after = rows[-1].serial
