"""A model's latest recorded decisions: the traffic that another version would have met."""

from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from whytree.service.decisions.packing import packer_of
from whytree.service.decisions.record import first_id_at
from whytree.service.decisions.search import TRUE_OUTCOME
from whytree.service.decisions.tables import decisions
from whytree.service.registry.lookup import find_model
from whytree.service.registry.tables import versions
from whytree.service.storage.db import Database


class Recorded(NamedTuple):
    id: str
    version_id: int
    outcome: str | None  # what truly came of it
    features: dict[str, Any]
    answer: bytes  # as it was sent


def recent_decisions(
    db: Database, model_name: str, limit: int, *, since: datetime | None = None, not_by: int | None = None
) -> list[Recorded]:
    """Newest first, whichever version answered, save the one whose id is `not_by`."""
    with db.read() as connection:
        model_id = find_model(connection, model_name).id
        answering = sa.select(versions.c.id).where(versions.c.model_id == model_id)
        if not_by is not None:
            answering = answering.where(versions.c.id != not_by)
        query = sa.select(*decisions.c["id", "version_id", "packed"], TRUE_OUTCOME.label("outcome"))
        query = query.where(decisions.c.version_id.in_(answering))
        if since is not None:
            query = query.where(decisions.c.id >= first_id_at(since))
        rows = connection.execute(query.order_by(decisions.c.id.desc()).limit(limit)).all()
        packers = {each: packer_of(connection, each) for each in {row.version_id for row in rows}}
    return [
        Recorded(str(row.id), row.version_id, row.outcome, *packers[row.version_id].unpack(row.packed))
        for row in rows
    ]


def recent_features(db: Database, model_name: str, limit: int) -> list[dict[str, Any]]:
    return [decision.features for decision in recent_decisions(db, model_name, limit)]
