"""Why this split? Worked out from the dataset when asked, so that training keeps nothing for it."""

from typing import Any

import sqlalchemy as sa

from whytree.core.explain.nodes import tree_of
from whytree.core.tree.document import loads
from whytree.service.context import Service
from whytree.service.datasets.files import DatasetFiles
from whytree.service.errors import Problem, not_found
from whytree.service.kernels import place_kernel_cache
from whytree.service.paging import page_in_memory
from whytree.service.registry.documents import read_document
from whytree.service.registry.lookup import resolve
from whytree.service.registry.tables import versions
from whytree.service.settings import Settings
from whytree.service.training.recipe import Recipe, to_request


def list_candidates(
    service: Service, model: str, ref: str, node: str, *, tree: int, **paging: Any
) -> dict[str, Any]:
    with service.db.read() as connection:
        version = resolve(connection, model, ref)
        query = sa.select(*versions.c["settings", "facts"]).where(versions.c.id == version.id)
        recipe, facts = connection.execute(query).one()
    if recipe["dataset"] is None:
        raise Problem(
            410,
            "This version was imported without its dataset, and candidates are worked out from its rows. "
            "Ask the service that trained it.",
        )
    document = read_document(service.db, version.id)
    with service.engine_children.borrow() as child:
        found = child.call(_work_out, service.settings, recipe, facts["params"], document, tree, node)
    return page_in_memory(enumerate(found), **paging)


def _work_out(
    settings: Settings, recipe: Recipe, params: dict[str, Any], document: bytes, tree: int, node: str
) -> list[dict[str, Any]]:
    """Runs in a child, because it loads the engine."""
    model = loads(document, trusted=True)
    n_nodes = tree_of(model, tree).n_nodes
    if not (node.isascii() and node.isdigit() and len(node) < 10 and int(node) < n_nodes):
        raise not_found(f"There is no node {node!r}. This tree's ids go from 0 to {n_nodes - 1}.")
    try:
        table = DatasetFiles(settings).read(recipe["dataset"])
    except FileNotFoundError:
        raise Problem(
            410,
            "This version's dataset was deleted, and candidates are worked out from its rows. "
            "Upload it again and train a new version.",
        ) from None
    place_kernel_cache(settings)
    from whytree.core.learn.candidates import candidates

    request = to_request(recipe, set(table.names))
    return candidates(table, request, model, params, int(node), tree=tree)
