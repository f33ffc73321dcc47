"""What the registry knows of a version besides its model. An export carries it, and a card shows it."""

from typing import Any, cast

import sqlalchemy as sa

from whytree.core.learn.params import MONOTONE_ALGORITHMS
from whytree.service.datasets.tables import datasets, deleted_datasets
from whytree.service.registry.facts import Learned, Source
from whytree.service.registry.lookup import VersionRef
from whytree.service.registry.recipe import Recipe, monotone_param
from whytree.service.registry.tables import versions
from whytree.service.storage.db import Database

_OF_A_COLUMN = ("name", "type", "missing", "distinct")


class Provenance(Source):
    columns: list[dict[str, Any]]
    settings: Recipe
    facts: Learned


def provenance_of(db: Database, version: VersionRef) -> Provenance:
    with db.read() as connection:
        row = connection.execute(versions.select().where(versions.c.id == version.id)).one()
        query = sa.select(*datasets.c["id", "name", "sha256"], datasets.c.n_rows.label("rows"))
        dataset = connection.execute(query.where(datasets.c.id == row.dataset_id)).mappings().first()
        name = connection.scalar(sa.select(deleted_datasets.c.name).filter_by(id=row.dataset_id))
    if dataset is not None:
        data = dict(dataset)
    else:
        data = (row.facts.get("origin") or {}).get("data") or {"id": row.dataset_id, "name": name}
    return {
        "model": version.model,
        "version": version.number,
        "created_at": row.created_at,
        "data": {"id": None, "name": None, "sha256": None, "rows": None, **data},
        # Without their ranges: a column that was left out may hold personal numbers.
        "columns": [{key: column[key] for key in _OF_A_COLUMN} for column in row.summaries],
        "settings": row.settings,
        "facts": cast(Learned, {key: row.facts[key] for key in Learned.__annotations__ if key in row.facts}),
    }


def exported_provenance(db: Database, version: VersionRef) -> dict[str, Any]:
    """Its settings are spelt as a training takes them, where `monotone` is a parameter, inherited or not."""
    source = provenance_of(db, version)
    recipe = source["settings"]
    settings = {key: each for key, each in recipe.items() if key != "monotone"}
    if recipe["algorithm"] in MONOTONE_ALGORITHMS and "monotone" not in (recipe["search"] or ()):
        columns = {each["name"] for each in source["columns"]}
        settings["params"] = {**recipe["params"], "monotone": monotone_param(recipe, columns)}
    return {**source, "settings": settings}
