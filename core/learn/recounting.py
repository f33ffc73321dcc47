"""A tree's counts, worked out again from the rows that reach each node, after its splits were changed."""

from dataclasses import replace

import numpy as np

from whytree.core.learn.training_data import Sample
from whytree.core.table.table import Array
from whytree.core.tree.scoring import find_visits
from whytree.core.tree.tree import Tree


def recounted(tree: Tree, sample: Sample) -> Tree:
    """Each node answers as its own rows do, or as its parent if it has none. Impurity is Gini or variance."""
    data = sample.data
    position, leaf, share = find_visits(tree, data.features.columns, sample.rows)
    rows = sample.rows[position]
    weights, outcome = sample.weight[rows] * share, data.outcome[rows]

    def per_node(amounts: Array) -> Array:
        sums = np.bincount(leaf, amounts, tree.n_nodes)
        for node in range(tree.n_nodes - 1, 0, -1):
            sums[tree.parent[node]] += sums[node]
        return sums

    weight = per_node(weights)
    divisor = np.where(weight > 0, weight, 1.0)
    if data.classes:
        by_class = [per_node(weights * (outcome == each)) for each in range(len(data.classes))]
        value = np.column_stack(by_class) / divisor[:, None]
        impurity = (value * (1 - value)).sum(axis=1)
    else:
        centre = np.average(outcome, weights=weights)
        mean = per_node(weights * (outcome - centre)) / divisor
        value = (mean + centre)[:, None]
        impurity = np.maximum(per_node(weights * (outcome - centre) ** 2) / divisor - mean**2, 0.0)
    for node in np.flatnonzero(weight == 0).tolist():
        value[node] = value[tree.parent[node]]
    saw_missing = np.zeros(tree.n_nodes, bool)
    for index in np.unique(tree.feature[~tree.is_leaf]).tolist():
        if (is_blank := data.features.columns[index].is_missing()[rows]).any():
            saw_missing |= (tree.feature == index) & (per_node(is_blank * 1.0) > 0)
    counts = {"samples": per_node(share), "weight": weight, "impurity": impurity, "saw_missing": saw_missing}
    return replace(tree, value=value, observed=None, **counts)
