"""What is on record about a reference, for someone who is about to erase it, and the holds that forbid it."""

from typing import Any

import sqlalchemy as sa

from whytree.service.access.caller import Caller
from whytree.service.access.reach import decisions_seen
from whytree.service.decisions.copies import copies_of
from whytree.service.decisions.holds import holds_over
from whytree.service.decisions.references import is_like
from whytree.service.decisions.tables import decisions, outcomes, reviews
from whytree.service.notices.tables import notices
from whytree.service.registry.tables import models, versions
from whytree.service.storage.db import Database

_MOST_LISTED = 25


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
            "copies": copies_of(connection, caller, wanted),
            "holds": holds_over(connection, caller, wanted),
        }
