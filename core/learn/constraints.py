"""What a tree has to obey, from what was asked, declared and inferred; and what to say of that."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from whytree.core.learn.params import DIRECTED_ALGORITHMS, MONOTONE_ALGORITHMS, Params
from whytree.core.learn.placing import Placing
from whytree.core.learn.training_data import Sample, TrainingData
from whytree.core.learn.trends import Trends
from whytree.core.problems import Caveat, listing
from whytree.core.tree.directions import (
    SIGN_OF_ADVICE,
    SIGNS,
    WAYS,
    Directions,
    least_leaf_rows,
    places_in_order,
)
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Feature

_PLAINLY_AGAINST = 3.0  # In standard errors.
_SPARE_DEPTH = 3  # Beyond that of a balanced tree.


@dataclass(frozen=True, eq=False)
class Constraints:
    """`sample` and `params` are what the grower is given. Its trees go through `placing.spell_out`."""

    sample: Sample
    params: Params
    placing: Placing
    directions: Directions


def constrain(sample: Sample, algorithm: str, params: Params, known: Directions | None = None) -> Constraints:
    """`known` are a model's own directions, for more growth that has to keep them."""
    data = sample.data
    features, index_of = (
        data.features.features,
        {each.name: at for at, each in enumerate(data.features.features)},
    )
    # A revision may have changed the order since the categories were numbered.
    ordered = {
        index_of[name]: np.argsort(
            np.argsort(places_in_order(name, each.order, features[index_of[name]].categories))
        )
        for name, each in data.declared.items()
        if each.order and _can_keep_order(algorithm, params)
    }
    directions = known or _directions(_placed(sample, Placing(ordered)), algorithm, params)
    placing = Placing(ordered | {index_of[name]: np.array(each) for name, each in directions.places.items()})
    if algorithm == "scorecard" or (algorithm == "auto" and data.adverse is not None):
        params = params | {
            "min_samples_leaf": params.get("min_samples_leaf") or least_leaf_rows(len(sample.rows)),
            "max_depth": params.get("max_depth")
            or math.ceil(math.log2(params["max_leaf_nodes"])) + _SPARE_DEPTH,
        }
    if directions == Directions():
        return Constraints(_placed(sample, placing), params, placing, directions)
    signs = np.array([directions.sign_of(each.name) for each in features], np.int8)
    data = replace(data, signs=signs, guards_blanks=directions.guards_blanks)
    return Constraints(_placed(replace(sample, data=data), placing), params, placing, directions)


def _can_keep_order(algorithm: str, params: Params) -> bool:
    """These two would do to a place what they do to a number."""
    return algorithm != "model_tree" and params.get("binarize") is None


def _placed(sample: Sample, placing: Placing) -> Sample:
    if not placing.places:
        return sample
    return replace(sample, data=replace(sample.data, features=placing.features(sample.data.features)))


def _named_ways(data: TrainingData, algorithm: str, params: Params) -> dict[str, str]:
    asked = params.get("monotone")
    ways = dict(asked) if isinstance(asked, Mapping) else {}
    if data.adverse is not None and (algorithm in DIRECTED_ALGORITHMS or asked == "auto"):
        advised = {name: each.direction for name, each in data.declared.items() if each.direction}
        ways = {name: WAYS[SIGN_OF_ADVICE[direction]] for name, direction in advised.items()} | ways
    return ways


def _directions(sample: Sample, algorithm: str, params: Params) -> Directions:
    data, asked = sample.data, params.get("monotone")
    is_default = algorithm in DIRECTED_ALGORITHMS and data.adverse is not None
    if algorithm not in MONOTONE_ALGORITHMS or not (is_default or asked):
        return Directions()
    named, features = _named_ways(data, algorithm, params), data.features.features
    ways, places = {each.name: named[each.name] for each in features if each.name in named}, {}
    if asked == "auto" or (is_default and asked != {}):
        signs, of_categories = Trends(sample).together()
        for index, each in enumerate(features):
            if each.name not in named and each.type != "category":
                ways[each.name] = WAYS[int(signs[index])]
            # A yes or no counts one way too. One order for more categories would cost much accuracy.
            elif each.name not in named and len(each.categories) == 2:
                places[each.name] = tuple(of_categories[index].tolist())
    return Directions(ways, places, guards_blanks=data.adverse is not None)


def constraint_warnings(sample: Sample, algorithm: str, params: Params, model: Model) -> list[Caveat]:
    """Where the rows speak against a constraint, or it could not be kept."""
    data, ways, found = sample.data, model.directions.ways, []
    ordered = [name for name, each in data.declared.items() if each.order]
    if ordered and not _can_keep_order(algorithm, params):
        message = f"Model trees and `binarize` ignore the `order` of {listing(ordered)}."
        found.append(Caveat("unused_declaration", ordered[0], message))
    if model.directions == Directions():
        return found
    held = constrain(sample, algorithm, params, model.directions)
    trends, named = Trends(held.sample), _named_ways(data, algorithm, params)
    kind = "scorecard" if model.points else "tree"
    what = "the prediction" if data.adverse is None else f"the share of {data.adverse!r}"
    for index, feature in enumerate(model.schema.features):
        name, sign = feature.name, SIGNS[ways.get(feature.name, "free")]
        cure = f'To let it count both ways, set {name!r} to "free" in `params.monotone`.'
        if sign and name in named and sign * trends.alone(index) <= -_PLAINLY_AGAINST:
            message = (
                f"You declared that more of {name!r} {'raises' if sign > 0 else 'lowers'} {what}, and the "
                'rows plainly say the opposite. A `direction` of "up" means that more is better, and a '
                '`monotone` of "increasing" that more raises it. Check which you meant.'
            )
            found.append(Caveat("direction_against_data", name, message))
        elif sign and name not in named and index in model.tested and (turn := trends.turn(index)):
            message = (
                f"The data turn: {what} is {'highest' if turn[1] else 'lowest'} where {name!r} is about "
                f"{feature.to_json(_about(turn[0], feature))}. The {kind} "
                f"takes it as {ways[name]} throughout. {cure}"
            )
            found.append(Caveat("direction_turns", name, message))
    outcomes = data.outcome[sample.rows]
    if not model.tested and outcomes.min() < outcomes.max():
        message = (
            f"No split was worth making among those that keep the directions and leave "
            f"`min_samples_leaf` ({held.params['min_samples_leaf']}) on each side. Lower that, set a feature "
            'to "free" in `params.monotone`, or set `params.monotone` to {} to infer no direction.'
        )
        found.append(Caveat("constraints_leave_no_split", None, message))
    return found


def _about(value: float, feature: Feature) -> float:
    return value if feature.type == "date" or value.is_integer() else float(f"{value:.4g}")
