"""What callers do with scorings: start, follow, cancel, fetch and delete them."""

import uuid
from functools import partial
from typing import IO, Any

import sqlalchemy as sa

from whytree.core.problems import InputError, listing, unknown
from whytree.service.access.allowance import Allowances
from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.access.claims import Claim, digest_of
from whytree.service.access.reach import datasets_seen
from whytree.service.base.errors import conflict, not_found
from whytree.service.base.names import PRODUCTION
from whytree.service.base.roles import Role
from whytree.service.context import Service
from whytree.service.datasets.catalog import find_dataset, show_dataset, with_files
from whytree.service.datasets.tables import datasets
from whytree.service.predictions.batch_answers import written_in_child
from whytree.service.registry.loading import explainer_of
from whytree.service.registry.lookup import resolve_now
from whytree.service.scoring import jobs
from whytree.service.scoring.results import write_result
from whytree.service.scoring.tables import UNFINISHED, scoring_parts, scorings
from whytree.service.storage.db import Database, Row, now
from whytree.service.storage.job_queue import JobQueue
from whytree.service.storage.paging import page

# Each is a second or a few of work: long beside a turn in the queue, and short enough to share out.
BARE_PART_ROWS, PART_ROWS = 500_000, 25_000
_READERS: tuple[Role, ...] = ("read", "train")
_SHOWN = ("id", "state", "model", "version", "dataset", "explain", "lang", "record", "reference_column")


class _ScoringQueue(JobQueue):
    def __init__(self, service: Service) -> None:
        super().__init__(service.db, jobs.QUEUE, jobs.WORKFLOW)


def start_scoring(
    service: Service,
    caller: Caller,
    model: str,
    dataset: str,
    *,
    version: str = PRODUCTION,
    explain: str = "none",
    lang: str = "en",
    record: bool = False,
    reference_column: str | None = None,
    idempotency_key: str | None = None,
) -> str:
    """Returns the queued job's id. The version is chosen now, so a promotion cannot split the job."""
    caller.require("predict", model)
    caller.require(_READERS)
    asked = {
        "dataset": dataset,
        "explain": explain,
        "lang": lang,
        "record": record,
        "reference_column": reference_column,
    }
    claim = Claim(caller.key_id, idempotency_key, ["scoring"], [model, version, asked])
    return claim.once(service.db, partial(_start, service, caller, model, version, asked, claim))


def _start(
    service: Service, caller: Caller, model: str, ref: str, asked: dict[str, Any], claim: Claim
) -> str:
    dataset = show_dataset(service.db, caller, asked["dataset"], "dataset")
    version, names = resolve_now(service.db, model, ref), [each["name"] for each in dataset.summaries]
    if absent := [name for name in explainer_of(service, version.id).model.inputs if name not in names]:
        raise InputError(
            f"The model tests {listing(absent)}, which the dataset lacks. Its columns are {listing(names)}.",
            "dataset",
        )
    if asked["reference_column"] not in (None, *names):
        raise unknown("column", asked["reference_column"], names, "reference_column")
    if asked["reference_column"] and not asked["record"]:
        raise InputError("Only a recorded decision has a reference. Set `record` too.", "reference_column")
    service.part(Allowances).spend(caller, dataset.n_rows)
    job_id = str(uuid.uuid4())
    size = BARE_PART_ROWS if asked["explain"] == "none" and not asked["record"] else PART_ROWS
    job = {"id": job_id, "key_id": caller.key_id, "created_at": now(), "state": "queued", **asked}
    job |= {"model": version.model, "version": version.number, "version_id": version.id}
    job |= {"n_rows": dataset.n_rows, "key_digest": digest_of(["scoring", job_id])}
    with service.db.write() as connection:
        find_dataset(connection, dataset.id, lock=True, field="dataset")
        connection.execute(scorings.insert().values(job))
        for start in range(0, dataset.n_rows, size):
            part = {"start": start, "stop": min(start + size, dataset.n_rows), "reached": start}
            connection.execute(scoring_parts.insert().values(scoring_id=job_id, refused=0, crashes=0, **part))
            service.part(_ScoringQueue).add(connection, jobs.part_id(job_id, start))
        details = {"scoring": job_id, "version": version.number, "dataset": dataset.id}
        log_change(connection, caller.key_id, "scoring.submit", version.model, **details)
        claim.take(connection, job_id)
    return job_id


def list_scorings(db: Database, caller: Caller, **paging: Any) -> dict[str, Any]:
    caller.require(_READERS)
    with db.read() as connection:
        return page(connection, _seen(caller), scorings.c.serial, partial(_describe, connection), **paging)


def newest_scorings(db: Database, caller: Caller, most: int = 100) -> list[dict[str, Any]]:
    caller.require(_READERS)
    with db.read() as connection:
        found = connection.execute(_seen(caller).order_by(scorings.c.serial.desc()).limit(most)).all()
        return [_describe(connection, job) for job in found]


def show_scoring(service: Service, caller: Caller, job_id: str, wait: float = 0) -> dict[str, Any]:
    """The scoring once it has ended, or as it stands when the wait is over."""
    with service.db.read() as connection:
        _find(connection, caller, job_id)
    service.budget.wait_until(lambda: jobs.state_of(service.db, job_id) not in UNFINISHED, wait)
    with service.db.read() as connection:
        return _describe(connection, _find(connection, caller, job_id))


def cancel_scoring(service: Service, caller: Caller, job_id: str) -> dict[str, Any]:
    """It leaves no result. The decisions that it has recorded stay."""
    caller.require("predict")
    with service.db.write() as connection:
        job = _find(connection, caller, job_id)
        stored = [part.start for part in jobs.parts_of(connection, job_id) if part.reached > part.start]
        if jobs.end(connection, job_id, "cancelled"):
            log_change(connection, caller.key_id, "scoring.cancel", job.model, scoring=job_id)
        described = _describe(connection, _find(connection, caller, job_id))
    if described["state"] != "cancelled":
        raise conflict(f"The scoring has already {described['state']}, so it cannot be cancelled.")
    if stored:
        with_files(service, jobs.remove_files, job_id, stored)
    return described


def delete_scoring(service: Service, caller: Caller, job_id: str) -> None:
    """The row goes last, so that a store that was away leaves something to delete again."""
    caller.require("predict")
    with service.db.write() as connection:
        job = _find(connection, caller, job_id)
        if job.state in UNFINISHED:
            raise conflict(f"The scoring is {job.state}. Cancel it first, or wait for it to end.")
        jobs.forget_files(connection, job_id)
        starts = [part.start for part in jobs.parts_of(connection, job_id)]
    with_files(service, jobs.remove_files, job_id, starts)
    with service.db.write() as connection:
        if connection.execute(scorings.delete().where(scorings.c.id == job_id)).rowcount:
            log_change(connection, caller.key_id, "scoring.delete", job.model, scoring=job_id)


def scoring_result(service: Service, caller: Caller, job_id: str, format: str = "csv") -> IO[bytes]:
    """A nameless file, for the caller to close."""
    with service.db.read() as connection:
        job = _find(connection, caller, job_id)
        names = [part.file for part in jobs.parts_of(connection, job_id)]
    if job.record and job.key_id != caller.key_id:
        caller.require("read")  # It holds decisions, which a key that only trains may not read.
    if job.state != "succeeded":
        cure = "Wait for it to end." if job.state in UNFINISHED else "Start another."
        raise conflict(f"The scoring's state is {job.state!r}, so it has no result. {cure}")
    if not all(names):
        raise conflict("The result is partly deleted. Delete the scoring again, and start another.")
    return written_in_child(service, partial(write_result, names, format))[0]


def _seen(caller: Caller) -> sa.Select[Any]:
    """A result holds its dataset's rows, so a key for named models must see those too."""
    if caller.models is None:
        return scorings.select()
    sees_rows = sa.exists().where(datasets.c.id == scorings.c.dataset, datasets_seen(caller))
    is_own = scorings.c.key_id == caller.key_id
    return scorings.select().where(caller.seen(scorings.c.model), sa.or_(is_own, sees_rows))


def _find(connection: sa.Connection, caller: Caller, job_id: str) -> Row:
    caller.require(_READERS)
    if (job := connection.execute(_seen(caller).where(scorings.c.id == job_id)).first()) is None:
        raise not_found(f"There is no scoring {job_id!r}. GET /api/v1/scorings lists them.")
    return job


def _describe(connection: sa.Connection, job: Row) -> dict[str, Any]:
    parts = jobs.parts_of(connection, job.id)
    done = sum(part.reached - part.start for part in parts)
    shown = {
        name: getattr(job, name) for name in (*_SHOWN, "error", "created_at", "started_at", "finished_at")
    }
    counts = {"rows": job.n_rows, "rows_done": done, "rows_refused": sum(part.refused for part in parts)}
    return shown | counts | {"progress": done / job.n_rows}
