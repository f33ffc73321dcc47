"""What is on record about a reference, for someone who is about to erase it, and the holds that forbid it."""

from typing import Any

import sqlalchemy as sa

from whytree.service.access.caller import Caller
from whytree.service.access.reach import decisions_seen, require_decision
from whytree.service.base.names import parse_id
from whytree.service.decisions.references import is_like
from whytree.service.decisions.tables import decisions, holds, outcomes, reviews
from whytree.service.notices.tables import notices
from whytree.service.registry.tables import models, versions
from whytree.service.storage.db import Database

_MOST_LISTED = 25


def holds_on(db: Database, caller: Caller, decision_id: str) -> list[dict[str, Any]]:
    """Those on the decision itself, its reference or its model."""
    require_decision(db, caller, decision_id, "read", "review")
    with db.read() as connection:
        return _holds_over(connection, caller, decisions.c.id == parse_id(decision_id))


def preview_erasure(db: Database, caller: Caller, reference: str) -> dict[str, Any]:
    """How much `erase` would remove, the latest of those decisions, and the holds that would stop it."""
    caller.require("erase")
    wanted = sa.and_(decisions.c.reference == reference, decisions_seen(caller))
    serials = sa.select(decisions.c.serial).where(wanted)
    latest = (
        sa.select(decisions.c.id, decisions.c.created_at, models.c.name.label("model"))
        .select_from(decisions.join(versions, versions.c.id == decisions.c.version_id).join(models))
        .where(wanted)
        .order_by(decisions.c.id.desc())
        .limit(_MOST_LISTED)
    )
    alike = sa.select(decisions.c.reference).where(
        is_like(reference), decisions.c.reference != reference, decisions_seen(caller)
    )
    count = sa.select(sa.func.count())
    with db.read() as connection:
        return {
            "decisions": connection.scalar(count.where(wanted)),
            **{
                table.name: connection.scalar(count.where(table.c.decision_serial.in_(serials)))
                for table in (reviews, outcomes, notices)
            },
            "latest": [dict(row) for row in connection.execute(latest).mappings()],
            "similar": sorted(connection.scalars(alike.distinct().limit(_MOST_LISTED))),
            "holds": _holds_over(connection, caller, wanted),
        }


def _holds_over(
    connection: sa.Connection, caller: Caller, wanted: sa.ColumnElement[bool]
) -> list[dict[str, Any]]:
    def covered(column: sa.ColumnElement[Any]) -> sa.Select[Any]:
        return sa.select(column).where(wanted).correlate(None)

    of_models = sa.select(versions.c.model_id).where(versions.c.id.in_(covered(decisions.c.version_id)))
    held = decisions.alias("held")
    query = (
        sa.select(*holds.c["id", "reference", "note", "created_at"])
        .add_columns(held.c.id.label("decision_id"), models.c.name.label("model"))
        .outerjoin(held, held.c.serial == holds.c.decision_serial)
        .outerjoin(models, models.c.id == holds.c.model_id)
        .where(
            holds.c.decision_serial.in_(covered(decisions.c.serial))
            | holds.c.reference.in_(covered(decisions.c.reference))
            | holds.c.model_id.in_(of_models)
        )
        .order_by(holds.c.serial)
    )
    # A reference spans models, so a key for named ones learns only that it is held.
    return [
        {**row, "id": None, "note": None}
        if row["reference"] is not None and caller.models is not None
        else {**row}
        for row in connection.execute(query).mappings()
    ]
