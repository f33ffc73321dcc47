"""Turns a condition that a person chose into a split, or refuses one that breaks a constraint."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from whytree.core.learn.constraints import Constraints
from whytree.core.learn.editing_shapes import grafted, stump, with_test
from whytree.core.learn.recounting import branches_taken, rows_at
from whytree.core.learn.stored_rows import StoredRows
from whytree.core.problems import Caveat, InputError, listing
from whytree.core.table.dates import parse_date
from whytree.core.table.numbers import json_number
from whytree.core.table.table import Array
from whytree.core.tree.conditions import Condition
from whytree.core.tree.direction_words import way_in_words
from whytree.core.tree.directions import WAYS
from whytree.core.tree.faults import is_day
from whytree.core.tree.judging import read_condition
from whytree.core.tree.regions import ANYTHING, Region, Regions
from whytree.core.tree.schema import Feature
from whytree.core.tree.tree import BLEND, PRESENCE, Tree

_MOST_DECIMALS = 9
_ROUNDING = 1e-12


class Resplit(NamedTuple):
    tree: Tree
    is_move: bool  # Only the threshold changed, and the subtrees stay.
    warnings: list[Caveat]


def resplit(rows: StoredRows, held: Constraints, tree: Tree, node: int, given: object, where: str) -> Resplit:
    """The tree's counts are left stale."""
    schema, blends = rows.model.schema, False
    if isinstance(given, Mapping):  # A candidate of C4.5 says that it blends.
        blends = tree.blends and bool(given.get("missing_share"))
        given = {key: each for key, each in given.items() if not (blends and key == "missing_share")}
    condition = read_condition(
        given, where, schema.index_of, lambda name: schema.features[schema.index_of[name]]
    )
    if (index := rows.offered.get(condition.feature)) is None:
        raise InputError(
            f"{condition.feature!r} was kept from the tree in training, so no split may test it. "
            "Write a policy rule, or train again with it.",
            f"{where}.feature",
        )
    feature = schema.features[index]
    reaching = Regions(rows.model, tree).box(node).get(index, ANYTHING)
    routes: dict[int, int] = {}
    threshold, missing, warnings = PRESENCE, 1, list[Caveat]()
    if isinstance(condition.value, tuple):
        if found := _routes(feature, condition, reaching, held.placing.places.get(index), where):
            threshold, (routes, met) = math.nan, found
            missing = BLEND if blends else met if condition.or_missing else 1 - met
    elif condition.value is not None:
        cut, warnings = _threshold(feature, condition, rows.columns[index].values)
        met = int(condition.op in (">", ">="))
        threshold, missing = cut, BLEND if blends else met if condition.or_missing else 1 - met
    is_move = bool(tree.feature[node] == index and np.isfinite([threshold, tree.threshold[node]]).all())
    if is_move:
        says_blanks = isinstance(given, Mapping) and "or_missing" in given
        new = with_test(tree, node, threshold, missing if says_blanks else int(tree.missing_branch[node]))
    else:
        new = grafted(tree, node, stump(index, threshold, routes, missing, tree.value.shape[1]))
    _check_reach(rows, new, node, where)
    _check_leaning(rows, held, tree, new, node, where)
    return Resplit(new, is_move, warnings)


def _threshold(feature: Feature, condition: Condition, values: Array) -> tuple[float, list[Caveat]]:
    """A tree tests `<=`, so `< 18` has to become the value before 18."""
    assert not isinstance(condition.value, tuple | None)
    value = float(parse_date(condition.value) or 0 if isinstance(condition.value, str) else condition.value)
    if condition.op in ("<=", ">"):
        return value, []
    if feature.type == "date":
        return (value - 1 if is_day(value - 1) else value), []
    known = np.append(values[~np.isnan(values)], value)
    for decimals in range(_MOST_DECIMALS if np.abs(known).max() < 2**53 else 0):
        before = round(value - 10.0**-decimals, decimals)
        if before < value and (known.round(decimals) == known).all():
            message = (
                f"A tree tests with <= and >, so {feature.name!r} is split at {json_number(before)}, "
                f"which parts the training rows as {condition.op} {json_number(value)} does. A value between "
                f"the two goes with {json_number(value)}. For another cut, use <= or >."
            )
            return before, [Caveat("edit_threshold_restated", feature.name, message)]
    return math.nextafter(value, -math.inf), []


def _routes(
    feature: Feature, condition: Condition, reaching: Region, places: Array | None, where: str
) -> tuple[dict[int, int], int] | None:
    """Each category's branch, and the branch that meets the condition. None if it parts only the blanks."""
    assert isinstance(condition.value, tuple)
    if unseen := [each for each in condition.value if each not in feature.categories]:
        raise InputError(
            f"{feature.name!r} never was {listing(unseen)} in training. "
            f"Choose among {listing(feature.categories)}.",
            f"{where}.value",
        )
    meets = np.isin(feature.categories, condition.value) == (condition.op == "in")
    can_come = np.array([bool(reaching.members >> code & 1) for code in range(len(meets))])
    inside, outside = meets & can_come, ~meets & can_come
    if not (inside if condition.or_missing else outside).any():
        return None
    if places is None or not (inside.any() and outside.any()):
        return dict(enumerate((~meets).astype(int).tolist())), 0
    for met, (lower, higher) in enumerate(((inside, outside), (outside, inside))):
        if (last := places[lower].max()) < places[higher].min():
            return dict(enumerate((places > last).astype(int).tolist())), met
    in_order = [feature.categories[code] for code in np.argsort(places).tolist() if can_come[code]]
    raise InputError(
        f"This split breaks the order of {feature.name!r}, which is {listing(in_order)}. List the categories "
        "from one end of it, or train again without that `order`.",
        f"{where}.value",
    )


def _check_reach(rows: StoredRows, tree: Tree, node: int, where: str) -> None:
    """A threshold beyond another would part only the blanks, and slip past the guard on those."""
    regions, index, below = Regions(rows.model, tree), tree.feature[node], slice(node, tree.end[node])
    for split in node + np.flatnonzero((tree.feature[below] == index) & np.isfinite(tree.threshold[below])):
        if not all(region.members for _, region in regions.split(int(split))[1]):
            name = rows.model.schema.features[index].name
            cure = (
                "Choose a threshold that the tests above leave room for. "
                "To part the blanks, use the `op` 'missing'."
                if split == node
                else f"Move the threshold less far, or prune node {split} first."
            )
            raise InputError(
                f"This leaves a branch of node {split} empty of any value of {name!r}. {cure}", where
            )


def _check_leaning(rows: StoredRows, held: Constraints, old: Tree, new: Tree, node: int, where: str) -> None:
    model, data, index = rows.model, held.sample.data, int(new.feature[node])
    sign = int(data.signs[index]) if len(data.signs) else 0
    if not (sign or data.guards_blanks):
        return
    here, weight = rows_at(old, rows.sample, node)
    column, name = rows.columns[index], model.schema.features[index].name
    branch, is_real = branches_taken(new, node, column, here), ~column.is_missing()[here]
    outcome = data.outcome[here] == (model.adverse_index or 0) if model.classes else data.outcome[here]

    def rise(first: Array, second: Array) -> float:
        if not (first.any() and second.any()):
            return 0.0
        low, high = (float(np.average(outcome[each], weights=weight[each])) for each in (first, second))
        return 0.0 if math.isclose(low, high, rel_tol=_ROUNDING) else high - low

    first, second = branch == 0, branch == 1
    parts_blanks = not (first & is_real).any() or not (second & is_real).any()
    if data.guards_blanks and parts_blanks and rise(is_real, ~is_real) < 0:
        raise InputError(
            f"This split favours a blank: at node {node}, rows without {name!r} are less often "
            f"{model.adverse!r}, so leaving it out would pay. Choose a threshold or categories, and let "
            "`or_missing` send the blanks with some real values.",
            where,
        )
    if (
        not parts_blanks
        and min(sign * rise(first, second), sign * rise(first & is_real, second & is_real)) < 0
    ):
        way = (
            f"each value of {name!r} counts the same way everywhere"
            if name in model.directions.places
            else way_in_words(name, WAYS[sign], model.adverse, model.target)
        )
        raise InputError(
            f"This split goes against a direction: in this version {way}, and the rows at node {node} say "
            f'the opposite. Choose another split, or train again with {name!r} "free" in `params.monotone`.',
            where,
        )
