"""Holds: while one covers a decision, neither a purge nor an erasure removes it."""

import uuid
from functools import partial
from typing import Any

import sqlalchemy as sa

from whytree.core.problems import InputError
from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.access.claims import Claim
from whytree.service.access.reach import require_decision
from whytree.service.base.errors import not_found
from whytree.service.base.names import parse_id
from whytree.service.decisions.record import find_decision
from whytree.service.decisions.tables import decisions, holds
from whytree.service.registry.lookup import find_model
from whytree.service.registry.tables import models, versions
from whytree.service.storage.db import Database, Row, lock_table, now
from whytree.service.storage.paging import page

_deciding = models.alias("deciding")
_CONCERNS = sa.func.coalesce(models.c.name, _deciding.c.name)  # Null for a reference, which spans models.
_HOLDS = sa.select(
    holds, decisions.c.id.label("decision_id"), models.c.name.label("model"), _CONCERNS.label("concerns")
).select_from(
    holds.outerjoin(decisions, decisions.c.serial == holds.c.decision_serial)
    .outerjoin(models, models.c.id == holds.c.model_id)
    .outerjoin(versions, versions.c.id == decisions.c.version_id)
    .outerjoin(_deciding, _deciding.c.id == versions.c.model_id)
)

# A condition on `decisions`.
IS_HELD = sa.or_(
    sa.exists().where(holds.c.decision_serial == decisions.c.serial),
    sa.exists().where(holds.c.reference == decisions.c.reference),
    decisions.c.version_id.in_(sa.select(versions.c.id).join(holds, holds.c.model_id == versions.c.model_id)),
)


def place_hold(
    db: Database,
    caller: Caller,
    *,
    decision_id: str | None,
    reference: str | None,
    model: str | None,
    note: str | None,
    idempotency_key: str | None = None,
) -> dict[str, Any]:
    if [decision_id, reference, model].count(None) != 2:
        raise InputError("Say what to hold with exactly one of decision_id, reference and model.")
    caller.require("review", model)
    if decision_id is not None:
        require_decision(db, caller, decision_id)
    if reference is not None:
        caller.require_every_model("Holding a reference")
    claim = Claim(caller.key_id, idempotency_key, ["hold"], [decision_id, reference, model, note])
    return claim.once(
        db,
        lambda: _place(db, caller, decision_id, reference, model, note, claim),
        lambda hold_id: _placed(db, hold_id),
    )


def _placed(db: Database, hold_id: str) -> dict[str, Any]:
    with db.read() as connection:
        hold = connection.execute(_HOLDS.where(holds.c.id == parse_id(hold_id))).first()
    if hold is None:
        raise not_found("This hold has just been released. Send the request again to place another.")
    return _describe(hold)


def _place(
    db: Database,
    caller: Caller,
    decision_id: str | None,
    reference: str | None,
    model: str | None,
    note: str | None,
    claim: Claim,
) -> dict[str, Any]:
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
                key_id=caller.key_id,
                created_at=now(),
                note=note,
            )
        )
        hold = connection.execute(_HOLDS.where(holds.c.id == hold_id)).one()
        log_change(connection, caller.key_id, "hold.place", hold.concerns, hold=hold_id)
        claim.take(connection, hold_id, hold_serial=hold.serial)
        return _describe(hold)


def list_holds(
    db: Database, caller: Caller, *, limit: int, cursor: int | None, decision_id: str | None = None
) -> dict[str, Any]:
    """With `decision_id`, those that cover that decision."""
    caller.require(("read", "review"))
    if decision_id is not None:
        require_decision(db, caller, decision_id)
    with db.read() as connection:
        wanted = caller.seen(_CONCERNS)
        if decision_id is not None:
            wanted = _covers(decisions.c.serial == find_decision(connection, decision_id).serial)
        query = _HOLDS.where(wanted)
        return page(connection, query, holds.c.serial, partial(_as_seen, caller), limit=limit, cursor=cursor)


def is_model_held(db: Database, caller: Caller, model: str) -> bool:
    caller.require(("read", "review"), model)
    with db.read() as connection:
        on_it = holds.c.model_id == find_model(connection, model).id
        return bool(connection.scalar(sa.select(sa.exists().where(on_it))))


def holds_over(
    connection: sa.Connection, caller: Caller, wanted: sa.ColumnElement[bool]
) -> list[dict[str, Any]]:
    """`wanted` is a condition on `decisions`, which picks only those that the caller may see."""
    query = _HOLDS.where(_covers(wanted)).order_by(holds.c.serial)
    return [_as_seen(caller, row) for row in connection.execute(query)]


def _covers(wanted: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    def their(column: sa.ColumnElement[Any]) -> sa.Select[Any]:
        return sa.select(column).where(wanted).correlate(None)

    of_models = sa.select(versions.c.model_id).where(versions.c.id.in_(their(decisions.c.version_id)))
    return sa.or_(
        holds.c.decision_serial.in_(their(decisions.c.serial)),
        holds.c.reference.in_(their(decisions.c.reference)),
        holds.c.model_id.in_(of_models.correlate(None)),
    )


def _as_seen(caller: Caller, hold: Row) -> dict[str, Any]:
    """A reference spans models, so a key for named ones learns only that it is held."""
    is_veiled = hold.reference is not None and caller.models is not None
    return _describe(hold) | ({"note": None} if is_veiled else {})


def release_hold(db: Database, caller: Caller, hold_id: str) -> None:
    """Only its id is kept, since its reference and note may be personal."""
    caller.require("review")
    with db.write() as connection:
        wanted = holds.c.id == parse_id(hold_id)
        hold = connection.execute(_HOLDS.where(wanted, caller.seen(_CONCERNS))).first()
        if hold is None or not connection.execute(holds.delete().where(wanted)).rowcount:
            raise not_found(f"There is no hold {hold_id!r}. See GET /api/v1/holds for those in force.")
        log_change(connection, caller.key_id, "hold.release", hold.concerns, hold=hold.id)


def _describe(row: Row) -> dict[str, Any]:
    shown = ("id", "decision_id", "reference", "model", "note", "created_at")
    return {name: row._mapping[name] for name in shown}
