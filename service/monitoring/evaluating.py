"""A version's scores on a stored dataset."""

from typing import Any

from whytree.service.access.caller import Caller
from whytree.service.access.reach import require_dataset
from whytree.service.base.errors import Problem
from whytree.service.context import Service
from whytree.service.datasets.catalog import find_dataset
from whytree.service.registry.documents import load_model
from whytree.service.registry.facts import recipe_and_facts
from whytree.service.registry.lookup import resolve


def evaluate_version(
    service: Service, caller: Caller, model: str, ref: str, *, dataset: str, tree: int = 0
) -> dict[str, Any]:
    caller.require("read", model)
    require_dataset(service.db, caller, dataset, "dataset")
    with service.db.read() as connection:
        version = resolve(connection, model, ref)
        find_dataset(connection, dataset, field="dataset")
    recipe, facts = recipe_and_facts(service.db, version)
    found = service.in_child(_work_out, version.id, dataset, recipe["weight"], tree, pool="engine")
    head = {"model": version.model, "version": version.number, "dataset": dataset}
    return {**head, **found, "at_training": facts["metrics"]}


def _work_out(
    service: Service, version_id: int, dataset: str, weight: str | None, tree: int
) -> dict[str, Any]:
    """Runs in a child, because it loads the engine."""
    try:
        table = service.files.read(dataset)
    except FileNotFoundError:
        raise Problem(410, "The dataset has just been deleted. Upload it again.") from None
    from whytree.core.learn.evaluation import evaluate

    return evaluate(load_model(service.db, version_id), table, weight=weight, tree=tree)
