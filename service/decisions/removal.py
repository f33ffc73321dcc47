"""Removing decisions with a trace, and erasing them by reference. Purges are in purging.py."""

import time
import uuid
from contextlib import nullcontext
from typing import Any

import sqlalchemy as sa

from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.access.reach import decisions_seen
from whytree.service.base.errors import conflict
from whytree.service.context import Service
from whytree.service.decisions.copies import copies_in_words, copies_of
from whytree.service.decisions.holds import IS_HELD
from whytree.service.decisions.references import is_like
from whytree.service.decisions.tables import decisions, holds, keyed_requests, removals
from whytree.service.registry.tables import models
from whytree.service.storage.db import Database, Row, lock_table, now, upsert
from whytree.service.storage.paging import page

# SQLite has one writer, so a prediction may have to wait for one of these commits.
DECISIONS_PER_COMMIT = 50
PAUSE_SECONDS = 0.003
_MOST_SIMILAR = 10

_REMOVALS = sa.select(removals, models.c.name.label("model")).outerjoin_from(removals, models)


def erase(service: Service, caller: Caller, reference: str) -> dict[str, Any]:
    """Every decision with this reference, in any of the key's models; or none, if one of them is held."""
    caller.require("erase")
    wanted = sa.and_(decisions.c.reference == reference, decisions_seen(caller))
    with service.db.read() as connection:
        _refuse_if_held(connection, wanted)
        is_long = connection.scalar(
            sa.select(decisions.c.serial).where(wanted).offset(DECISIONS_PER_COMMIT).limit(1)
        )
        copies = copies_of(connection, caller, wanted)
    with service.budget.place() if is_long else nullcontext():
        done = _erase(service.db, wanted, new_trace("erasure", caller.key_id, None))
    alike = sa.select(decisions.c.reference).where(is_like(reference), decisions_seen(caller))
    with service.db.read() as connection:
        similar = sorted(connection.scalars(alike.distinct().limit(_MOST_SIMILAR)))
    message = " ".join(filter(None, [_message(done["decisions"], similar), *copies_in_words(copies)]))
    return done | {"message": message, "similar_references": similar, "copies": copies} if message else done


def _message(erased: int, similar: list[str]) -> str:
    said = [] if erased else ["No decision has exactly this reference, so nothing was erased."]
    if similar:
        said.append(
            f"Still on record, and different only by case or spaces: {', '.join(map(repr, similar))}. "
            "If that is the same applicant, erase it too, exactly as it is written."
        )
    return " ".join(said)


def _erase(db: Database, wanted: sa.ColumnElement[bool], trace: dict[str, Any]) -> dict[str, Any]:
    while True:
        with db.write() as connection:
            lock_table(connection, holds)
            query = sa.select(decisions.c.serial).where(wanted, ~IS_HELD).limit(DECISIONS_PER_COMMIT)
            if remove(connection, list(connection.scalars(query)), trace) < DECISIONS_PER_COMMIT:
                break
        time.sleep(PAUSE_SECONDS)
    result = finish(db, trace, None)
    with db.read() as connection:
        _refuse_if_held(connection, wanted)  # A hold may have been placed meanwhile.
    return result


def _refuse_if_held(connection: sa.Connection, wanted: sa.ColumnElement[bool]) -> None:
    if held := connection.scalar(sa.select(decisions.c.id).where(wanted, IS_HELD).limit(1)):
        raise conflict(
            f"The decision {held} is under a hold on itself, its reference or its model. "
            "Find the hold with GET /api/v1/holds, release it, and erase again."
        )


def list_removals(db: Database, caller: Caller, *, limit: int, cursor: int | None) -> dict[str, Any]:
    caller.require(("read", "review"))

    def describe(row: Row) -> dict[str, Any]:
        return {name: row._mapping[name] for name in ("id", "kind", "model", "decisions", "created_at")}

    with db.read() as connection:
        query = _REMOVALS.where(sa.or_(caller.seen(models.c.name), removals.c.key_id == caller.key_id))
        return page(connection, query, removals.c.serial, describe, limit=limit, cursor=cursor)


def new_trace(kind: str, key_id: int | None, model_id: int | None) -> dict[str, Any]:
    who = {"key_id": key_id, "model_id": model_id}
    return {"id": uuid.uuid4(), "kind": kind, "created_at": now(), **who}


def remove(connection: sa.Connection, serials: list[int], trace: dict[str, Any]) -> int:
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
    insert = upsert(connection, removals).values(decisions=len(requests), **trace)
    connection.execute(
        insert.on_conflict_do_update(
            index_elements=["id"], set_={"decisions": removals.c.decisions + len(requests)}
        )
    )
    return len(requests)


def removed_so_far(connection: sa.Connection, trace_id: uuid.UUID) -> int:
    return connection.scalar(sa.select(removals.c.decisions).where(removals.c.id == trace_id)) or 0


def finish(db: Database, trace: dict[str, Any], model: str | None) -> dict[str, Any]:
    with db.read() as connection:
        trace = trace | {"decisions": removed_so_far(connection, trace["id"])}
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
