"""Why this split? Worked out from the dataset when asked, so that training keeps nothing for it."""

from typing import Any

from whytree.core.explain.nodes import tree_of
from whytree.service.access.caller import Caller
from whytree.service.base.errors import Problem, not_found
from whytree.service.context import Service
from whytree.service.registry.documents import load_model
from whytree.service.registry.facts import recipe_and_facts
from whytree.service.registry.lookup import find_version
from whytree.service.registry.recipe import Recipe, to_request
from whytree.service.storage.paging import page_in_memory


def list_candidates(
    service: Service, caller: Caller, model: str, ref: str, node: str, *, tree: int, **paging: Any
) -> dict[str, Any]:
    version = find_version(service.db, caller, "read", model, ref)
    recipe, facts = recipe_and_facts(service.db, version)
    if recipe["dataset"] is None:
        raise Problem(
            410,
            "This version was imported without its dataset, and candidates are worked out from its rows. "
            "Ask the service that trained it.",
        )
    found = service.in_child(_work_out, version.id, recipe, facts["params"], tree, node, pool="engine")
    return page_in_memory(enumerate(found), **paging)


def _work_out(
    service: Service, version_id: int, recipe: Recipe, params: dict[str, Any], tree: int, node: str
) -> list[dict[str, Any]]:
    """Runs in a child, because it loads the engine."""
    model = load_model(service.db, version_id)
    n_nodes = tree_of(model, tree).n_nodes
    if not (node.isascii() and node.isdigit() and len(node) < 10 and int(node) < n_nodes):
        raise not_found(f"There is no node {node!r}. This tree's ids go from 0 to {n_nodes - 1}.")
    try:
        table = service.files.read(recipe["dataset"] or "")
    except FileNotFoundError:
        raise Problem(
            410,
            "This version's dataset was deleted, and candidates are worked out from its rows. "
            "Upload it again and train a new version.",
        ) from None
    from whytree.core.learn.candidates import candidates

    request = to_request(recipe, set(table.names))
    return candidates(table, request, model, params, int(node), tree=tree)
