"""A version's scores on a stored dataset."""

from typing import Any

import sqlalchemy as sa

from whytree.core.tree.document import loads
from whytree.service.context import Service
from whytree.service.datasets.catalog import find_dataset
from whytree.service.datasets.files import DatasetFiles
from whytree.service.errors import Problem
from whytree.service.kernels import place_kernel_cache
from whytree.service.registry.documents import read_document
from whytree.service.registry.lookup import resolve
from whytree.service.registry.tables import versions
from whytree.service.settings import Settings


def evaluate_version(
    service: Service, model: str, ref: str, *, dataset: str, tree: int = 0
) -> dict[str, Any]:
    with service.db.read() as connection:
        version = resolve(connection, model, ref)
        find_dataset(connection, dataset, field="dataset")
        query = sa.select(*versions.c["settings", "facts"]).where(versions.c.id == version.id)
        recipe, facts = connection.execute(query).one()
    document = read_document(service.db, version.id)
    with service.engine_children.borrow() as child:
        found = child.call(_work_out, service.settings, document, dataset, recipe.get("weight"), tree)
    head = {"model": version.model, "version": version.number, "dataset": dataset}
    return {**head, **found, "at_training": facts.get("metrics")}


def _work_out(
    settings: Settings, document: bytes, dataset: str, weight: str | None, tree: int
) -> dict[str, Any]:
    """Runs in a child, because it loads the engine."""
    try:
        table = DatasetFiles(settings).read(dataset)
    except FileNotFoundError:
        raise Problem(410, "The dataset has just been deleted. Upload it again.") from None
    place_kernel_cache(settings)
    from whytree.core.learn.evaluation import evaluate

    return evaluate(loads(document), table, weight=weight, tree=tree)
