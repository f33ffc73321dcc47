"""What the registry knows of a version besides its model. An export carries it, and a card shows it."""

from typing import Any

import sqlalchemy as sa

from whytree.core.learn.params import MONOTONE_ALGORITHMS
from whytree.service.datasets.tables import datasets
from whytree.service.db import Database
from whytree.service.registry.lookup import VersionRef
from whytree.service.registry.tables import versions

# The facts that only a training can tell. The others are read off the model.
LEARNED = (
    "algorithm",
    "params",
    "metrics",
    "warnings",
    "search",
    "pruning",
    "method",
    "readability",
    "audit_groupings",
    "audit_rates",
)
_OF_A_COLUMN = ("name", "type", "missing", "distinct")


def provenance_of(db: Database, version: VersionRef) -> dict[str, Any]:
    with db.read() as connection:
        row = connection.execute(versions.select().where(versions.c.id == version.id)).one()
        query = sa.select(*datasets.c["id", "name", "sha256"], datasets.c.n_rows.label("rows"))
        dataset = connection.execute(query.where(datasets.c.id == row.dataset_id)).mappings().first()
    if dataset is not None:
        data = dict(dataset)
    else:
        data = (row.facts.get("origin") or {}).get("data") or {"id": row.dataset_id}
    return {
        "model": version.model,
        "version": version.number,
        "created_at": row.created_at,
        "data": {"id": None, "name": None, "sha256": None, "rows": None, **data},
        # Without their ranges: a column that was left out may hold personal numbers.
        "columns": [{key: column[key] for key in _OF_A_COLUMN} for column in row.summaries],
        "settings": row.settings,
        "facts": {key: row.facts[key] for key in LEARNED if key in row.facts},
    }


def exported_provenance(db: Database, version: VersionRef) -> dict[str, Any]:
    """Its settings are spelt as a training takes them, where `monotone` is a parameter, inherited or not."""
    source = provenance_of(db, version)
    settings = {key: each for key, each in source["settings"].items() if key != "monotone"}
    if settings["algorithm"] in MONOTONE_ALGORITHMS and "monotone" not in (settings["search"] or ()):
        settings["params"] = {**settings["params"], "monotone": source["facts"]["params"].get("monotone")}
    return {**source, "settings": settings}


def origin_of(how: str, source: dict[str, Any]) -> dict[str, Any]:
    """For a version that is made from the one whose provenance is `source`."""
    return {"how": how, **{key: source[key] for key in ("model", "version", "created_at", "data")}}
