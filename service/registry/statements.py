"""The sentences that a version can send. A child lists them, since a large tree takes seconds."""

from contextlib import suppress
from typing import Any

from whytree.core.explain.statements import Repertoire, Shares, repertoire_of
from whytree.core.problems import InputError
from whytree.core.tree.model import Model
from whytree.service.access.caller import Caller
from whytree.service.context import Service
from whytree.service.registry.documents import load_model
from whytree.service.registry.facts import recipe_and_facts
from whytree.service.registry.lookup import VersionRef, find_version
from whytree.service.registry.recipe import Recipe
from whytree.service.storage.dataset_files import DatasetFiles
from whytree.service.storage.paging import page_in_memory


def list_statements(
    service: Service,
    caller: Caller,
    model: str,
    ref: str,
    *,
    lang: str,
    limit: int,
    cursor: int | None,
) -> dict[str, Any]:
    version = find_version(service.db, caller, "read", model, ref)
    return service.in_child(_page, version, lang, limit, cursor, pool="engine")


def _page(service: Service, version: VersionRef, lang: str, limit: int, cursor: int | None) -> dict[str, Any]:
    found = statements_of(service, version, lang)
    page = page_in_memory(enumerate(found.items), limit=limit, cursor=cursor)
    return {**page, "total": len(found.items), "complete": found.complete, "flags": found.flag_counts()}


def statements_of(service: Service, version: VersionRef, lang: str = "en") -> Repertoire:
    """Call it in a child."""
    model = load_model(service.db, version.id)
    recipe, facts = recipe_and_facts(service.db, version)
    shares = facts.get("sampled_shares")
    return repertoire_of(
        model, lang, shares_on_dataset(service.files, recipe, model) if shares is None else shares
    )


def shares_on_dataset(files: DatasetFiles, recipe: Recipe, model: Model) -> Shares | None:
    """None if the training's table is gone. Call it in a child."""
    from whytree.core.learn.statement_warnings import shares_on_table

    if recipe["dataset"] and model.adverse is not None and (model.is_one_tree or model.points):
        with suppress(FileNotFoundError, InputError):
            return shares_on_table(model, files.read(recipe["dataset"]))
    return None
