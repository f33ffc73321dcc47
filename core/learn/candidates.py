"""Why this split? Each feature's best split at one node, worked out again from the training table."""

from dataclasses import replace
from typing import Any

import numpy as np

from whytree.core.arithmetic import dot
from whytree.core.learn.algorithms import BLUEPRINTS
from whytree.core.learn.bagging import bag
from whytree.core.learn.constraints import Constraints
from whytree.core.learn.fitting import builder_of
from whytree.core.learn.grower import Blueprint, first_split
from whytree.core.learn.growth.criteria.classes import ENTROPY, GINI, impurities
from whytree.core.learn.growth.styles.binary import Binary
from whytree.core.learn.growth.styles.c45 import C45
from whytree.core.learn.growth.styles.id3 import Id3
from whytree.core.learn.params import Params
from whytree.core.learn.placing import Placing
from whytree.core.learn.recounting import rows_at
from whytree.core.learn.request import TrainingRequest
from whytree.core.learn.stored_rows import StoredRows
from whytree.core.learn.training_data import Sample
from whytree.core.problems import InputError
from whytree.core.table.table import Array, Table
from whytree.core.tree.conditions import condition_into
from whytree.core.tree.model import Model
from whytree.core.tree.schema import Schema
from whytree.core.tree.tree import Tree


def candidates(
    table: Table,
    request: TrainingRequest,
    model: Model,
    params: Params,
    node: int,
    *,
    tree: int = 0,
    prune_table: Table | None = None,
) -> list[dict[str, Any]]:
    """An entry per feature that the tree may test. `request` and `params` are those that made `model`."""
    if model.points:
        raise InputError(
            "A scorecard's lines are fitted together, so no split won against other candidates. Its rules "
            "give each line's points and rows, and its `importances` what each feature counts for."
        )
    if not 0 <= tree < len(model.trees):
        raise InputError(f"`tree` must be from 0 to {len(model.trees) - 1}.", "tree")
    grown = model.trees[tree]
    if not 0 <= node < grown.n_nodes:
        raise InputError(f"There is no node {node}. Ids go from 0 to {grown.n_nodes - 1}.", "node")
    rows = StoredRows(table, request, model, params, prune_table is not None)
    sample = replace(rows.sample, data=replace(rows.data, features=rows.ranked()))
    if request.algorithm == "forest":
        sample = bag(sample, params, tree)[0]
    held = rows.constraints(sample)
    placed = replace(held.sample, weight=sample.weight)
    algorithm, params = builder_of(request.algorithm, model.task, held.params)
    blueprint, shares = _at_node(BLUEPRINTS[algorithm](placed, params), sample, grown, node)
    entries = []
    for index in rows.offered.values():
        feature = model.schema.features[index]
        stump, gain = _best_of(blueprint, held, index, shares)
        is_chosen = bool(index == grown.feature[node])
        if is_chosen and not _is_same_split(stump, grown, node):
            # A random, raised or looked-ahead split is not the best that its feature offers here.
            scores, branches = _scores(model, grown, node), _branches(grown, model.schema, node)
        else:
            source = stump if len(blueprint.rows) else grown
            scores = _scores(model, source, 0 if len(blueprint.rows) else node)
            branches = _branches(stump, Schema((feature,)), 0)
            if isinstance(blueprint.style, C45) and branches:
                scores |= _as_c45_scores(gain, blueprint, index, stump, shares)
        entries.append({"feature": feature.name, **scores, "chosen": is_chosen, "branches": branches})
    return entries


def _best_of(blueprint: Blueprint, held: Constraints, index: int, shares: Array) -> tuple[Tree, float]:
    """The column's best split among those that keep the constraints, as a tree of that column alone."""
    style, data = blueprint.style, held.sample.data
    if isinstance(style, Binary) and len(style.signs):
        style = style._replace(signs=style.signs[index : index + 1])
    stump, gain = first_split(
        replace(blueprint, features=blueprint.features.only(index), style=style), shares
    )
    if len(data.signs) and np.isfinite(stump.threshold[0]):
        # Without a guard on blanks, the grower does not look at directions.
        low, high = stump.value[1:, data.classes.index(data.adverse) if data.adverse else 0]
        if data.signs[index] * (high - low) < 0:
            return stump.cut(np.ones(stump.n_nodes, bool)), 0.0
    places = held.placing.places
    return (Placing({0: places[index]}).spell_out(stump) if index in places else stump), gain


def _at_node(blueprint: Blueprint, sample: Sample, tree: Tree, node: int) -> tuple[Blueprint, Array]:
    """The blueprint for the rows that reach the node, with nothing left to chance and no least gain."""
    rows, shares = rows_at(
        tree, replace(sample, rows=blueprint.rows, weight=np.ones(len(sample.weight))), node
    )
    style = blueprint.style
    if isinstance(style, Binary):
        style = style._replace(min_gain=0.0, must_gain=False, is_random=False)
    elif isinstance(style, Id3):
        style = style._replace(epsilon=0.0)
    rules = blueprint.rules._replace(max_depth=1, presorted=False)
    return replace(blueprint, style=style, rules=rules, rows=rows), shares


def _is_same_split(stump: Tree, tree: Tree, node: int) -> bool:
    weights = tree.weight[tree.children(node)]
    same_test = np.array_equal(stump.threshold[0], tree.threshold[node], equal_nan=True)
    return same_test and len(weights) == stump.n_nodes - 1 and np.allclose(stump.weight[1:], weights)


def _scores(model: Model, tree: Tree, node: int) -> dict[str, float | None]:
    """A leaf counts as a split into one branch."""
    children = tree.children(node) or [node]
    shares = tree.weight[children] / (tree.weight[children].sum() or 1.0)
    decrease = max(0.0, float(tree.impurity[node] - dot(shares, tree.impurity[children])))
    gain, gini = decrease, None
    if model.classes:
        entropy = impurities(tree.in_training[[node, *children]], ENTROPY)
        gain = max(0.0, float(entropy[0] - dot(shares, entropy[1:]))) if len(children) > 1 else 0.0
        gini = float(dot(shares, impurities(tree.in_training[children], GINI)))
    information = float(impurities(shares, ENTROPY))
    ratio = gain / information if information > 0 else 0.0
    return {"gain": gain, "gain_ratio": ratio, "gini": gini, "impurity_decrease": decrease}


def _as_c45_scores(
    gain: float, blueprint: Blueprint, column: int, stump: Tree, shares: Array
) -> dict[str, float | None]:
    """C4.5 discounts the gain for missing values and for many cuts, and counts missing as a branch."""
    weights = blueprint.outcomes.weight[blueprint.rows] * shares
    missing = weights[blueprint.features.columns[column].is_missing()[blueprint.rows]].sum() / weights.sum()
    information = float(impurities(np.append(stump.share[1:] * (1 - missing), missing), ENTROPY))
    return {"gain": gain, "gain_ratio": gain / information}


def _branches(tree: Tree, schema: Schema, node: int) -> list[dict[str, Any]]:
    return [condition_into(tree, schema, child).to_json() for child in tree.children(node)]
