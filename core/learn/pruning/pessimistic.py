"""C4.5's pruning: by an upper bound on each leaf's error rate, with subtree raising, as J48 does it."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from whytree.core.learn.growth.criteria.classes import ENTROPY, MEASURES, impurities
from whytree.core.learn.growth.raising import Bound, Shape, Tallies, Training, prune_and_raise
from whytree.core.learn.params import Params
from whytree.core.learn.pruning.reduced_error import cut_from_the_bottom
from whytree.core.learn.training_data import Sample
from whytree.core.tree.tree import Tree


def prune_pessimistically(tree: Tree, sample: Sample, params: Params) -> Tree:
    confidence = float(params["confidence"])
    bound = Bound(confidence, NormalDist().inv_cdf(1 - confidence))
    if not sample.data.classes:
        # A number has no error rate to bound, so each leaf pays for what it fitted, as in Mallows's Cp.
        fitted = 1 if tree.formulas is None else 1 + len(tree.formulas.features)
        price = 2 * fitted * (1 + bound.z) ** 2 * tree.impurity * tree.weight / np.maximum(tree.samples, 1)
        return cut_from_the_bottom(tree, tree.weight * tree.impurity, price)

    data, count = sample.data, tree.n_nodes
    last_low_rank = np.zeros(count, np.int64)
    for column in tree.tested.tolist():
        nodes = tree.feature == column
        last_low_rank[nodes] = (
            np.searchsorted(data.features.levels_of(column), tree.threshold[nodes], "right") - 1
        )
    routes = tree.route_start, tree.route_code, tree.route_branch
    shape = Shape(
        tree.feature,
        last_low_rank,
        tree.missing_branch,
        tree.child_start,
        tree.child_ids,
        *routes,
        split_of=np.arange(count),
        is_leaf=tree.is_leaf.copy(),
    )
    tallies = Tallies(np.zeros(tree.value.shape), np.zeros(count), np.zeros(count, bool))
    training = Training(data.features.ranks, data.outcome, sample.weight)
    prune_and_raise(shape, training, bound, params["subtree_raising"], sample.rows.astype(np.uint32), tallies)
    criterion = params.get("criterion")
    return _rebuilt(tree, shape, tallies, MEASURES.index(criterion) if criterion in MEASURES else ENTROPY)


def _rebuilt(tree: Tree, shape: Shape, tallies: Tallies, measure: int) -> Tree:
    """Each node that is left keeps its place and its tallies, and makes the split of `split_of`."""
    places, pending, parent = [], [0], tree.parent.copy()
    while pending:
        place = pending.pop()
        places.append(place)
        if not shape.is_leaf[place]:
            children = tree.children(shape.split_of[place])
            parent[shape.split_of[children]] = shape.split_of[place]
            pending += reversed(children)
    is_leaf = np.ones(tree.n_nodes, bool)
    is_leaf[shape.split_of[places]] = shape.is_leaf[places]
    parent[shape.split_of[0]] = tree.parent[0]
    pruned = replace(tree, parent=parent).rearranged(shape.split_of[places], is_leaf)
    counts = tallies.counts[places]
    weight = counts.sum(axis=1)
    answering = np.arange(len(places))
    while (is_empty := weight[answering] <= 0).any():
        answering[is_empty] = pruned.parent[answering[is_empty]]
    value = counts[answering] / weight[answering, None]
    return replace(
        pruned,
        saw_missing=tallies.saw_missing[places] & ~pruned.is_leaf,
        samples=tallies.samples[places],
        weight=weight,
        impurity=impurities(value, measure) * (weight > 0),
        value=value,
    )
