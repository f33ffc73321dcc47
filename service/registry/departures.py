"""How a training's settings differ from those of the version in production."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import sqlalchemy as sa

from whytree.core.learn.named_columns import JUDGEMENT_KEYS
from whytree.core.learn.params import DIRECTED_ALGORITHMS
from whytree.core.problems import Caveat, listing
from whytree.core.tree.direction_words import way_in_words
from whytree.core.tree.directions import AS_DIRECTION
from whytree.service.base.names import PRODUCTION
from whytree.service.registry.facts import Facts, monotone_of
from whytree.service.registry.recipe import Recipe
from whytree.service.registry.tables import aliases, models, versions
from whytree.service.storage.db import Database

_DECLARED = ("target", "adverse", "threshold", "ignore", "categorical", "audit", "audit_cuts")
# Of a model that was imported alone, these are not known.
_OF_TRAINING = ("algorithm", "search", "search_metric", "weight", "keep", "validation")
_MOST_CHARACTERS = 120
_MOST_EDITS = 10


def departures(db: Database, model: str, recipe: Recipe, facts: Facts) -> list[Caveat]:
    """A warning for each setting, for each direction that was inferred otherwise, and for lost edits."""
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
        for name, new, old in _pairs(recipe, facts["params"], live.settings, live.facts)
        if new != old
    ]
    new, old = recipe["features"], live.settings["features"]
    if names := [name for name in new | old if _declared(new.get(name)) != _declared(old.get(name))]:
        differences.append(f"`features` declares {listing(names)} otherwise than")
    for key in JUDGEMENT_KEYS:
        here, there = _by_name(recipe, key), _by_name(live.settings, key)
        if names := [name for name in here | there if here.get(name) != there.get(name)]:
            differences.append(f"`{key}` has {listing(names)} otherwise than")
    ending = f"in version {live.number}, which was in production. If this is not meant, train again."
    found = [Caveat("differs_from_production", None, f"{each} {ending}") for each in differences]
    if changes := [change for each in live.facts.get("edits", ()) for change in each["changes"]]:
        found.append(
            _edits_dropped(changes, live.number, "scorecard" if "scorecard" in live.facts else "tree")
        )
    if (recipe["target"], recipe["adverse"]) == (live.settings["target"], live.settings["adverse"]):
        found += _turned(recipe, facts, live.facts, live.number)
    return found


def _edits_dropped(changes: list[str], number: int, kind: str) -> Caveat:
    quoted = ", ".join(f"“{each}”" for each in changes[:_MOST_EDITS])
    more = f" and {len(changes) - _MOST_EDITS} more" if len(changes) > _MOST_EDITS else ""
    message = (
        f"The {kind} of version {number}, which was in production, was edited by hand: {quoted}{more}. "
        "Edits are not inherited. If they still hold, edit this version too."
    )
    return Caveat("differs_from_production", None, message)


def _by_name(recipe: Mapping[str, Any], key: str) -> dict[str, Any]:
    given = recipe.get(key) or {}
    return given if isinstance(given, dict) else {each["name"]: each for each in given}


def _turned(recipe: Recipe, facts: Facts, live: Facts, number: int) -> Iterator[Caveat]:
    """A feature that one of the two trees never asks for is passed over: its direction may be chance."""
    ways, live_ways = monotone_of(facts), monotone_of(live)
    for name in facts.get("monotone_inferred", ()):
        if (
            name in facts["inputs"]
            and name in live["inputs"]
            and live_ways.get(name, ways[name]) != ways[name]
        ):
            new, old = (
                way_in_words(name, each[name], recipe["adverse"], recipe["target"])
                for each in (ways, live_ways)
            )
            message = (
                f"This training inferred that {new}. In version {number}, which was in production, {old}. "
                f"Check the data, or give {name!r} its direction in `params.monotone`."
            )
            yield Caveat("direction_changed", name, message)


def _declared(given: Mapping[str, Any] | None) -> dict[str, Any]:
    declared = {key: value for key, value in (given or {}).items() if value is not None}
    return declared | {"direction": AS_DIRECTION.get(declared.get("direction", ""))}


def _pairs(
    recipe: Recipe, params: Mapping[str, Any], settings: Recipe, facts: Mapping[str, Any]
) -> Iterator[tuple[str, object, object]]:
    """Each setting's name, with its value here and in production."""
    for name in _DECLARED + (_OF_TRAINING if facts["algorithm"] else ()):
        yield name, _setting(recipe, name), _setting(settings, name)
    if not facts["algorithm"]:
        return
    # A parameter that neither gave follows from the algorithm or the search, which have their own warnings.
    for name in dict.fromkeys([*settings["params"], *recipe["params"]]):
        if name != "monotone":
            new, old = (
                None if each.get(name) == {} else each.get(name) for each in (params, facts["params"])
            )
            yield f"params.{name}", new, old
    yield "params.monotone", _monotone(recipe, params), _monotone(settings, facts["params"])


def _monotone(recipe: Recipe, params: Mapping[str, Any]) -> object:
    """None for every way of saying what would have happened anyway."""
    said = params.get("monotone")
    if recipe["algorithm"] in DIRECTED_ALGORITHMS and recipe["adverse"] is not None:
        return {} if recipe["monotone"] == "off" else None if said == "auto" else said or None
    return said or None


def _setting(recipe: Mapping[str, Any], name: str) -> object:
    value = recipe.get(name, "default" if name == "validation" else None)
    return (sorted(set(value)) or None) if isinstance(value, list) else value


def _shown(value: object) -> str:
    if value is None:
        return "not set"
    text = repr(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}…"
