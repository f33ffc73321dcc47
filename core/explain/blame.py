"""Which features counted against a row, and from which side. Nothing here is worded."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from whytree.core.explain.merging import Allowed
from whytree.core.tree.conditions import Condition
from whytree.core.tree.directions import places_in_order
from whytree.core.tree.model import TIE, Model
from whytree.core.tree.regions import Regions
from whytree.core.tree.tree import PRESENCE

# "present" is where only having answered hurt.
Side = Literal["low", "high", "missing", "present", "between", "category"]

MOST_REASONS = 4
_DECIMALS = 12


class Passed(NamedTuple):
    """A test that a row passed, and the rise in the adverse probability that it brought."""

    feature: int
    rise: float
    condition: Condition
    lean: int  # 1 on the side of the greater values or places, -1 on the other, or else 0


@dataclass(frozen=True, slots=True)
class Blame:
    """`hurt` is the merged tests of the feature that counted against the row."""

    index: int
    weight: float
    hurt: Allowed
    side: Side
    is_against: bool


def passed(
    model: Model, regions: Regions, parent: int, node: int, rise: float, condition: Condition
) -> Passed:
    index, children = regions.split(parent)
    if condition.op != "in" or (places := model.places_of(index)) is None:
        return Passed(index, rise, condition, {">": 1, "<=": -1}.get(condition.op, 0))
    own: list[int] = []
    others: list[int] = []
    for child, region in children:
        (own if child == node else others).extend(
            place for code, place in enumerate(places) if region.members >> code & 1
        )
    lean = (min(own) > max(others)) - (max(own) < min(others)) if own and others else 0
    if lean or (own and not others):
        # The condition leaves out what earlier tests ruled out, which lies on this side of the cut too.
        names = model.schema.features[index].categories
        alike = (
            name
            for name, place in zip(names, places, strict=True)
            if not lean or (place >= min(own) if lean > 0 else place <= max(own))
        )
        condition = replace(condition, value=tuple(alike))
    return Passed(index, rise, condition, lean)


def main_blames(model: Model, tests: Iterable[Passed], preferred: Collection[int] = ()) -> list[Blame]:
    """Heaviest first, and among the `preferred` features if any of them hurt."""
    rises: dict[int, float] = {}
    hurt: dict[int, Allowed] = {}
    unfavourable: dict[int, float] = {}
    for test in tests:
        index, harm = test.feature, _known_harm(model, test)
        if harm < 0:
            continue
        rises[index] = rises.get(index, 0.0) + test.rise
        if harm > 0:
            unfavourable[index] = 0.0
        if harm > 0 or test.rise > 0:
            hurt[index] = hurt.get(index, Allowed()).narrowed(test.condition)
    # Rounded, so that of two equal rises the earlier test comes first.
    raising = {index: round(rise, _DECIMALS) for index, rise in rises.items() if rise > TIE}
    weights = _among(raising, preferred) or _among(unfavourable, preferred) or raising or unfavourable
    blames = []
    for index in sorted(weights, key=lambda index: -weights[index])[:MOST_REASONS]:
        side = side_of(model, index, hurt[index])
        blames.append(
            Blame(index, weights[index], hurt[index], side, is_against(model, index, hurt[index], side))
        )
    return blames


def side_of(model: Model, index: int, hurt: Allowed) -> Side:
    if not hurt.present:
        return "missing"
    if hurt.categories is None:
        if hurt.above is None:
            return "present" if hurt.at_most is None else "low"
        return "high" if hurt.at_most is None else "between"
    if len(hurt.categories) == len(model.schema.features[index].categories):
        return "present"
    places = declared_places(model, index)
    lean = _lean(model, index, hurt.categories, places) if places else 0
    return "high" if lean > 0 else "low" if lean < 0 else "category"


def rare_sides(model: Model) -> dict[int, Side]:
    """For each number whose splits mostly count one way, the other side."""
    net, whole = np.zeros((2, len(model.schema.features)))
    for tree in model.trees:
        nodes = np.flatnonzero(tree.branch[1:] == 1) + 1
        cuts = tree.threshold[tree.parent[nodes]]
        nodes = nodes[~np.isnan(cuts) & (cuts != PRESENCE)]
        risk = -tree.value[:, 0] if model.points else tree.value[:, model.adverse_index]
        parents = tree.parent[nodes]
        rises = tree.weight[nodes] * (risk[nodes] - risk[parents])
        net += np.bincount(tree.feature[parents], rises, len(net))
        whole += np.bincount(tree.feature[parents], abs(rises), len(net))
    return {int(index): "low" if net[index] > 0 else "high" for index in np.flatnonzero(abs(net) > whole / 2)}


def declared_places(model: Model, index: int) -> list[int] | None:
    """By code, a category's place in its `order`. An order that was only inferred has no low or high."""
    feature, order = model.schema.features[index], model.declared_of(index).order
    return places_in_order(feature.name, order, feature.categories) if order else None


def _among(weights: dict[int, float], indexes: Collection[int]) -> dict[int, float]:
    return {index: weight for index, weight in weights.items() if index in indexes}


def _known_harm(model: Model, test: Passed) -> int:
    """1 or -1 where the trees obey a direction, which a node's mean can belie. 0 leaves it to the rise."""
    if test.lean:
        return test.lean * model.sign_of(test.feature) if model.obeys(test.feature) else 0
    if not model.directions.guards_blanks:
        return 0
    side = side_of(model, test.feature, Allowed().narrowed(test.condition))
    return (side == "missing") - (side == "present")


def is_against(model: Model, index: int, hurt: Allowed, side: Side) -> bool:
    sign = model.sign_of(index)
    if not sign or side in ("missing", "present"):
        return False
    if hurt.categories is None:
        return side != ("high" if sign > 0 else "low")
    places = model.places_of(index)
    return places is not None and _lean(model, index, hurt.categories, places) != sign


def _lean(model: Model, index: int, categories: Sequence[str], places: Sequence[int]) -> int:
    """1 if no other category stands higher than any of these, -1 if none stands lower, or else 0."""
    members, named = set(categories), list(zip(model.schema.features[index].categories, places, strict=True))
    own = [place for name, place in named if name in members]
    others = [place for name, place in named if name not in members]
    return 1 if min(own) >= max(others) else -1 if max(own) <= min(others) else 0
