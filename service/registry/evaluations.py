"""The scores that a version got on datasets after it was made. The latest on each dataset is kept."""

from typing import Any

import sqlalchemy as sa

from whytree.service.access.caller import Caller
from whytree.service.access.reach import datasets_seen
from whytree.service.access.tables import api_keys
from whytree.service.datasets.tables import datasets, deleted_datasets
from whytree.service.registry.lookup import VersionRef, find_model
from whytree.service.registry.tables import evaluations, versions
from whytree.service.storage.db import Database, now, upsert


def keep_evaluation(
    db: Database, key_id: int, version: VersionRef, dataset: str, result: dict[str, Any]
) -> None:
    values = {"key_id": key_id, "created_at": now(), "result": result}
    with db.write() as connection:
        find_model(connection, version.model, lock=True)  # Deleting a version takes the same lock.
        if connection.scalar(sa.select(sa.exists().where(versions.c.id == version.id))):
            connection.execute(
                upsert(connection, evaluations)
                .values(version_id=version.id, dataset_id=dataset, **values)
                .on_conflict_do_update(index_elements=["version_id", "dataset_id"], set_=values)
            )


def evaluations_of(db: Database, caller: Caller, version: VersionRef) -> list[dict[str, Any]]:
    """Newest first. A key for named models gets no name of a dataset that is gone, or not its to see."""
    name = sa.select(datasets.c.name).where(datasets.c.id == evaluations.c.dataset_id, datasets_seen(caller))
    former = sa.select(deleted_datasets.c.name).where(
        deleted_datasets.c.id == evaluations.c.dataset_id, sa.true() if caller.models is None else sa.false()
    )
    either = sa.func.coalesce(name.scalar_subquery(), former.scalar_subquery())
    query = (
        sa.select(evaluations, api_keys.c.name.label("who"), either.label("dataset_name"))
        .join_from(evaluations, api_keys)
        .where(evaluations.c.version_id == version.id)
        .order_by(evaluations.c.created_at.desc())
    )
    with db.read() as connection:
        return [
            {
                "dataset": row.dataset_id,
                "dataset_name": row.dataset_name,
                "who": row.who,
                "created_at": row.created_at,
                **row.result,
            }
            for row in connection.execute(query)
        ]
