"""A training's state. Its row is the truth; the queue only sees to it that a worker looks at the row."""

from typing import Any

import sqlalchemy as sa

from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.access.reach import require_training
from whytree.service.base.errors import conflict, not_found
from whytree.service.context import Service
from whytree.service.events.outbox import emit
from whytree.service.storage.db import Database, Row, now
from whytree.service.storage.paging import page
from whytree.service.training.tables import UNFINISHED, trainings

MAX_ATTEMPTS = 3


def find_job(connection: sa.Connection, training_id: str, *, lock: bool = False) -> Row:
    query = trainings.select().where(trainings.c.id == training_id)
    row = connection.execute(query.with_for_update() if lock else query).first()
    if row is None:
        raise not_found(f"There is no training {training_id!r}. GET /api/v1/trainings lists them.")
    return row


def describe_job(job: Row) -> dict[str, Any]:
    shown = ("id", "state", "progress", "model", "version", "error", "warnings")
    times = ("created_at", "started_at", "finished_at")
    return {name: getattr(job, name) for name in (*shown, *times)}


def list_jobs(db: Database, caller: Caller, **paging: Any) -> dict[str, Any]:
    caller.require(("read", "train"))
    with db.read() as connection:
        query = trainings.select().where(caller.seen(trainings.c.model))
        return page(connection, query, trainings.c.serial, describe_job, **paging)


def wait_for_end(service: Service, caller: Caller, training_id: str, seconds: float) -> Row:
    """The job once it has ended, or as it stands when the wait is over."""
    caller.require(("read", "train"))
    require_training(service.db, caller, training_id)
    job: Row

    def has_ended() -> bool:
        nonlocal job
        with service.db.read() as connection:
            job = find_job(connection, training_id)
        return job.state not in UNFINISHED

    service.budget.wait_until(has_ended, seconds)
    return job


def change(connection: sa.Connection, training_id: str, **values: Any) -> bool:
    """Updates a job unless it has ended, and says whether it did. So a job ends once, one way."""
    update = trainings.update().where(trainings.c.id == training_id, trainings.c.state.in_(UNFINISHED))
    job = connection.execute(
        update.values(values).returning(*trainings.c["model", "version", "state"])
    ).first()
    if job is not None and job.state not in UNFINISHED:
        emit(
            connection,
            f"training.{job.state}",
            {"id": training_id, "model": job.model, "version": job.version},
        )
    return job is not None


def cancel(db: Database, caller: Caller, training_id: str) -> Row:
    caller.require("train")
    require_training(db, caller, training_id)
    with db.write() as connection:
        stopped = change(connection, training_id, state="cancelled", finished_at=now())
        job = find_job(connection, training_id)
        if stopped:
            log_change(connection, caller.key_id, "training.cancel", job.model, training=training_id)
    if job.state != "cancelled":
        raise conflict(f"This training has already {job.state}, so there is nothing to cancel.")
    return job


def fail(db: Database, training_id: str, error: str) -> None:
    with db.write() as connection:
        change(connection, training_id, state="failed", error=error, finished_at=now())


def begin_attempt(db: Database, training_id: str) -> bool:
    """Says whether the job is still to be run."""
    with db.write() as connection:
        attempts = find_job(connection, training_id, lock=True).attempts
        if attempts < MAX_ATTEMPTS:
            return change(
                connection,
                training_id,
                state="running",
                attempts=attempts + 1,
                progress=0.0,
                started_at=now(),
            )
    fail(
        db,
        training_id,
        f"The training broke off {MAX_ATTEMPTS} times, for lack of memory or disk, or because the dataset "
        "store was out of reach. See the worker's log, mend that, and train again.",
    )
    return False


def put_back(db: Database, training_id: str) -> None:
    """For a worker that is told to stop: the attempt does not count against the job."""
    update = trainings.update().where(trainings.c.id == training_id, trainings.c.state == "running")
    with db.write() as connection:
        connection.execute(update.values(state="queued", progress=0.0, attempts=trainings.c.attempts - 1))
