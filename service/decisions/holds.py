"""Holds: while one covers a decision, neither a purge nor an erasure removes it."""

import uuid
from typing import Any

import sqlalchemy as sa

from whytree.core.problems import InputError
from whytree.service.db import Database, Row, lock_table, now
from whytree.service.decisions.record import find_decision, parse_id
from whytree.service.decisions.tables import decisions, holds
from whytree.service.errors import not_found
from whytree.service.paging import page
from whytree.service.registry.lookup import find_model
from whytree.service.registry.tables import models, versions

_HOLDS = sa.select(holds, decisions.c.id.label("decision_id"), models.c.name.label("model")).select_from(
    holds.outerjoin(decisions, decisions.c.serial == holds.c.decision_serial).outerjoin(
        models, models.c.id == holds.c.model_id
    )
)

# A condition on `decisions`.
IS_HELD = sa.or_(
    sa.exists().where(holds.c.decision_serial == decisions.c.serial),
    sa.exists().where(holds.c.reference == decisions.c.reference),
    decisions.c.version_id.in_(sa.select(versions.c.id).join(holds, holds.c.model_id == versions.c.model_id)),
)


def place_hold(
    db: Database,
    key_id: int,
    *,
    decision_id: str | None,
    reference: str | None,
    model: str | None,
    note: str | None,
) -> dict[str, Any]:
    if [decision_id, reference, model].count(None) != 2:
        raise InputError("Say what to hold with exactly one of decision_id, reference and model.")
    hold_id = uuid.uuid4()
    with db.write() as connection:
        lock_table(connection, holds)
        connection.execute(
            holds.insert().values(
                id=hold_id,
                decision_serial=None
                if decision_id is None
                else find_decision(connection, decision_id).serial,
                reference=reference,
                model_id=None if model is None else find_model(connection, model).id,
                key_id=key_id,
                created_at=now(),
                note=note,
            )
        )
        return _describe(connection.execute(_HOLDS.where(holds.c.id == hold_id)).one())


def list_holds(db: Database, *, limit: int, cursor: int | None) -> dict[str, Any]:
    with db.read() as connection:
        return page(connection, _HOLDS, holds.c.serial, _describe, limit=limit, cursor=cursor)


def release_hold(db: Database, hold_id: str) -> None:
    """Nothing of it is kept, since its reference and note may be personal."""
    with db.write() as connection:
        if not connection.execute(holds.delete().where(holds.c.id == parse_id(hold_id))).rowcount:
            raise not_found(f"There is no hold {hold_id!r}. See GET /api/v1/holds for those in force.")


def _describe(row: Row) -> dict[str, Any]:
    shown = ("id", "decision_id", "reference", "model", "note", "created_at")
    return {name: row._mapping[name] for name in shown}
