"""Keeps what a revised version says of its directions true of its trees, which do not change."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from whytree.core.problems import Caveat, InputError, listing
from whytree.core.tree.declarations import UNDECLARED
from whytree.core.tree.direction_words import named_ways, used_ways, way_in_words
from whytree.core.tree.directions import SIGN_OF_ADVICE, SIGNS, WAYS, Directions, places_in_order
from whytree.core.tree.model import Model
from whytree.core.tree.regions import Regions
from whytree.service.registry.facts import Learned
from whytree.service.registry.recipe import Recipe, kept_monotone

_Split = list[list[int]]  # The category codes that can take each branch.


def restate_directions(facts: Learned, recipe: Recipe, old: Model, new: Model) -> tuple[Model, list[Caveat]]:
    """Changes `facts` and `recipe` to agree with the model that it returns."""
    warnings = []
    for index, feature in enumerate(new.schema.features):
        if (order := new.declared_of(index).order) and order != old.declared.get(
            feature.name, UNDECLARED
        ).order:
            places = places_in_order(feature.name, order, feature.categories)
            if (was := old.schema.index_of.get(feature.name)) is None:
                continue
            way = _way_in_order(old, was, places)
            if old.obeys(was):
                new = _reordered(facts, recipe, new, feature.name, way)
                message = (
                    f"The {_kind(new)} goes both up and down along the new `order` of {feature.name!r}. "
                )
                message += "To make it go one way, train again with that order."
                warnings += [Caveat("not_monotone", feature.name, message)] if way == "free" else []
    if new.adverse != old.adverse:
        new, dropped = _for_another_class(facts, recipe, new)
        warnings += dropped
    if "monotone_inferred" in facts:
        ways = new.directions.ways
        facts["monotone_inferred"] = [name for name in facts["monotone_inferred"] if name in ways]
    return new, warnings + list(_contradictions(new, facts))


def _kind(model: Model) -> str:
    return "scorecard" if model.points else "tree"


def _way_in_order(old: Model, index: int, places: Sequence[int]) -> str | None:
    """How the answer moves along a new order, or None if no split tests it. A split must keep the order."""
    feature, old_places = old.schema.features[index], old.places_of(index) or places
    signs = set()
    for split in _splits(old, index):
        split.sort(key=lambda codes: places[codes[0]])
        for lower, higher in pairwise(split):
            if not _is_before(lower, higher, places):
                one, other = (listing(feature.categories[code] for code in each) for each in (lower, higher))
                raise InputError(
                    f"A split of {feature.name!r} parts {one} from {other}, which breaks this `order`, and a "
                    "revision changes no split. Train again with the order.",
                    f"features.{feature.name}.order",
                )
            signs.add(_is_before(lower, higher, old_places) - _is_before(higher, lower, old_places))
    if not signs:
        return None
    return WAYS[signs.pop() * old.sign_of(index)] if len(signs) == 1 else "free"


def _splits(model: Model, index: int) -> Iterator[_Split]:
    codes = range(len(model.schema.features[index].categories))
    for tree in model.trees:
        regions = Regions(model, tree)
        for node in np.flatnonzero(tree.feature == index).tolist():
            members = [region.members for _, region in regions.split(node)[1]]
            yield [[code for code in codes if bits >> code & 1] for bits in members if bits]


def _is_before(first: list[int], second: list[int], places: Sequence[int]) -> bool:
    return max(places[code] for code in first) < min(places[code] for code in second)


def _reordered(facts: Learned, recipe: Recipe, model: Model, name: str, way: str | None) -> Model:
    """A declared order takes the place of the one that the trees obeyed."""
    ways, places = dict(model.directions.ways), dict(model.directions.places)
    if places.pop(name, None) is not None:
        facts["monotone_inferred"] = [*facts.get("monotone_inferred", ()), name]
    if way is not None:
        ways[name] = way
        if name in (said := named_ways(facts["params"].get("monotone"))):
            _say(facts, recipe, said | {name: way})
            recipe["monotone"] = said | named_ways(recipe["monotone"]) | {name: way}
    return replace(model, directions=replace(model.directions, ways=ways, places=places))


def _for_another_class(facts: Learned, recipe: Recipe, model: Model) -> tuple[Model, list[Caveat]]:
    """Directions are said of the adverse class. Of the other of two the opposite holds; else nothing does."""
    can_turn = model.adverse is not None and len(model.classes) == 2

    def turned(monotone: Any) -> Any:
        if ways := named_ways(monotone):
            return dict(Directions(ways).turned().ways) if can_turn else None
        return None if monotone == "auto" and not can_turn else monotone

    obeyed = [name for name, way in used_ways(model, facts["params"]).items() if way != "free"]
    said = facts["params"].get("monotone")
    is_searched = "monotone" in (recipe["search"] or ())
    recipe["monotone"] = turned(kept_monotone(said) if is_searched else recipe["monotone"]) or {}
    if said or is_searched:
        _say(facts, recipe, turned(said))
    if can_turn:
        return replace(model, directions=model.directions.turned()), []
    message = (
        f"`monotone` in {listing(obeyed)} was said of the former adverse class, and was dropped. "
        "Train again for directions."
    )
    return replace(model, directions=Directions()), [Caveat("not_monotone", None, message)] if obeyed else []


def _say(facts: Learned, recipe: Recipe, monotone: object) -> None:
    """Makes it the parameter, in place of any search for one."""
    if recipe["search"] and "monotone" in recipe["search"]:
        recipe["search"] = {key: each for key, each in recipe["search"].items() if key != "monotone"} or None
        facts["search"] = None
    for holder in (facts, recipe):
        holder["params"] = {**holder["params"], "monotone": monotone}


def _contradictions(model: Model, facts: Learned) -> Iterator[Caveat]:
    ways = used_ways(model, facts["params"]) if model.adverse is not None else {}
    for index in model.tested:
        name, direction = model.schema.features[index].name, model.declared_of(index).direction
        if SIGN_OF_ADVICE[direction or "free"] * SIGNS[ways.get(name, "free")] < 0:
            message = (
                f"The `direction` of {name!r} is {direction!r}, but in this {_kind(model)} "
                f"{way_in_words(name, ways[name], model.adverse, model.target)}, so moving it {direction} "
                "never helps. Change the `direction`, or train again with it."
            )
            yield Caveat("direction_contradicted", name, message)
