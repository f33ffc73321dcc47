"""Puts a judgement into a model whose trees stay as they are."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from whytree.core.problems import InputError
from whytree.core.tree.judging import Checked
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Schema
from whytree.core.tree.tree import Tree


def without_features(model: Model, names: Collection[str]) -> Model:
    """No tree, formula or rule may use them. The features after them move up."""
    if not names:
        return model
    is_kept = np.array([each.name not in names for each in model.schema.features])
    place = np.cumsum(is_kept) - 1

    def moved(tree: Tree) -> Tree:
        feature = np.where(tree.is_leaf, tree.feature, place[tree.feature]).astype(tree.feature.dtype)
        if (formulas := tree.formulas) is not None:
            formulas = replace(formulas, features=place[formulas.features].astype(formulas.features.dtype))
        return replace(tree, feature=feature, formulas=formulas)

    def rest(by_name: Mapping[str, Any]) -> dict[str, Any]:
        return {name: each for name, each in by_name.items() if name not in names}

    features, directions = model.schema.features, model.directions
    return replace(
        model,
        trees=tuple(map(moved, model.trees)),
        schema=replace(model.schema, features=tuple(each for each in features if each.name not in names)),
        declared=rest(model.declared),
        spreads=rest(model.spreads),
        baselines=rest(model.baselines),
        directions=replace(directions, ways=rest(directions.ways), places=rest(directions.places)),
    )


def with_judgement(model: Model, checked: Checked) -> Model:
    """What it names and the schema lacks is added at the schema's end, so the trees' indexes hold."""
    before, now = model.judgement.derived, checked.judgement.derived
    for index in model.behind(model.tested):
        if (name := model.schema.features[index].name) in before and now.get(name) != before[name]:
            raise InputError(
                f"The tree's splits rest on the formula of {name!r}. Keep it as it is, or train again.",
                f"derived.{name}",
            )
    # An untested formula that has changed may have another type, and has no range from training.
    features = [
        checked.features[each.name] if each.name in now and now[each.name] != before.get(each.name) else each
        for each in model.schema.features
    ]
    features += [each for name, each in checked.features.items() if name not in model.schema.index_of]
    others = tuple(name for name in model.schema.other_columns if name not in checked.features)
    stale = {name for name in before if now.get(name) != before[name]}
    return replace(
        model,
        schema=Schema(tuple(features), others),
        judgement=checked.judgement,
        threshold=checked.threshold,
        spreads={name: each for name, each in model.spreads.items() if name not in stale},
        baselines={name: each for name, each in model.baselines.items() if name not in stale},
    )
