"""A scoring's state, as workers move it. Its rows are the truth; the queue sees to it that they look."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from whytree.service.context import Service
from whytree.service.events.outbox import emit
from whytree.service.scoring.tables import UNFINISHED, scoring_parts, scorings
from whytree.service.storage.dataset_files import DatasetFiles
from whytree.service.storage.db import Database, Row, now

QUEUE = "scorings"
WORKFLOW = "score"
MOST_CRASHES = 3


class Ended(Exception):
    """The scoring was cancelled or has failed, or another worker has finished this part."""


def part_id(job_id: str, start: int) -> str:
    return f"{job_id}:{start}"


def part_of(part_id: str) -> tuple[str, int]:
    job_id, _, start = part_id.partition(":")
    return job_id, int(start)


def file_name(job_id: str, start: int) -> str:
    return f"scoring-{job_id}-{start}"


def parts_of(connection: sa.Connection, job_id: str) -> list[Row]:
    query = scoring_parts.select().where(scoring_parts.c.scoring_id == job_id)
    return list(connection.execute(query.order_by(scoring_parts.c.start)))


def state_of(db: Database, job_id: str) -> str | None:
    with db.read() as connection:
        return connection.scalar(sa.select(scorings.c.state).where(scorings.c.id == job_id))


def is_bare(db: Database, job_id: str) -> bool:
    """Whether its rows are neither explained nor recorded."""
    found = sa.exists().where(scorings.c.id == job_id, scorings.c.explain == "none", ~scorings.c.record)
    with db.read() as connection:
        return bool(connection.scalar(sa.select(found)))


def begin_part(db: Database, job_id: str, start: int) -> tuple[Row, int]:
    """The scoring, and the row at which the part stops."""
    with db.write() as connection:
        job = _unfinished(connection, job_id)
        part = connection.execute(scoring_parts.select().where(_is_part(job_id, start))).one()
        if part.file is not None:
            raise Ended
        if job.state == "queued":
            _change(connection, job_id, state="running", started_at=now())
    return job, part.stop


def advance(connection: sa.Connection, job_id: str, start: int, rows: range) -> bool:
    """Whether this write is the first to reach these rows. A cancel comes wholly before it, or after."""
    _unfinished(connection, job_id, shared=True)
    update = scoring_parts.update().where(_is_part(job_id, start), scoring_parts.c.reached == rows.start)
    return connection.execute(update.values(reached=rows.stop)).rowcount == 1


def finish_part(db: Database, job_id: str, start: int, refused: int) -> None:
    with db.write() as connection:
        _unfinished(connection, job_id)
        done = {"file": file_name(job_id, start), "refused": refused, "reached": scoring_parts.c.stop}
        connection.execute(scoring_parts.update().where(_is_part(job_id, start)).values(done))
        if all(part.file for part in parts_of(connection, job_id)):
            end(connection, job_id, "succeeded")


def may_try_again(db: Database, job_id: str, start: int) -> bool:
    update = scoring_parts.update().where(_is_part(job_id, start)).values(crashes=scoring_parts.c.crashes + 1)
    with db.write() as connection:
        return (connection.scalar(update.returning(scoring_parts.c.crashes)) or MOST_CRASHES) < MOST_CRASHES


def fail(db: Database, job_id: str, error: str) -> None:
    with db.write() as connection:
        end(connection, job_id, "failed", error)


def end(connection: sa.Connection, job_id: str, state: str, error: str | None = None) -> bool:
    """Unless the scoring has ended, so that it ends once, one way."""
    if not _change(connection, job_id, state=state, error=error, finished_at=now()):
        return False
    if state != "succeeded":
        forget_files(connection, job_id)
    job = connection.execute(scorings.select().where(scorings.c.id == job_id)).one()
    told = {"scoring": job_id, "model": job.model, "version": job.version, "rows": job.n_rows}
    emit(connection, f"scoring.{state}", told)
    return True


def forget_files(connection: sa.Connection, job_id: str) -> None:
    """Before they are removed, so that a backup never looks for one that is gone."""
    connection.execute(scoring_parts.update().where(scoring_parts.c.scoring_id == job_id).values(file=None))


def remove_files(files: DatasetFiles, job_id: str, starts: Iterable[int]) -> None:
    for start in starts:
        files.remove(file_name(job_id, start))
        files.remove(f"{file_name(job_id, start)}-draft")


def discard(service: Service, job_id: str, start: int) -> None:
    """For a worker that finds the scoring cancelled, failed or deleted once it has been at a part."""
    with service.db.read() as connection:
        starts = {start, *(part.start for part in parts_of(connection, job_id))}
    remove_files(service.files, job_id, starts)


def _is_part(job_id: str, start: int) -> sa.ColumnElement[bool]:
    return sa.and_(scoring_parts.c.scoring_id == job_id, scoring_parts.c.start == start)


def _unfinished(connection: sa.Connection, job_id: str, *, shared: bool = False) -> Row:
    query = scorings.select().where(scorings.c.id == job_id, scorings.c.state.in_(UNFINISHED))
    if (job := connection.execute(query.with_for_update(read=shared)).first()) is None:
        raise Ended
    return job


def _change(connection: sa.Connection, job_id: str, **values: Any) -> bool:
    update = scorings.update().where(scorings.c.id == job_id, scorings.c.state.in_(UNFINISHED))
    return connection.execute(update.values(values)).rowcount == 1
