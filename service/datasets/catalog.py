"""Finding, listing and deleting stored datasets."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from whytree.core.table.table import ColumnSummary
from whytree.service.access.audit_log import log_change
from whytree.service.access.caller import Caller
from whytree.service.access.reach import datasets_seen, require_dataset, require_own_dataset
from whytree.service.base.errors import Problem, conflict
from whytree.service.context import Args, Service, T
from whytree.service.datasets.tables import datasets, deleted_datasets
from whytree.service.registry.tables import evaluations, models, versions
from whytree.service.scoring.tables import scorings
from whytree.service.storage.dataset_files import DatasetFiles
from whytree.service.storage.db import Database, Row
from whytree.service.storage.paging import page
from whytree.service.training.tables import UNFINISHED, training_datasets, trainings

_SHOWN = ("name", "type", "missing", "distinct")
_WITHOUT_PROFILE = sa.select(*(column for column in datasets.c if column.name != "profile"))


def find_dataset(
    connection: sa.Connection, dataset_id: str, *, lock: bool = False, field: str | None = None
) -> Row:
    """`field` is where a request's body named it, which makes a wrong id a 422 instead of a 404."""
    query = _WITHOUT_PROFILE.where(datasets.c.id == dataset_id)
    row = connection.execute(query.with_for_update() if lock else query).first()
    if row is None:
        detail = f"There is no dataset with the id {dataset_id!r}. GET /api/v1/datasets lists the ids."
        raise Problem(422, detail, [(field, detail)]) if field else Problem(404, detail)
    return row


def show_dataset(db: Database, caller: Caller, dataset_id: str, field: str | None = None) -> Row:
    caller.require(("read", "train"))
    require_dataset(db, caller, dataset_id, field)
    with db.read() as connection:
        return find_dataset(connection, dataset_id, field=field)


def summaries_of(dataset: Row) -> list[ColumnSummary]:
    return [ColumnSummary(**summary) for summary in dataset.summaries]


def describe_dataset(dataset: Row) -> dict[str, Any]:
    return {
        "id": dataset.id,
        "name": dataset.name,
        "rows": dataset.n_rows,
        "columns": [{key: summary[key] for key in _SHOWN} for summary in dataset.summaries],
        "read_as": dataset.read_as,
        "warnings": dataset.warnings,
        "sha256": dataset.sha256,
        "created_at": dataset.created_at,
    }


def list_datasets(db: Database, caller: Caller, **paging: Any) -> dict[str, Any]:
    caller.require(("read", "train"))
    with db.read() as connection:
        query = _WITHOUT_PROFILE.where(datasets_seen(caller))
        return page(connection, query, datasets.c.serial, describe_dataset, **paging)


def dataset_names(db: Database, caller: Caller, most: int = 200) -> dict[str, str]:
    """The newest, by id, for choosing among."""
    caller.require(("read", "train"))
    query = sa.select(*datasets.c["id", "name"]).where(datasets_seen(caller))
    with db.read() as connection:
        rows = connection.execute(query.order_by(datasets.c.serial.desc()).limit(most))
        return {row.id: row.name or row.id for row in rows}


def dataset_profile(db: Database, caller: Caller, dataset_id: str) -> dict[str, Any]:
    dataset = show_dataset(db, caller, dataset_id)
    with db.read() as connection:
        columns = connection.scalar(sa.select(datasets.c.profile).where(datasets.c.id == dataset_id))
    return {"rows": dataset.n_rows, "columns": columns, "warnings": dataset.warnings}


def list_rows(
    service: Service, caller: Caller, dataset_id: str, *, limit: int, cursor: int | None
) -> dict[str, Any]:
    n_rows = show_dataset(service.db, caller, dataset_id).n_rows
    start = cursor or 0
    stop = min(start + limit, n_rows)
    items = with_files(service, DatasetFiles.read_rows, dataset_id, start, stop) if start < stop else []
    return {"items": items, "next": str(stop) if stop < n_rows else None}


def delete_dataset(service: Service, caller: Caller, dataset_id: str, *, force: bool) -> None:
    caller.require("train")
    show_dataset(service.db, caller, dataset_id)
    require_own_dataset(service.db, caller, dataset_id)
    # A lost store refuses here, while the dataset can still be deleted again later.
    has_file = with_files(service, DatasetFiles.holds, dataset_id)
    _delete_row(service.db, caller, dataset_id, force)
    if has_file:
        with_files(service, DatasetFiles.remove, dataset_id)


def with_files(service: Service, use: Callable[[DatasetFiles, *Args], T], *args: *Args) -> T:
    """The store is used from a child, because pyarrow would double a web process's memory for good."""
    return service.in_child(_use_files, use, args)


def _use_files(service: Service, use: Callable[..., T], args: tuple[Any, ...]) -> T:
    return use(service.files, *args)


def forget_unused_names(connection: sa.Connection) -> None:
    """A deleted dataset's name goes with the last version that was trained or evaluated on it."""
    unused = (
        ~sa.exists().where(table.c.dataset_id == deleted_datasets.c.id) for table in (versions, evaluations)
    )
    connection.execute(deleted_datasets.delete().where(*unused))


def _delete_row(db: Database, caller: Caller, dataset_id: str, force: bool) -> None:
    reading_it = (
        sa.select(trainings.c.id)
        .join(training_datasets)
        .where(training_datasets.c.dataset_id == dataset_id, trainings.c.state.in_(UNFINISHED))
    )
    grown_on_it = (
        sa.select(models.c.name, versions.c.number).join(versions).where(versions.c.dataset_id == dataset_id)
    )
    with db.write() as connection:
        found = find_dataset(connection, dataset_id, lock=True)
        if job_id := connection.scalar(reading_it.limit(1)):
            raise conflict(f"The training {job_id} uses this dataset. Wait for it to end, or cancel it.")
        scoring_it = sa.and_(scorings.c.dataset == dataset_id, scorings.c.state.in_(UNFINISHED))
        if job_id := connection.scalar(sa.select(scorings.c.id).where(scoring_it).limit(1)):
            raise conflict(f"The scoring {job_id} uses this dataset. Wait for it to end, or cancel it.")
        if not force and (version := connection.execute(grown_on_it.limit(1)).first()):
            raise conflict(
                f"Version {version.number} of the model {version.name!r} came from this dataset. "
                "Add force=true to delete the rows anyway; the version goes on serving."
            )
        connection.execute(datasets.delete().where(datasets.c.id == dataset_id))
        kept = {"id": dataset_id, "name": found.name, "drawn_from": found.drawn_from}
        connection.execute(deleted_datasets.insert().values(kept))
        forget_unused_names(connection)
        # Without the name, which may be a person's: nothing is ever taken out of the log.
        log_change(connection, caller.key_id, "dataset.delete", None, dataset=dataset_id, forced=force)
