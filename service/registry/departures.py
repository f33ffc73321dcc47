"""How a training's settings differ from those of the version in production."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import sqlalchemy as sa

from whytree.core.problems import Caveat, listing
from whytree.service.base.names import PRODUCTION
from whytree.service.registry.recipe import Recipe
from whytree.service.registry.tables import aliases, models, versions
from whytree.service.storage.db import Database

_DECLARED = ("target", "adverse", "threshold", "ignore", "categorical", "audit")
# Of a model that was imported alone, these are not known.
_OF_TRAINING = ("algorithm", "search", "search_metric", "weight", "keep", "validation")
_MOST_CHARACTERS = 120


def departures(db: Database, model: str, recipe: Recipe, params: Mapping[str, Any]) -> list[Caveat]:
    """A warning for each setting. `params` are those that the training came to, defaults included."""
    query = (
        sa.select(*versions.c["number", "settings", "facts"])
        .join_from(aliases, versions)
        .join(models, models.c.id == versions.c.model_id)
        .where(models.c.name == model, aliases.c.name == PRODUCTION)
    )
    with db.read() as connection:
        live = connection.execute(query).first()
    if live is None:
        return []
    differences = [
        f"`{name}` is {_shown(new)} here, and {_shown(old)}"
        for name, new, old in _pairs(recipe, params, live.settings, live.facts)
        if new != old
    ]
    new, old = recipe["features"], live.settings["features"]
    if names := [name for name in new | old if (new.get(name) or {}) != (old.get(name) or {})]:
        differences.append(f"`features` declares {listing(names)} otherwise than")
    ending = f"in version {live.number}, which was in production. If this is not meant, train again."
    return [Caveat("differs_from_production", None, f"{each} {ending}") for each in differences]


def _pairs(
    recipe: Recipe, params: Mapping[str, Any], settings: Recipe, facts: Mapping[str, Any]
) -> Iterator[tuple[str, object, object]]:
    """Each setting's name, with its value here and in production."""
    for name in _DECLARED + (_OF_TRAINING if facts["algorithm"] else ()):
        yield name, _setting(recipe, name), _setting(settings, name)
    if not facts["algorithm"]:
        return
    # A parameter that neither gave follows from the algorithm or the search, which have their own warnings.
    for name in dict.fromkeys([*settings["params"], *recipe["params"], "monotone"]):
        new, old = (None if each.get(name) == {} else each.get(name) for each in (params, facts["params"]))
        yield f"params.{name}", new, old


def _setting(recipe: Mapping[str, Any], name: str) -> object:
    value = recipe.get(name, "default" if name == "validation" else None)
    return (sorted(set(value)) or None) if isinstance(value, list) else value


def _shown(value: object) -> str:
    if value is None:
        return "not set"
    text = repr(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}…"
