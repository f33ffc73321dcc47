"""The two ways that decisions go: erased by reference, or purged once past their model's retention."""

import logging
import time
import uuid
from datetime import timedelta
from typing import Any, NoReturn

import sqlalchemy as sa

from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.access.reach import decisions_seen
from whytree.service.base.errors import conflict
from whytree.service.decisions.holds import IS_HELD
from whytree.service.decisions.record import first_id_at
from whytree.service.decisions.tables import decisions, holds, keyed_requests, removals, retentions
from whytree.service.registry.lookup import find_model
from whytree.service.registry.tables import models, versions
from whytree.service.storage.db import Database, Row, lock_table, now, upsert
from whytree.service.storage.locks import alone
from whytree.service.storage.paging import page

log = logging.getLogger(__name__)

# SQLite has one writer, so a prediction may have to wait for one of these commits.
_DECISIONS_PER_COMMIT = 50
_PAUSE_SECONDS = 0.003
_PURGE_EVERY_SECONDS = 3600

_REMOVALS = sa.select(removals, models.c.name.label("model")).outerjoin_from(removals, models)


def show_retention(db: Database, caller: Caller, model: str) -> dict[str, Any]:
    caller.require(("read", "review"), model)
    with db.read() as connection:
        found = find_model(connection, model)
        days = connection.scalar(sa.select(retentions.c.days).where(retentions.c.model_id == found.id))
    return {"model": found.name, "days": days}


def set_retention(db: Database, caller: Caller, model: str, days: int | None) -> dict[str, Any]:
    caller.require("admin", model)
    with db.write() as connection:
        found = find_model(connection, model, lock=True)
        if days is None:
            connection.execute(retentions.delete().where(retentions.c.model_id == found.id))
        else:
            insert = upsert(connection, retentions).values(model_id=found.id, days=days)
            connection.execute(insert.on_conflict_do_update(index_elements=["model_id"], set_={"days": days}))
        log_change(connection, caller.key_id, "retention.set", found.name, days=days)
    return {"model": found.name, "days": days}


def erase(db: Database, caller: Caller, reference: str) -> dict[str, Any]:
    """Every decision with this reference, in any of the key's models; or none, if one of them is held."""
    caller.require("admin")
    trace = _new_trace("erasure", caller.key_id, None)
    wanted = sa.and_(decisions.c.reference == reference, decisions_seen(caller))
    with db.read() as connection:
        _refuse_if_held(connection, wanted)
    while True:
        with db.write() as connection:
            lock_table(connection, holds)
            query = sa.select(decisions.c.serial).where(wanted, ~IS_HELD).limit(_DECISIONS_PER_COMMIT)
            if _remove(connection, list(connection.scalars(query)), trace) < _DECISIONS_PER_COMMIT:
                break
        time.sleep(_PAUSE_SECONDS)
    result = _finish(db, trace, None)
    with db.read() as connection:
        _refuse_if_held(connection, wanted)  # A hold may have been placed meanwhile.
    return result


def _refuse_if_held(connection: sa.Connection, wanted: sa.ColumnElement[bool]) -> None:
    if held := connection.scalar(sa.select(decisions.c.id).where(wanted, IS_HELD).limit(1)):
        raise conflict(
            f"The decision {held} is under a hold on itself, its reference or its model. "
            "Find the hold with GET /api/v1/holds, release it, and erase again."
        )


def purge(db: Database, caller: Caller | None, model: str) -> dict[str, Any]:
    """Remove the model's decisions that are past its retention and not held. The worker has no caller."""
    if caller is not None:
        caller.require("admin", model)
    with db.read() as connection:
        found = find_model(connection, model)
        ids = connection.scalars(sa.select(versions.c.id).where(versions.c.model_id == found.id)).all()
        days = connection.scalar(sa.select(retentions.c.days).where(retentions.c.model_id == found.id))
    if days is None:
        raise conflict(f"The model {found.name!r} has no retention, so it keeps everything. Set one first.")
    trace = _new_trace("purge", caller.key_id if caller else None, found.id)
    for version_id in ids:
        after: uuid.UUID | None = uuid.UUID(int=0)
        while after is not None:
            with db.write() as connection:
                after = _purge_some(connection, version_id, after, trace)
            db.checkpoint()
            time.sleep(_PAUSE_SECONDS)
    return _finish(db, trace, found.name)


def _purge_some(
    connection: sa.Connection, version_id: int, after: uuid.UUID, trace: dict[str, Any]
) -> uuid.UUID | None:
    """Where to go on from. The retention is read each time, so that lifting it stops a purge under way."""
    lock_table(connection, holds)
    model_id = trace["model_id"]
    is_open = ~sa.exists().where(holds.c.model_id == model_id)
    days = connection.scalar(sa.select(retentions.c.days).where(retentions.c.model_id == model_id, is_open))
    if days is None:
        return None
    rows = connection.execute(
        sa.select(decisions.c.serial, decisions.c.id, IS_HELD.label("is_held"))
        .where(decisions.c.version_id == version_id, decisions.c.id > after)
        .where(decisions.c.id < first_id_at(now() - timedelta(days=days)))
        .order_by(decisions.c.id)
        .limit(_DECISIONS_PER_COMMIT)
    ).all()
    if serials := [row.serial for row in rows if not row.is_held]:
        _remove(connection, serials, trace)
    return rows[-1].id if len(rows) == _DECISIONS_PER_COMMIT else None


def keep_purging(db: Database) -> NoReturn:
    """The worker's chore, at its start and then hourly."""
    while True:
        try:
            with db.read() as connection:
                names = connection.scalars(sa.select(models.c.name).join_from(models, retentions)).all()
            for name in names:
                with alone(db, "purging"):  # A second worker waits, and then finds nothing left.
                    purge(db, None, name)
        except Exception:
            log.exception("The purge failed, and will be tried again")
        time.sleep(_PURGE_EVERY_SECONDS)


def list_removals(db: Database, caller: Caller, *, limit: int, cursor: int | None) -> dict[str, Any]:
    caller.require(("read", "review"))

    def describe(row: Row) -> dict[str, Any]:
        return {name: row._mapping[name] for name in ("id", "kind", "model", "decisions", "created_at")}

    with db.read() as connection:
        query = _REMOVALS.where(sa.or_(caller.seen(models.c.name), removals.c.key_id == caller.key_id))
        return page(connection, query, removals.c.serial, describe, limit=limit, cursor=cursor)


def _new_trace(kind: str, key_id: int | None, model_id: int | None) -> dict[str, Any]:
    who = {"key_id": key_id, "model_id": model_id}
    return {"id": uuid.uuid4(), "kind": kind, "created_at": now(), "decisions": 0, **who}


def _remove(connection: sa.Connection, serials: list[int], trace: dict[str, Any]) -> int:
    """Reviews, outcomes and notices go by cascade. The trace is counted up in the same commit."""
    gone = decisions.delete().where(decisions.c.serial.in_(serials)).returning(decisions.c.request_serial)
    requests = connection.scalars(gone).all()
    if keyed := set(requests) - {None}:
        touched = keyed_requests.c.serial.in_(keyed)
        # A batch's digest covers the removed row too. Its key stays while its other decisions do.
        connection.execute(keyed_requests.update().where(touched).values(digest=None))
        in_use = sa.exists().where(decisions.c.request_serial == keyed_requests.c.serial)
        connection.execute(keyed_requests.delete().where(touched, ~in_use))
    if not connection.scalar(sa.select(sa.exists().where(removals.c.id == trace["id"]))):
        model = connection.scalar(sa.select(models.c.name).where(models.c.id == trace["model_id"]))
        log_change(connection, trace["key_id"], f"decisions.{trace['kind']}", model, removal=trace["id"])
    trace["decisions"] += len(requests)
    insert = upsert(connection, removals).values(trace)
    connection.execute(
        insert.on_conflict_do_update(index_elements=["id"], set_={"decisions": trace["decisions"]})
    )
    return len(requests)


def _finish(db: Database, trace: dict[str, Any], model: str | None) -> dict[str, Any]:
    has_trace = trace["kind"] == "erasure" or trace["decisions"] > 0
    # An erasure empties the log even if it found nothing, so that repeating one finishes its work.
    # PostgreSQL's own files and log keep a removed row, and we cannot reach them.
    is_emptied = has_trace and db.is_sqlite and db.scrub()
    return {
        "id": trace["id"] if has_trace else None,
        "model": model,
        **{name: trace[name] for name in ("kind", "decisions", "created_at")},
        "scrubbed": is_emptied and trace["decisions"] > 0,
    }
