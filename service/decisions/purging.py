"""A model's retention, and the purge of the decisions that are past it."""

import logging
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any, NoReturn

import sqlalchemy as sa

from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.access.claims import forget_old_claims
from whytree.service.base.errors import conflict
from whytree.service.decisions.holds import IS_HELD
from whytree.service.decisions.record import first_id_at
from whytree.service.decisions.removal import DECISIONS_PER_COMMIT, PAUSE_SECONDS, finish, new_trace, remove
from whytree.service.decisions.tables import decisions, holds, retentions
from whytree.service.registry.lookup import find_model
from whytree.service.registry.tables import models, versions
from whytree.service.storage.db import Database, Row, lock_table, now, upsert
from whytree.service.storage.locks import alone

log = logging.getLogger(__name__)

_PURGE_EVERY_SECONDS = 3600


def show_retention(db: Database, caller: Caller, model: str) -> dict[str, Any]:
    caller.require(("read", "review"), model)
    with db.read() as connection:
        return _retention_of(connection, find_model(connection, model))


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
        return _retention_of(connection, found)


def _retention_of(connection: sa.Connection, model: Row) -> dict[str, Any]:
    query = sa.select(*retentions.c["days", "purge_failed_at"]).where(retentions.c.model_id == model.id)
    days, failed_at = connection.execute(query).first() or (None, None)
    return {"model": model.name, "days": days, "purge_failed_at": failed_at}


def retained_model(connection: sa.Connection, model: str) -> Row:
    found = find_model(connection, model)
    if _retention_of(connection, found)["days"] is None:
        raise conflict(f"The model {found.name!r} has no retention, so it keeps everything. Set one first.")
    return found


def purge(
    db: Database, trace: dict[str, Any], model: str, must_stop: Callable[[], bool] = lambda: False
) -> dict[str, Any] | None:
    """Removes the decisions that are past the retention and not held. None if it was stopped first."""
    try:
        with db.read() as connection:
            ids = connection.scalars(sa.select(versions.c.id).filter_by(model_id=trace["model_id"])).all()
        for version_id in ids:
            after: uuid.UUID | None = uuid.UUID(int=0)
            while after is not None:
                with db.write() as connection:
                    after = _purge_some(connection, version_id, after, trace)
                db.checkpoint()
                if after is not None and must_stop():
                    return None
                time.sleep(PAUSE_SECONDS)
        # What is left to give back when it has to stop, the next purge gives.
        while db.shrink() and not must_stop():
            time.sleep(PAUSE_SECONDS)
        _note_failure(db, trace["model_id"], has_failed=False)
        return finish(db, trace, model)
    except Exception:
        log.exception("The purge of the model %s failed", model)
        with suppress(Exception):  # The database itself may be the cause.
            _note_failure(db, trace["model_id"], has_failed=True)
        raise


def _note_failure(db: Database, model_id: int, *, has_failed: bool) -> None:
    update = retentions.update().where(retentions.c.model_id == model_id)
    with db.write() as connection:
        connection.execute(update.values(purge_failed_at=now() if has_failed else None))


def _first_kept(connection: sa.Connection, model_id: int) -> uuid.UUID:
    """Decisions with a lower id are due. With no retention, or a hold on the model, none is."""
    is_open = ~sa.exists().where(holds.c.model_id == model_id)
    days = connection.scalar(sa.select(retentions.c.days).where(retentions.c.model_id == model_id, is_open))
    return uuid.UUID(int=0) if days is None else first_id_at(now() - timedelta(days=days))


def count_due(connection: sa.Connection, model_id: int) -> int:
    """From the index alone, so held decisions count too."""
    of_model = decisions.c.version_id.in_(sa.select(versions.c.id).filter_by(model_id=model_id))
    due = sa.select(sa.func.count()).where(of_model, decisions.c.id < _first_kept(connection, model_id))
    return connection.execute(due).scalar_one()


def _purge_some(
    connection: sa.Connection, version_id: int, after: uuid.UUID, trace: dict[str, Any]
) -> uuid.UUID | None:
    """Where to go on from. The retention is read each time, so that lifting it stops a purge under way."""
    lock_table(connection, holds)
    rows = connection.execute(
        sa.select(decisions.c.serial, decisions.c.id, IS_HELD.label("is_held"))
        .where(decisions.c.version_id == version_id, decisions.c.id > after)
        .where(decisions.c.id < _first_kept(connection, trace["model_id"]))
        .order_by(decisions.c.id)
        .limit(DECISIONS_PER_COMMIT)
    ).all()
    if serials := [row.serial for row in rows if not row.is_held]:
        remove(connection, serials, trace)
    return rows[-1].id if len(rows) == DECISIONS_PER_COMMIT else None


def purge_every_model(db: Database) -> None:
    with db.read() as connection:
        retained = connection.execute(sa.select(models).join(retentions).order_by(models.c.id)).all()
    for model in retained:
        # A second worker waits, and then finds nothing left. A purge reports its own failure.
        with alone(db, "purging"), suppress(Exception):
            purge(db, new_trace("purge", None, model.id), model.name)


def keep_purging(db: Database) -> NoReturn:
    """The worker's chore, at its start and then hourly."""
    while True:
        for chore in (forget_old_claims, purge_every_model):
            try:
                chore(db)
            except Exception:
                log.exception("The purge failed, and will be tried again")
        time.sleep(_PURGE_EVERY_SECONDS)
