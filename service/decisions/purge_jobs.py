"""A purge that was asked for. It runs in its request, unless the caller lets a worker carry a long one on.

The row in `purges` is the truth. The queue only sees to it that a worker looks at the row.
"""

import time
import uuid
from typing import Any

import sqlalchemy as sa

from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.base.errors import Problem, conflict
from whytree.service.base.line import current_line
from whytree.service.base.outages import outage_of
from whytree.service.context import Service
from whytree.service.decisions.purging import count_due, purge, retained_model
from whytree.service.decisions.removal import new_trace, removed_so_far
from whytree.service.decisions.tables import purges
from whytree.service.events.outbox import emit
from whytree.service.processes.draining import is_draining
from whytree.service.processes.pools import check_still_wanted
from whytree.service.registry.lookup import find_model
from whytree.service.registry.tables import models
from whytree.service.storage.db import Database, Row, upsert
from whytree.service.storage.job_queue import JobQueue

# A queue of their own, so that purges and trainings do not wait for each other.
QUEUE = "purges"
WORKFLOW = "purge"
UNFINISHED = ("queued", "running")
SECONDS_IN_A_REQUEST = 10.0


class _PurgeQueue(JobQueue):
    def __init__(self, service: Service) -> None:
        super().__init__(service.db, QUEUE, WORKFLOW)


def start_purge(
    service: Service, caller: Caller, model: str, *, may_hand_over: bool = False
) -> dict[str, Any]:
    """Returns when it is done, unless `may_hand_over`. It joins a purge of the model that is under way."""
    caller.require("admin", model)
    db, settings = service.db, service.settings
    with db.read() as connection:
        found = retained_model(connection, model)
        job = _job_of(connection, found.id)
    joined = job if job is not None and job.state in UNFINISHED else None
    trace = _trace_of(joined) if joined else new_trace("purge", caller.key_id, found.id)
    deadline = time.monotonic() + (SECONDS_IN_A_REQUEST if may_hand_over else settings.max_work_seconds)

    def standing() -> dict[str, Any]:
        with db.read() as connection:
            return _describe(connection, _job_of(connection, found.id), found.name)

    def is_out_of_our_hands() -> bool:
        if joined is None:
            return False
        return standing()["state"] != "queued" if may_hand_over else standing()["state"] == "cancelled"

    def must_stop() -> bool:
        is_over = time.monotonic() >= deadline or is_draining() or current_line.get().has_hung_up()
        return is_over or is_out_of_our_hands()

    done = None
    if not is_out_of_our_hands():
        with service.budget.place():
            done = purge(db, trace, found.name, must_stop)
    if done is not None:
        if joined:
            with db.write() as connection:
                _change(connection, joined.id, state="succeeded", scrubbed=done["scrubbed"])
        return done | {"state": "succeeded", "progress": 1.0}
    if not may_hand_over:
        check_still_wanted(settings, deadline)
        if is_draining():
            raise Problem(503, "The server is stopping, and the purge is not done. Send it again.")
        raise conflict(f"The purge of {found.name!r} was cancelled. Send it again to remove the rest.")
    return standing() if joined else _hand_over(service, trace, found.name)


def _hand_over(service: Service, trace: dict[str, Any], model: str) -> dict[str, Any]:
    with service.db.write() as connection:
        found = find_model(connection, model, lock=True)
        job = _job_of(connection, found.id)
        if job is None or job.state not in UNFINISHED:
            values = {name: trace[name] for name in ("id", "model_id", "key_id", "created_at")}
            values |= {"state": "queued", "due": None, "scrubbed": False}
            insert = upsert(connection, purges).values(values)
            insert = insert.on_conflict_do_update(index_elements=["model_id"], set_=values)
            job = connection.execute(insert.returning(purges)).one()
            service.part(_PurgeQueue).add(connection, str(job.id))
        return _describe(connection, job, found.name)


def show_purge(service: Service, caller: Caller, model: str, wait: float = 0) -> dict[str, Any]:
    """The model's latest long purge, once it has ended or the wait is over."""
    caller.require(("read", "review"), model)

    def standing() -> dict[str, Any]:
        with service.db.read() as connection:
            found = find_model(connection, model)
            return _describe(connection, _job_of(connection, found.id), found.name)

    service.budget.wait_until(lambda: standing()["state"] not in UNFINISHED, wait)
    return standing()


def cancel_purge(db: Database, caller: Caller, model: str) -> dict[str, Any]:
    """What it has removed stays removed."""
    caller.require("admin", model)
    with db.write() as connection:
        found = find_model(connection, model, lock=True)
        job = _job_of(connection, found.id)
        if job is not None and _change(connection, job.id, state="cancelled"):
            log_change(connection, caller.key_id, "purge.cancel", found.name, removal=job.id)
        described = _describe(connection, _job_of(connection, found.id), found.name)
    if described["state"] != "cancelled":
        raise conflict(
            f"No purge of {found.name!r} is queued or running. To stop the hourly one, lift the retention."
        )
    return described


def carry_on(db: Database, purge_id: str) -> None:
    """The worker's part. It may be run again after a crash, and an outage is left to the queue to retry."""
    job_id = uuid.UUID(purge_id)
    unfinished = sa.select(purges, models.c.name).join_from(purges, models)
    unfinished = unfinished.where(purges.c.id == job_id, purges.c.state.in_(UNFINISHED))

    def wanted() -> Row | None:
        with db.read() as connection:
            return connection.execute(unfinished).first()

    def note(**values: Any) -> None:
        with db.write() as connection:
            _change(connection, job_id, **values)

    if (job := wanted()) is None:
        return
    try:
        with db.read() as connection:
            due = removed_so_far(connection, job.id) + count_due(connection, job.model_id)
        note(state="running", due=due)
        if done := purge(db, _trace_of(job), job.name, lambda: wanted() is None):
            note(state="succeeded", scrubbed=done["scrubbed"])
    except Exception as error:
        if outage_of(error):
            raise
        note(state="failed")


def _trace_of(job: Row) -> dict[str, Any]:
    return new_trace("purge", job.key_id, job.model_id) | {"id": job.id, "created_at": job.created_at}


def _job_of(connection: sa.Connection, model_id: int) -> Row | None:
    return connection.execute(purges.select().where(purges.c.model_id == model_id)).first()


def _change(connection: sa.Connection, job_id: uuid.UUID, **values: Any) -> bool:
    """Unless the job has ended, so that it ends once, one way."""
    update = purges.update().where(purges.c.id == job_id, purges.c.state.in_(UNFINISHED))
    job = connection.execute(update.values(values).returning(purges)).first()
    if job is not None and job.state not in UNFINISHED:
        model = connection.scalar(sa.select(models.c.name).where(models.c.id == job.model_id))
        ended = {"id": str(job_id), "model": model, "decisions": removed_so_far(connection, job_id)}
        emit(connection, f"purge.{job.state}", ended)
    return job is not None


def _describe(connection: sa.Connection, job: Row | None, model: str) -> dict[str, Any]:
    if job is None:
        nothing = dict.fromkeys(("id", "created_at", "state", "progress"))
        return {**nothing, "model": model, "kind": "purge", "decisions": 0, "scrubbed": False}
    removed = removed_so_far(connection, job.id)
    progress = 1.0 if job.state == "succeeded" else min(1.0, removed / job.due) if job.due else 0.0
    shown = {name: getattr(job, name) for name in ("id", "created_at", "state", "scrubbed")}
    return {**shown, "model": model, "kind": "purge", "decisions": removed, "progress": progress}
